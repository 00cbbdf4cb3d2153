"""Q-iteration by least squares: a learner that fits values, and no model of the dynamics."""
