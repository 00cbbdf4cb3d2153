"""Soft actor-critic, on Tianshou's update."""
