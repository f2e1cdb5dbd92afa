"""A population for sequential Monte Carlo, on its way to the posterior.

It starts from the prior, and follows L^beta; or from a mixture q, and follows q (L / q)^beta. The particles form
islands that are resampled apart, so each island's mean weight is its own estimate of the evidence.
"""

import numpy as np
from scipy import optimize

from ..arrays import Array
from .mixture import Mixture
from .target import Target
from .weights import effective_size, from_logs, resample

_ACCEPTANCE = 0.3
_SWEEPS = 16  # the most at one temperature, for each e-fold of memory to be lost


class Particles:
    """Points in the cube with their ln L, island after island. `start_density` is ln q, or None for the prior."""

    def __init__(
        self, points: Array, values: Array, islands: int, start_density: Array | None = None, beta: float = 0.0
    ) -> None:
        self.points, self.values, self.islands = points, values, islands
        self._start_density = start_density
        self.log_weights = np.zeros(len(values))
        self.beta = beta
        self._stride = 1.0  # the typical length of a move, where 1 is a new draw from the mixture

    def heat(self, keep: float) -> None:
        """Raise beta as far as leaves `keep` effective particles."""
        gains = self.values if self._start_density is None else self.values - self._start_density
        finite = gains[gains > -1e300]

        def surplus(log_step: float) -> float:
            return effective_size(from_logs(np.exp(log_step) * finite)) - keep * len(finite) / len(gains)

        step = 1 - self.beta
        if surplus(np.log(step)) < 0:
            step = np.exp(optimize.brentq(surplus, np.log(1e-3 / np.ptp(finite)), np.log(step), xtol=0.02))
        self.log_weights = self.log_weights + step * gains
        self.beta = 1.0 if step >= 1 - self.beta else self.beta + step

    def resample(self, count: int, log_boosts: Array, rng: np.random.Generator) -> Array:
        """Draw `count` particles, each e^log_boost times too often and with that much less weight. Returns which."""
        shares, size = (self.log_weights + log_boosts).reshape(self.islands, -1), count // self.islands
        weights = np.exp(shares - (tops := shares.max(axis=1, keepdims=True)))
        chosen = np.concatenate([resample(row, size, rng) + i * len(row) for i, row in enumerate(weights)])
        self.points, self.values = self.points[chosen], self.values[chosen]
        self.log_weights = np.repeat(np.log(weights.mean(axis=1)) + tops[:, 0], size) - log_boosts[chosen]
        return chosen

    def move(self, target: Target, mixture: Mixture, forgetting: float, rng: np.random.Generator) -> None:
        """Metropolis steps, until the particles have lost `forgetting` e-folds of memory.

        If they started from a mixture, it must be this one.
        """
        here, log_volume = mixture.chart.coordinates(self.points)
        density, labels, spreads = mixture.assess(here, rng)
        density -= log_volume
        correction = 1.0 if self._start_density is None else self.beta
        remembered = np.ones(len(here))
        for _ in range(int(_SWEEPS * forgetting)):
            memory = np.sqrt(1 - np.minimum(self._stride * rng.lognormal(0, 0.9, len(here)), 1) ** 2)
            memory[rng.random(len(here)) < 0.1] = 0  # these can jump between peaks
            there = mixture.step(here, labels, spreads, memory, rng)
            points, log_volume = mixture.chart.points(there)
            values, (new_density, new_labels, new_spreads) = target(points), mixture.assess(there, rng)
            new_density -= log_volume
            gain = self.beta * (values - self.values) - correction * (new_density - density)
            moved = np.flatnonzero(gain > -rng.exponential(size=len(here)))
            self.points[moved], here[moved] = points.take(moved, 0), there.take(moved, 0)
            self.values[moved] = values[moved]
            density[moved], labels[moved], spreads[moved] = new_density[moved], new_labels[moved], new_spreads[moved]
            self._stride = min(self._stride * np.exp(2 * (len(moved) / len(here) - _ACCEPTANCE)), 2.0)
            remembered[moved] *= memory[moved]
            if remembered.mean() < np.exp(-forgetting):
                break
        if self._start_density is not None:
            self._start_density = density
