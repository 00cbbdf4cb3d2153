"""Learning a linear-quadratic model from transitions, and solving it."""
