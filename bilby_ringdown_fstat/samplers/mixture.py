"""A proposal on the unit cube: a mixture of Student-t distributions in logit coordinates.

Logits turn the power laws between amplitudes and inclination into straight lines, and the t tails
keep importance weights bounded.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..arrays import Array

_FREEDOM = 7.0  # at which a t distribution is closest to the logistic, the flat prior in these coordinates
_EDGE = 1e-15
_BATCH = 4096  # points whose distances are held at once


@dataclass(frozen=True)
class Chart:
    """Logit coordinates, after turning each periodic axis so that its cut falls where there are few points."""

    cuts: Array

    @classmethod
    def around(cls, points: Array, weights: Array, periodic: Array) -> "Chart":
        """`points` is (points, dimensions) in the unit cube."""
        cuts = np.zeros(points.shape[1])
        bins = (np.arange(32) + 0.5) / 32
        closeness = np.exp(8 * np.cos(2 * np.pi * (bins[:, None] - bins)))
        for axis in np.flatnonzero(periodic):
            cuts[axis] = bins[np.argmin(closeness @ np.histogram(points[:, axis], 32, (0, 1), weights=weights)[0])]
        return cls(cuts)

    def coordinates(self, points: Array) -> Array:
        """From the cube."""
        turned = points - self.cuts
        turned = np.clip(turned + (turned < 0), _EDGE, 1 - _EDGE)
        return np.log(turned / (1 - turned))

    def points(self, coordinates: Array) -> Array:
        """Back to the cube."""
        turned = 1 / (1 + np.exp(-np.clip(coordinates, -34, 34))) + self.cuts
        return turned - (turned >= 1)

    @staticmethod
    def log_volume(coordinates: Array) -> Array:
        """ln of the cube's volume per unit volume of coordinates."""
        size = np.abs(coordinates)
        return -(size + 2 * np.log1p(np.exp(-size))) @ np.ones(size.shape[1])


def _monomials(x: Array) -> Array:
    """(terms, points): the products of pairs from (1, x_1, ..., x_n), in which distances and moments are linear."""
    rows = np.vstack([np.ones(len(x)), x.T])
    return np.vstack([row * rows[index:] for index, row in enumerate(rows)])


class Components:
    """Weighted t distributions, with `means` (components, dimensions) and scale matrices `scales`."""

    def __init__(self, shares: Array, means: Array, scales: Array) -> None:
        self.shares, self.means, self.scales = shares / shares.sum(), means, scales
        self.factors = np.linalg.cholesky(scales)
        size = means.shape[1]
        whiten = np.linalg.inv(self.factors)
        affine = np.concatenate([-whiten @ means[..., None], whiten], axis=2)
        form = affine.transpose(0, 2, 1) @ affine * (2 - np.eye(size + 1))
        self._form = form[:, *np.triu_indices(size + 1)] / _FREEDOM
        self._power = (_FREEDOM + size) / 2
        constant = special.gammaln(self._power) - special.gammaln(_FREEDOM / 2) - size / 2 * np.log(np.pi * _FREEDOM)
        self._log_peaks = constant + np.log(self.shares) + np.log(np.einsum("kii->ki", whiten)).sum(axis=1)

    def terms(self, monomials: Array) -> tuple[Array, Array, Array]:
        """For each (component, point), 1 + distance^2 / freedom and the responsibility; and each point's ln density."""
        spread = 1 + np.abs(self._form @ monomials)
        terms = self._log_peaks[:, None] - self._power * np.log(spread)
        top = terms.max(axis=0)
        terms = np.exp(terms - top)
        total = terms.sum(axis=0)
        return spread, terms / total, top + np.log(total)

    @classmethod
    def from_moments(cls, monomials: Array, weights: Array, pull: Array | float) -> "Components":
        """The maximisation step, from (components, points) weights. Components with too few points are dropped."""
        size = round(np.sqrt(2 * len(monomials) + 0.25) - 1.5)
        totals = weights.sum(axis=1)
        counts = totals**2 / (np.einsum("kn,kn->k", weights, weights) + 1e-300)
        keep = (counts > 1.5 * size + 3) | (counts == counts.max())
        packed = (weights * pull)[keep] @ monomials.T
        moments = np.empty((len(packed), size + 1, size + 1))
        rows, columns = np.triu_indices(size + 1)
        moments[:, rows, columns] = moments[:, columns, rows] = packed / packed[:, :1]
        means = moments[:, 0, 1:]
        scales = moments[:, 1:, 1:] - means[:, :, None] * means[:, None, :]
        # Few points underestimate the narrowest direction.
        scales *= (1 + 2 * size / counts[keep])[:, None, None]
        return cls(totals[keep], means, scales + 1e-10 * np.eye(size) * (1 + moments[:, 1:, 1:]))


