"""Merton's problem under a proportional cost. See docs/games/merton.md."""
