"""Deep Q-learning, on Tianshou's update."""
