"""Training for the learners that have a network."""
