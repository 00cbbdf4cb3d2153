"""Joining the rows of several folders, and copying them into one."""
