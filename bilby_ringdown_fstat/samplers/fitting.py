"""Fit components to weighted points, by expectation-maximisation from k-means++ clusters.

The constants are tuned. A poor fit costs draws and adds no bias: see mixture.py.
"""

from itertools import pairwise

import numpy as np

from ..arrays import Array
from .components import BATCH, Components, monomials_of, pairs
from .weights import thin

_CANDIDATES = 30  # for each cluster's centre


def _nearest_centres(x: Array, weights: Array, count: int, rng: np.random.Generator) -> Array:
    """For each point, the nearest of `count` centres, chosen as in k-means++.

    Chances grow as the distance and not its square, which would spend the centres on stray points.
    """
    rows, chances = thin(weights, _CANDIDATES * (count + 5), rng)
    some, weights, nearest, centres = x[rows], chances, np.inf, []
    squares, twice = np.vecdot(some, some), -2 * some
    for uniform in rng.random(count):
        cumulative = chances.cumsum()
        centres.append(chosen := cumulative.searchsorted(uniform * cumulative[-1]))
        nearest = np.minimum(nearest, np.abs(squares + twice @ some[chosen] + squares[chosen]))
        chances = weights * np.sqrt(nearest)
    return np.asarray((x @ twice[centres].T + squares[centres]).argmin(axis=1))


def _clusters(x: Array, weights: Array, groups: Array, count: int, rng: np.random.Generator) -> Array:
    """The same, with at least one cluster for each of the `count` heaviest groups, and none that spans two.

    Points of the other groups get -1.
    """
    shares, labels = np.sqrt(np.bincount(groups, weights)), np.full(len(x), -1)
    heaviest = np.argsort(-shares)[: min(count, np.count_nonzero(shares))]
    for group in heaviest:
        rows, wanted = np.flatnonzero(groups == group), max(round(count * shares[group] / shares[heaviest].sum()), 1)
        clusters = min(wanted, len(rows) // (10 * x.shape[1]) + 1)
        labels[rows] = labels.max() + 1 + _nearest_centres(x[rows], weights[rows], clusters, rng)
    return labels


class Fitting:
    """Points `x` about their common centre, with `weights` that sum to 1. The prior's mean is `prior_mean`."""

    def __init__(self, x: Array, weights: Array, prior_mean: Array) -> None:
        self._x, self._weights, self._prior_mean = x, weights, prior_mean
        self._mean, self._blocks = weights @ x, dict[type, list[tuple[slice, Array]]]()

    def _monomials(self, precision: type) -> list[tuple[slice, Array]]:
        if precision not in self._blocks:
            blocks = (slice(first, first + BATCH) for first in range(0, len(self._x), BATCH))
            self._blocks[precision] = [(rows, monomials_of(self._x[rows], precision)) for rows in blocks]
        return self._blocks[precision]

    def of_clusters(self, labels: Array) -> Components:
        """A component for each label from 0 up."""
        order, (rows, columns, _) = np.argsort(labels.astype(np.int16), kind="stable"), pairs(len(self._mean) + 1)
        weights, ends = self._weights[order], np.searchsorted(labels[order], np.arange(labels.max() + 2)).tolist()
        scaled = np.column_stack([np.ones(len(order)), self._x[order]]) * np.sqrt(weights)[:, None]
        moments = np.array([scaled[first:last].T @ scaled[first:last] for first, last in pairwise(ends)])
        squares = np.bincount(labels + 1, self._weights**2)[1:]
        return Components.from_moments(moments[:, rows, columns], squares, self._prior_mean)

    def _improved(self, fit: Components) -> Components:
        moments, squares = np.zeros((len(fit.shares), len(pairs(len(self._mean) + 1)[0]))), np.zeros(len(fit.shares))
        for rows, monomials in self._monomials(fit.precision):
            members = fit.terms(monomials)
            members *= self._weights[rows] / (members.sum(axis=0) + 1e-300)
            squares += np.vecdot(members, members)
            if monomials.dtype == np.float32:  # which is slow on very small numbers
                members = np.maximum(members, 1e-20, dtype=np.float32)
            moments += np.asarray(members @ monomials.T, float)
        return Components.from_moments(moments, squares, self._prior_mean)

    def components(self, groups: Array, count: int, steps: int, rng: np.random.Generator) -> Components:
        """Up to `count`. Each of the `groups`, which are small whole numbers, starts with some of its own."""
        variance = self._weights @ (self._x - self._mean) ** 2
        # Clusters are seeded along the axes that the data inform, rather than along those where they change nothing.
        informed = np.minimum(np.abs(1 - variance) + (self._mean - self._prior_mean) ** 2, 1)
        scaled = self._x * (informed / np.sqrt(variance + 1e-24))
        fit = self.of_clusters(_clusters(scaled, self._weights, groups, count, rng))
        for _ in range(steps - 1):
            fit = self._improved(fit)
        return fit
