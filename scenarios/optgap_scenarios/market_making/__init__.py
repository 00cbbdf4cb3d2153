"""Cartea and Jaimungal's market maker. docs/games/market-making.md gives the equations."""
