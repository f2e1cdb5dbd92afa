"""The Student-t distributions that a mixture is made of: their densities, and their fit to weighted points.

In n dimensions, a component with f degrees of freedom, mean m and scale matrix S has the density

    Gamma((f + n) / 2) / (Gamma(f / 2) (pi f)^(n / 2) det(S)^(1 / 2)) (1 + (x - m).S^-1.(x - m) / f)^(-(f + n) / 2).
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from ..arrays import Array

BATCH = 1024  # points whose terms are worked out at once, which keeps them in cache
_SHAPE = ("means", "variances", "axes")
# Distances are sums of terms that cancel. Up to this size of the terms, single precision gives ln density to 0.005, at
# twice the speed. That pays where there are many terms.
_LARGEST_SINGLE, _FEWEST_SINGLE_DIMENSIONS = 5e4, 8


def degrees_of_freedom(dimensions: int) -> int:
    """More in more dimensions, where the same tails would waste more draws.

    A t draw is a Gaussian one whose squared radius is rescaled by a relative sqrt(2 / f), and a Gaussian's own
    spreads by sqrt(2 / n). With f near n the two stay comparable. The 4 keeps the variance finite in one dimension.
    """
    return 4 + dimensions


@cache
def pairs(size: int) -> tuple[Array, Array, Array]:
    """The rows and columns of an upper triangle, and how often each element stands in the symmetric matrix."""
    rows, columns = np.triu_indices(size)
    return rows, columns, 2.0 - (rows == columns)


def _whole_power(base: Array, exponent: int) -> Array:
    """By repeated squaring, which is several times quicker than a logarithm and an exponential."""
    result = base * base if exponent > 1 else base
    for place, bit in enumerate(f"{exponent:b}"[1:]):
        if place:
            result *= result
        if bit == "1":
            result *= base
    return result


def monomials_of(x: Array, precision: type = np.float64) -> Array:
    """(terms, points): the products of pairs from (1, x_1, ..., x_n), in which distances and moments are linear."""
    rows: Array = np.ones((x.shape[1] + 1, len(x)), precision)
    rows[1:] = x.T
    products, first = np.empty((len(rows) * (len(rows) + 1) // 2, len(x)), rows.dtype), 0
    for index, row in enumerate(rows):
        np.multiply(row, rows[index:], out=products[first : first + len(rows) - index])
        first += len(rows) - index
    return products


class Components:
    """Weighted t distributions, with `means` (components, dimensions), and `variances` along their `axes`.

    Those are the eigenvalues and eigenvectors of their scale matrices.
    """

    def __init__(self, shares: Array, means: Array, variances: Array, axes: Array) -> None:
        self.shares, self.means, self.variances, self.axes = shares / shares.sum(), means, variances, axes
        self._freedom = degrees_of_freedom(means.shape[1])
        self._power = (self._freedom + means.shape[1]) // 2  # exactly, as the sum is even

    @cached_property
    def _log_peaks(self) -> Array:
        constant = math.lgamma(self._power) - math.lgamma(self._freedom / 2)
        return np.asarray(constant + np.log(self.shares) - 0.5 * np.log(np.pi * self._freedom * self.variances).sum(1))

    @cached_property
    def _form(self) -> Array:
        """Each component's share of the density is (form . monomials)^-power."""
        (count, size), means, axes = self.means.shape, self.means, self.axes
        form = np.empty((count, size + 1, size + 1))
        form[:, 1:, 1:] = inverse = axes / (self._freedom * self.variances[:, None, :]) @ axes.mT
        form[:, 0, 1:] = pull = -np.vecdot(inverse, means[:, None, :])
        form[:, 0, 0] = 1 - np.vecdot(pull, means)
        rows, columns, twice = pairs(size + 1)
        packed = form[:, rows, columns] * twice * np.exp(-self._log_peaks / self._power)[:, None]
        if size < _FEWEST_SINGLE_DIMENSIONS:
            return np.asarray(packed)
        reach = np.abs(means) + np.sqrt(np.vecdot(axes**2, self.variances[:, None, :]))
        largest = self._freedom * np.vecdot(np.vecdot(np.abs(inverse), reach[:, None, :]), reach).max()
        return np.asarray(packed, np.float32 if largest < _LARGEST_SINGLE else np.float64)

    @property
    def precision(self) -> type:
        """Of the monomials that `terms` wants."""
        return self._form.dtype.type

    @classmethod
    def joined(cls, parts: Sequence[Components], shares: Sequence[float]) -> Components:
        """All the parts' components, with each part's share divided between its own."""
        own = np.concatenate([share * part.shares for part, share in zip(parts, shares, strict=True)])
        return cls(own, *(np.concatenate([getattr(part, name) for part in parts]) for name in _SHAPE))

    def widened(self, factor: float, evenness: float = 1.0) -> Components:
        """Each precision's excess over the prior's 1 is divided by `factor`, as if ln L were.

        The shares are raised to the power `evenness`.
        """
        variances = np.maximum(self.variances, factor * self.variances / (1 + (factor - 1) * self.variances))
        return Components(self.shares**evenness, self.means, variances, self.axes)

    @cached_property
    def _factors(self) -> Array:
        """Cholesky's are unique, so rounding cannot turn them as it can the axes."""
        return np.linalg.cholesky(self.axes * self.variances[:, None, :] @ self.axes.mT).mT

    def gaussians(self, counts: Array, rng: np.random.Generator) -> Array:
        """So many draws about zero with each scale matrix in turn."""
        drawn, ends = rng.standard_normal((counts.sum(), self.means.shape[1])), np.cumsum(counts).tolist()
        for first, last, factor in zip([0, *ends], ends, self._factors, strict=False):
            drawn[first:last] = drawn[first:last] @ factor
        return drawn

    def terms(self, monomials: Array) -> Array:
        """(components, points): each component's part of the density."""
        base = np.asarray(self._form @ monomials, float)  # the power would underflow in single precision
        return _whole_power(np.reciprocal(base, out=base), self._power)

    def spreads(self, labels: Array, terms: Array) -> Array:
        """1 + (x - m).S^-1.(x - m) / f for the components with these `labels`, from their `terms`."""
        return np.exp((self._log_peaks[labels] - np.log(terms)) / self._power)

    @classmethod
    def from_moments(cls, moments: Array, squares: Array, prior_mean: Array) -> Components:
        """The maximisation step, from each component's weighted sums of the monomials and its sum of squared weights.

        Each gets its points' mean and covariance, with what is only sampling noise removed. For N effective points
        from a unit Gaussian in n dimensions, the covariance's eigenvalues lie within (1 +- sqrt(n / N))^2, the edges
        of the Marchenko-Pastur law. Those are set to the prior's 1. Smaller ones come out low by about 1 - n / N,
        which is divided out. Along the k axes that are as the prior, noise alone gives the mean a squared offset of
        k / N, so the offset shrinks by that share, as in the James-Stein estimator. Those with under 1.5 n + 3 points
        are dropped. That, and the cap on n / N, keep the covariance away from singular.
        """
        size, counts = len(prior_mean), moments[:, 0] ** 2 / (squares + 1e-300)
        keep = (counts > 1.5 * size + 3) | (counts == counts.max())
        packed, counts, (rows, columns, _) = moments[keep], counts[keep, None], pairs(size + 1)
        moments = np.empty((len(packed), size + 1, size + 1))
        moments[:, rows, columns] = moments[:, columns, rows] = packed / packed[:, :1]
        means, second = moments[:, 0, 1:], moments[:, 1:, 1:]
        variances, axes = np.linalg.eigh(second - means[:, :, None] * means[:, None, :])
        noise = np.minimum(size / counts, 0.6)
        as_prior = np.abs(variances - 1 - noise) < 2 * np.sqrt(noise)
        variances = np.where(as_prior, 1.0, np.abs(variances) / (1 - noise * (variances < 1)))
        # The moments are about the common centre, so a narrow, distant component's variance is lost to rounding.
        variances += 1e-11 * second.trace(0, 1, 2)[:, None] + 1e-24
        offsets = np.vecdot(axes.mT, (means - prior_mean)[:, None, :]) * as_prior
        chance = as_prior.sum(axis=1, keepdims=True) / counts / (np.vecdot(offsets, offsets)[:, None] + 1e-300)
        means = means - np.vecdot(axes, offsets[:, None, :]) * np.minimum(chance, 1)
        return cls(packed[:, 0], means, variances, axes)
