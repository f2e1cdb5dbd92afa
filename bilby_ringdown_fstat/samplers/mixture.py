"""A proposal on the unit cube: a mixture of Student-t distributions, in the coordinates of chart.py.

There the prior is a unit Gaussian. A component keeps the prior's width in every direction in which its
points cannot be told from it, so that parameters which the data say little about cost almost nothing.
The t tails keep importance weights bounded.

Draws are weighted by the exact density of whatever mixture results, so a poor fit costs draws and leaves the
evidence's expectation alone. Only a peak that no component covers is lost in practice.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from .chart import Chart, SpectralChart
from .components import BATCH, Components, degrees_of_freedom, monomials_of
from .fitting import Fitting
from .spectrum import Spectrum

# The shares of the fitted components; of one Gaussian fit to all the points; of that fit widened; and of the prior.
# The last three bound the weights where the fit is bare, and waste at most 6% of the draws.
# None is just half of what is left, where NumPy's multinomial changes its method and rounding would decide the draws.
_SHARES, _DEFENSIVE_WIDENING = (0.94, 0.031, 0.019, 0.01), 6


class Mixture:
    """Fitted to weighted points by expectation-maximisation, with a little mass spread wide for safety.

    Given a `spectrum`, each order of the modes' frequencies starts with components of its own, so that a small peak
    with modes exchanged is not left to a component of a large one.
    """

    def __init__(
        self,
        points: Array,
        weights: Array,
        periodic: Array,
        count: int,
        steps: int,
        rng: np.random.Generator,
        spectrum: Spectrum | None = None,
    ) -> None:
        weights = weights / weights.sum()
        self.chart = SpectralChart(Chart.around(points, weights, periodic), spectrum)
        self.fitted = self.chart.coordinates(points)  # those of the points, and their ln volume
        self._centre, size = weights @ self.fitted[0], points.shape[1]
        self._groups = np.zeros(len(points), int)
        if spectrum and spectrum.exchangeable and spectrum.modes > 1:
            self._groups = np.unique(spectrum.orders(points), return_inverse=True)[1]
        fitting = Fitting(self.fitted[0] - self._centre, weights, -self._centre)
        whole = fitting.of_clusters(np.zeros(len(points), int))
        prior = Components(np.ones(1), -self._centre[None], np.ones((1, size)), np.eye(size)[None])
        parts = fitting.components(self._groups, count, steps, rng), whole, whole.widened(_DEFENSIVE_WIDENING), prior
        self._components = Components.joined(parts, _SHARES)

    def patch(self, rows: Array, weights: Array, count: int, share: float, rng: np.random.Generator) -> None:
        """Add up to `count` components for these `rows` of the fitted points alone, with `share` of the draws."""
        fitting = Fitting(self.fitted[0][rows] - self._centre, weights / weights.sum(), -self._centre)
        new = fitting.components(self._groups[rows], count, 6, rng)
        self._components = Components.joined([self._components, new], [1 - share, share])

    def widen(self, factor: float) -> None:
        """Multiply variances by `factor` where they are far below the prior's, and less as they near it.

        The shares are evened out a little too, because a small component's is the least certain.
        """
        self._components = self._components.widened(factor, 0.8)

    def _terms(self, coordinates: Array) -> Iterator[Array]:
        fit = self._components
        for first in range(0, len(coordinates), BATCH):
            yield fit.terms(monomials_of(coordinates[first : first + BATCH] - self._centre, fit.precision))

    def _log_density(self, coordinates: Array) -> Array:
        return np.log(np.concatenate([terms.sum(axis=0) for terms in self._terms(coordinates)]))

    def log_density(self, points: Array | None = None) -> Array:
        """On the cube. By default, at the points that it was fitted to."""
        coordinates, log_volume = self.fitted if points is None else self.chart.coordinates(points)
        return self._log_density(coordinates) - log_volume

    def assess(self, coordinates: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """ln of the density in the chart's coordinates, a component drawn by its responsibility, and its spread."""
        found = []
        for terms in self._terms(coordinates):
            sums, columns = np.tri(len(terms)) @ terms, np.arange(terms.shape[1])  # quicker than np.cumsum across rows
            labels = (sums[:-1] < rng.random(len(columns)) * sums[-1]).sum(axis=0, dtype=np.int16)
            found.append((sums[-1], labels, terms[labels, columns]))
        density, labels, own = map(np.concatenate, zip(*found, strict=True))
        return np.log(density), labels, self._components.spreads(labels, own)

    def step(self, coordinates: Array, labels: Array, spreads: Array, memory: Array, rng: np.random.Generator) -> Array:
        """A move that is reversible under the mixture: Crank-Nicolson, within each point's component from `assess`.

        `memory` is the correlation with where each point was. Where it is 0, the draw is from the whole mixture.

        A t variable is z sqrt(f / c), for a unit Gaussian z and a chi-squared c with f degrees of freedom. Given the
        whitened point y, c times the spread 1 + y.y / f is chi-squared with f + n. The step draws c from that, and then
        moves to memory y + sqrt((1 - memory^2) f / c) z', which is reversible under the Gaussian of that width.
        """
        fit, (count, size) = self._components, coordinates.shape
        fresh, freedom, labels = np.flatnonzero(memory == 0), degrees_of_freedom(size), labels.copy()
        labels[fresh] = np.cumsum(fit.shares)[:-1].searchsorted(rng.random(len(fresh)))
        # A t distribution is a Gaussian of random width. A point that stays has told us something of that width.
        widths = spreads / rng.chisquare(freedom + size, count)
        widths[fresh] = 1 / rng.chisquare(freedom, len(fresh))
        moved = np.empty((count, size))
        moved[np.argsort(labels, kind="stable")] = fit.gaussians(np.bincount(labels), rng)
        moved *= np.sqrt((1 - memory**2) * freedom * widths)[:, None]
        moved += memory[:, None] * coordinates
        moved += (1 - memory)[:, None] * (self._centre + fit.means).take(labels, 0)
        return moved

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent points in the cube, and their ln density."""
        fit, freedom = self._components, degrees_of_freedom(len(self._centre))
        counts = rng.multinomial(count, fit.shares)
        coordinates = fit.gaussians(counts, rng) * np.sqrt(freedom / rng.chisquare(freedom, (count, 1)))
        coordinates += np.repeat(self._centre + fit.means, counts, axis=0)
        coordinates = coordinates.take(rng.permutation(count), 0)
        points, log_volume = self.chart.points(coordinates)
        return points, self._log_density(coordinates) - log_volume
