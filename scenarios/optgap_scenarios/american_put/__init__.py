"""When to exercise an American put. See docs/games/american-put.md."""
