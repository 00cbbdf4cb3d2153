"""A risk-averse market maker. See docs/games/avellaneda-stoikov.md."""
