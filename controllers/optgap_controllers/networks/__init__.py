"""The networks. Each has one forward pass, for acting and training alike, and a hand-written backward pass."""
