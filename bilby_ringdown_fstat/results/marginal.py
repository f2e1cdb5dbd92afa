"""One event's likelihood of a few parameters, with all the others integrated out, fitted to runs of the sampler.

Posterior samples say nothing beyond about three standard deviations. So a run may have a tilt t(x) added to its ln L,
which carries its samples to where they are needed. If f(x) is the ln likelihood sought, a run of n samples is expected
to put n exp(f + t) dx / Z in a cell, where Z is its evidence. One Poisson regression fits f to the counts of all runs.

f is a parabola, which follows a Gaussian likelihood exactly, plus bumps of three sizes. The bumps of each size have a
Gaussian prior, whose width is the one that makes the counts most probable (MacKay 1992, "Bayesian interpolation").
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg, spatial

from ..arrays import Array
from .cells import Grid

MOST_PARAMETERS = 3
_CELLS = {1: 200, 2: 52, 3: 24}  # on each axis, by the number of parameters
_BUMPS = {1: (3, 8, 24), 2: (5, 14, 42), 3: (8, 24, 64)}
_PRECISIONS = (1e-3, 1e4)  # the limits for a bump's height, per square nat
_FLAT = 1e-10  # the precision of the parabola's terms
_KEPT = 1000  # samples of a run, which stand for where it lies


@dataclass(frozen=True)
class Run:
    """The samples of one run, counted in cells. `log_norm` is ln of the integral of L exp(tilt), within `error`."""

    cloud: Array
    counts: Array
    grid: Grid
    effective: float
    log_norm: float
    error: float
    tilt: Callable[[Array], Array] | None

    @classmethod
    def of(
        cls,
        samples: Array,
        box: Array,
        effective: float,
        log_norm: float,
        error: float,
        tilt: Callable[[Array], Array] | None = None,
    ) -> Run:
        """From (samples, parameters) in a random order. Some may lie outside the `box`."""
        inside = samples[((samples >= box[:, 0]) & (samples <= box[:, 1])).all(axis=1)]
        edges = (grid := Grid(box, _CELLS[len(box)], [inside])).edges
        counts = (np.histogramdd(inside, edges)[0].ravel() * effective / len(samples)).astype(np.float32)
        return cls(inside[:_KEPT].copy(), counts, grid, effective, log_norm, error, tilt)

    def log_yield(self, points: Array) -> Array:
        """ln of the samples expected at each point, for each unit of volume and of likelihood."""
        tilt = self.tilt(points) if self.tilt else np.zeros(len(points))
        return np.asarray(tilt + np.log(self.effective) - self.log_norm)


def _bumps(points: Array, count: int) -> tuple[Array, Array]:
    """Centres by Lloyd's algorithm, which crowds them where the points are, and each one's width."""
    centres = np.unique(points[:: max(len(points) // count, 1)][:count], axis=0)
    for _ in range(8):
        nearest = spatial.distance.cdist(points, centres, "sqeuclidean").argmin(axis=1)
        centres = np.array([points[nearest == index].mean(axis=0) for index in np.unique(nearest)])
    distances = np.sort(spatial.distance.cdist(centres, centres), axis=1)
    return centres, distances[:, 1:3].mean(axis=1)


def _poisson(design: Array, offsets: Array, counts: Array, precisions: Array, start: Array) -> tuple[Array, Array]:
    """The most probable coefficients and their covariance, by Newton's method.

    Far above any count, the exponential goes on as a parabola, so that a poor start takes only a few steps.
    """
    cap = np.log(counts.max()) + 2

    def assessed(values: Array) -> tuple[float, Array, Array]:
        logs = design @ values + offsets
        curvature, over = np.exp(np.clip(logs, -100, cap)), np.maximum(logs - cap, 0)
        loss = curvature @ (1 + over + over**2 / 2) - counts @ logs + precisions @ values**2 / 2
        return loss, curvature * (1 + over), curvature

    values, (loss, expected, curvature) = start, assessed(start)
    for _ in range(100):
        rows = design[curvature > 1e-9] * np.sqrt(curvature[curvature > 1e-9, None])
        hessian = rows.T @ rows + np.diag(precisions)
        scale = np.outer(*[np.diag(hessian) ** -0.5] * 2)
        covariance = linalg.inv(hessian * scale + 1e-13 * np.eye(len(values))) * scale
        gradient = design.T @ (counts - expected) - precisions * values
        step = covariance @ gradient
        if step @ gradient < 1e-3:
            break
        while (tried := assessed(values + step))[0] > loss and step @ gradient > 1e-9:
            step /= 2
        values, (loss, expected, curvature) = values + step, tried
    return values, covariance


class Marginal:
    """The ln likelihood that best explains these `runs`."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs, pooled = runs, np.concatenate([run.cloud for run in runs])
        self._centre, self._scale, size = pooled.mean(axis=0), pooled.std(axis=0), pooled.shape[1]
        self._terms = [each for power in range(3) for each in combinations_with_replacement(range(size), power)]
        sizes = [_bumps((pooled - self._centre) / self._scale, count) for count in _BUMPS[size]]
        self._centres, self._widths = map(np.concatenate, zip(*sizes, strict=True))
        self._fit(np.repeat(np.arange(-1, 3), [len(self._terms), *(len(widths) for _, widths in sizes)]))

    def _factors(self, values: Array, axis: int) -> Array:
        """Every function of the basis is a product of one factor for each axis. These are (values, functions)."""
        scaled = (values[:, None] - self._centre[axis]) / self._scale[axis]
        powers = scaled ** np.array([term.count(axis) for term in self._terms])
        exponents = np.minimum(((scaled - self._centres[:, axis]) / self._widths) ** 2 / 2, 60)
        return np.hstack([powers, np.exp(-exponents)])

    def _basis(self, points: Array) -> Array:
        return np.asarray(reduce(np.multiply, (self._factors(values, axis) for axis, values in enumerate(points.T))))

    def _product(self, axes: Sequence[Array]) -> Array:
        """The factors of the first axes, multiplied out to (cells, functions)."""
        product = np.ones((1, len(self._terms) + len(self._widths)))
        for axis, values in enumerate(axes):
            product = (product[:, None] * self._factors(values, axis)).reshape(-1, product.shape[1])
        return product

    def _fit(self, sizes: Array) -> None:
        """Each run also has a coefficient of its own, for the error of its evidence."""
        runs, own = self.runs, len(sizes)
        counts = np.concatenate([run.counts for run in runs]).astype(float)
        which = np.repeat(np.eye(len(runs)), len(runs[0].counts), axis=0)
        design = np.hstack([np.vstack([self._product(run.grid.middles) for run in runs]), which])
        offsets = np.concatenate([run.log_yield(run.grid.points) + run.grid.log_volumes.ravel() for run in runs])
        offsets += runs[0].log_norm
        precisions = np.append(np.where(sizes < 0, _FLAT, 1.0), [max(run.error, 0.01) ** -2 for run in runs])
        # It starts from a least-squares fit to the logarithms of the counts.
        seen = counts > 0
        rows = design[seen].T * counts[seen]
        values = np.linalg.solve(
            rows @ design[seen] + np.diag(precisions), rows @ (np.log(counts[seen]) - offsets[seen])
        )
        for _ in range(8):
            values, covariance = _poisson(design, offsets, counts, precisions, values)
            measured, before = 1 - precisions * np.diag(covariance), precisions.copy()
            for chosen in (np.flatnonzero(sizes == size) for size in range(3)):
                squares = values[chosen] @ values[chosen] + 1e-30
                precisions[chosen] = np.clip(measured[chosen].sum() / squares, *_PRECISIONS)
            if np.abs(np.log(precisions / before)).max() < 0.3:
                break
        self._values, self._covariance = values[:own], covariance[:own, :own]
        self._values[0] += runs[0].log_norm

    def __call__(self, points: Array) -> Array:
        """At (points, parameters)."""
        return np.asarray(self._basis(points) @ self._values)

    def on(self, grid: Grid) -> Array:
        """As a table."""
        last = self._factors(grid.middles[-1], len(grid.middles) - 1)
        return np.asarray((self._product(grid.middles[:-1]) * self._values) @ last.T).reshape(grid.shape)

    def log_yield(self, grid: Grid) -> Array:
        """That of all the runs together, as a table."""
        each = [run.log_yield(grid.points) for run in self.runs]
        return np.asarray(reduce(np.logaddexp, each)).reshape(grid.shape)

    def errors(self, samples: Array) -> Array:
        """How far this fit's own error moves the mean of a posterior with these `samples`, in standard deviations."""
        pulls = ((samples - samples.mean(axis=0)) / samples.std(axis=0)).T @ self._basis(samples) / len(samples)
        return np.sqrt(np.abs(np.einsum("ai,ij,aj->a", pulls, self._covariance, pulls)))
