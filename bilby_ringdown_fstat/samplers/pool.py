"""All that is known of the posterior so far, and the proposal that it suggests."""

import numpy as np

from ..arrays import Array
from .mixture import Mixture
from .target import Target
from .weights import effective_size, from_logs, thin


class Pool:
    """Weighted points from any number of rounds, each round counting by its effective size."""

    def __init__(self, target: Target) -> None:
        self._periodic, self._dimensions = target.periodic, target.dimensions
        self.rounds: list[tuple[Array, Array]] = []

    def add(self, points: Array, values: Array, weights: Array) -> None:
        """Add the posterior and a broadened copy. A fit to it alone leaves its curved tails bare."""
        total, values = np.zeros(len(weights)), np.maximum(values, values.max() - 30 - self._dimensions)
        for broadening in (0, min(0.5, 1.3 / np.sqrt(self._dimensions))):
            tilted = from_logs(np.log(weights + 1e-300) - broadening * values)
            tilted = np.minimum(tilted, tilted.sum() / np.sqrt(len(tilted)))
            total += tilted * effective_size(tilted) / tilted.sum()
        self.rounds.append((points, total))

    def fit(self, rng: np.random.Generator) -> Mixture:
        """With as many components as the points can support."""
        points, weights = map(np.concatenate, zip(*self.rounds, strict=True))
        size = self._dimensions
        chosen, weights = thin(weights, int(min(3 * effective_size(weights), 3000 * min(size, 10))), rng)
        count = int(np.clip(effective_size(weights) / (50 + 12 * size), 2, min(6 * size, 48)))
        return Mixture(points[chosen], weights, self._periodic, count, 12, rng)