def _seed_clusters(x: Array, weights: Array, count: int, rng: np.random.Generator) -> Array:
    """(clusters, points) membership of the nearest of `count` centres, chosen as in k-means++."""
    nearest, labels, chances = np.full(len(x), np.inf), np.zeros(len(x), int), weights
    squares = np.einsum("nd,nd->n", x, x)
    for label in range(count):
        cumulative = np.cumsum(chances)
        centre = x[np.searchsorted(cumulative, rng.random() * cumulative[-1])]
        distances = np.abs(squares - 2 * x @ centre + centre @ centre)
        labels[distances < nearest] = label
        nearest = np.minimum(nearest, distances)
        chances = weights * np.sqrt(nearest)
    return labels == np.arange(count)[:, None]


class Mixture:
    """Fitted to weighted points by expectation-maximisation, with a little mass spread wide for safety."""

    def __init__(
        self, points: Array, weights: Array, periodic: Array, count: int, steps: int, rng: np.random.Generator
    ) -> None:
        weights = weights / weights.sum()
        self.chart = Chart.around(points, weights, periodic)
        x = self.chart.coordinates(points)
        self._centre = weights @ x
        self._width = np.sqrt(weights @ (x - self._centre) ** 2) + 1e-9
        x = (x - self._centre) / self._width
        monomials = _monomials(x)
        fit = Components.from_moments(monomials, _seed_clusters(x, weights, count, rng) * weights, 1.0)
        for _ in range(steps):
            spread, responsibilities, _ = fit.terms(monomials)
            fit = Components.from_moments(monomials, responsibilities * weights, 1 / spread)
        whole = Components.from_moments(monomials, weights[None], 1.0)
        self._components = Components(
            np.concatenate([0.94 * fit.shares, [0.03, 0.02, 0.01]]),
            np.vstack([fit.means, whole.means, whole.means, -self._centre / self._width]),
            np.concatenate([fit.scales, whole.scales, 6 * whole.scales, [np.diag(2.4 / self._width**2)]]),
        )

    def _log_density(self, coordinates: Array) -> Array:
        x = (coordinates - self._centre) / self._width
        parts = [self._components.terms(_monomials(x[first : first + _BATCH]))[2] for first in range(0, len(x), _BATCH)]
        return np.concatenate(parts) - np.log(self._width).sum() - self.chart.log_volume(coordinates)

    def log_density(self, points: Array) -> Array:
        """ln of the density on the cube."""
        return self._log_density(self.chart.coordinates(points))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent points in the cube, and their ln density."""
        fit = self._components
        steps = rng.standard_normal((count, fit.means.shape[1])) / np.sqrt(
            rng.chisquare(_FREEDOM, (count, 1)) / _FREEDOM
        )
        groups = np.split(steps, np.cumsum(rng.multinomial(count, fit.shares))[:-1])
        x = np.vstack(
            [mean + group @ factor.T for mean, factor, group in zip(fit.means, fit.factors, groups, strict=True)]
        )
        coordinates = self._centre + self._width * x[rng.permutation(count)]
        return self.chart.points(coordinates), self._log_density(coordinates)
