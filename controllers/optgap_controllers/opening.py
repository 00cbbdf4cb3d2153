"""A game may charge for its start in the first reward, and that outlier would rule a critic's loss."""

from optgap import Array


class OpeningCharge:
    """Every policy takes one first step, so a constant off its reward changes no choice."""

    def __init__(self) -> None:
        self._reward = 0.0

    def taken_off(self, rewards: Array, is_opening: Array) -> Array:
        """The constant is the mean of the first such rewards that are met."""
        if is_opening.any():
            self._reward = self._reward or float(rewards[is_opening].mean())
        return rewards - self._reward * is_opening
