"""Hedging a sold call under a proportional cost. See docs/games/option-hedging.md."""
