"""The weights on the gap. Nothing here imports a numerical library."""

DEFAULT_WEIGHT, MOST_WEIGHT = 2.0, 100.0
FRONTIER_WEIGHTS = (0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
