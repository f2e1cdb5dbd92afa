"""All that is known of the posterior so far, and the proposal that it suggests."""

import numpy as np

from ..arrays import Array
from .mixture import Mixture
from .target import Target
from .weights import effective_size, from_logs, thin

_BARE, _BAREST = 5.0, 50.0  # importance weights, over their median, between which a point's call for a patch grows
_LARGEST_PATCH = 0.25  # its share of the draws


class Pool:
    """Weighted points from any number of rounds, each round counting by its effective size."""

    def __init__(self, target: Target) -> None:
        self._target, self._dimensions = target, target.dimensions
        self._fit: Mixture | None = None
        self.rounds: list[tuple[Array, Array, Array]] = []

    def add(self, points: Array, values: Array, weights: Array, trust: float = 1.0) -> None:
        """Add the posterior and a broadened copy. A fit to it alone leaves its curved tails bare.

        `trust` scales the round's effective size, for points that are correlated or weighted only roughly.
        """
        total, floored = np.zeros(len(weights)), np.maximum(values, values.max() - 30 - self._dimensions)
        for broadening, share in ((0, 1), (min(0.5, 2 / self._dimensions), 0.3 if self._target.quiet else 1)):
            tilted = from_logs(np.log(weights + 1e-300) - broadening * floored)
            tilted = np.minimum(tilted, tilted.sum() / np.sqrt(len(tilted)))
            total += share * tilted * effective_size(tilted) / tilted.sum()
        self.rounds.append((points, values, trust * total))
        self._fit = None

    def fit(self, rng: np.random.Generator) -> Mixture:
        """With as many components as the points can support."""
        if self._fit is None:
            self._fit = self._new_fit(rng)
        return self._fit

    def _new_fit(self, rng: np.random.Generator) -> Mixture:
        points, values, weights = map(np.concatenate, zip(*self.rounds, strict=True))
        size = self._dimensions
        chosen, weights = thin(weights, int(min(3 * effective_size(weights), 3000 * min(size, 10))), rng)
        points, values, most = points[chosen], values[chosen], min(2 * size * max(size, 3), 72)
        count = int(np.clip(effective_size(weights) / (10 + 8 * size), 2, most))
        # A quiet signal needs half as many, but with under 18 the curved ridges of three modes cost more draws.
        count, steps = (min(count, max(most // 2, 18)), 4) if self._target.quiet else (count, 10)
        mixture = Mixture(points, weights, self._target.periodic, count, steps, rng, self._target.spectrum)
        # A fit maximises the mean ln density, which hardly suffers when a small peak or a thin tail is left bare.
        # The weights' variance does. So the points whose weights would be large get more components of their own.
        for _ in range(3):
            excess = values - mixture.log_density()
            excess -= np.median(np.repeat(excess, weights.astype(int)))
            need = weights * np.maximum(np.exp(np.minimum(excess, np.log(_BAREST))) - _BARE, 0)
            share, bare = min(0.15 * need.sum() / weights.sum(), _LARGEST_PATCH), need > 0
            if share < 0.01 or effective_size(need) < 3 * size + 3:
                break
            count = int(np.clip(effective_size(need) / (5 + 4 * size), 1, most // 3))
            mixture.patch(bare, need[bare], count, share, rng)
        return mixture
