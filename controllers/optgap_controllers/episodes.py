"""What the learners of whole episodes share."""

import optgap


def require_an_episode(task: optgap.Task) -> None:
    if task.remaining < task.steps:
        raise optgap.InputError(f"it learns from whole episodes, so it needs a budget of at least {task.steps:,}")
