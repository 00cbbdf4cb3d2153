"""Estimates and their intervals, as pure functions of figures by seed and path."""
