"""Learning by gradients through the true game, as deep hedging does."""
