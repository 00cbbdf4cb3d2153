"""Sizes past which input is refused at once. docs/running.md lists them for users."""

STEPS = 100_000
PATHS = 1_000_000
SEEDS = 1_000
BUDGET = 10**11
GRID_POINTS = 10_000
JOBS = 100_000
WORKERS = 1_024
PATH_FIGURES = 50_000_000  # jobs × paths: a board holds them all in memory
SOLUTION_NUMBERS = 30_000_000  # steps × (states + actions)² of a linear-quadratic game
CHOICES = 1_000
GRID_NODES = 2_000_000  # of `solve`
GRID_NUMBERS = 25_000_000  # steps × nodes
GRID_ROWS = 20_000_000_000  # that it passes through `step`
JOB_OUTPUT_BYTES = 20_000_000
SUITE_BYTES = 5_000_000
PACK_BYTES = 500_000_000  # a packed board, once unpacked
VALIDATION_ROUNDS = 200
VALIDATION_BUDGETS = 50  # all rounds together, as a multiple of the budget
TRAJECTORY_NUMBERS = 200_000_000
FIGURE = 1e100  # of a path, so that its squares and cubes stay finite too
