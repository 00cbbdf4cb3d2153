"""Solving a linear-quadratic game. Nothing here knows of markets."""
