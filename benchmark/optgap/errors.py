"""The errors that users meet."""


class InputError(ValueError):
    """Bad input. The command line prints it as one line and exits with status 2."""


class UnboundedError(InputError):
    """Some action is not costly enough for a best one to exist."""


class AccessError(RuntimeError):
    """A controller reached for something outside its access track."""


class BudgetError(RuntimeError):
    """A controller took more training steps, or validated more, than it is allowed."""


class PolicyError(InputError):
    """A policy can't be scored: its actions have the wrong shape, say, or depend on earlier episodes."""


class DivergedError(PolicyError):
    """An action or a payoff is no longer a finite number."""
