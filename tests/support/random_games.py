import numpy as np

import optgap


def random_game(seed, states, actions, steps):
    """A dense game, seen in rotated coordinates, in which the last direction has no noise of its own."""
    random = np.random.default_rng(seed)
    rotation = np.linalg.qr(random.standard_normal((states, states))).Q
    drift = 0.95 * np.eye(states) + 0.05 * random.standard_normal((states, states))
    root = random.standard_normal((states + actions, states + actions))
    return optgap.LinearQuadraticGame(
        states=[f"x{i}" for i in range(states)],
        steps=steps,
        start=random.standard_normal(states),
        dynamics=np.hstack([drift, 0.3 * random.standard_normal((states, actions))]),
        noise=0.3 * rotation[:, : max(1, states - 1)],
        reward=-root @ root.T / len(root) - 0.1 * np.eye(len(root)),
        terminal_reward=-np.eye(states),
    )
