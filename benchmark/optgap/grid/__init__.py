"""Solving any small game by backward induction on a grid. docs/solver.md gives the method."""
