"""Verdicts on pairs of rows, and the gate between two boards."""
