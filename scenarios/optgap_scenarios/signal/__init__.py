"""Trading on a signal under a proportional cost. See docs/games/signal.md."""
