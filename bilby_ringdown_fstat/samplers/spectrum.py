"""The modes' complex frequencies as a function of the unit cube, and what probing that function shows.

Nothing here knows a parameter's name, so it serves any model.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..arrays import Array

_PROBES = 32  # points of the prior at which each axis is varied
_NODES = np.linspace(-6, 6, 601)  # probit coordinates at which a deviation's effect is tabulated
_LEAST_SLOPE = 0.003  # of that table, so that it maps the whole line onto itself
# A deviation must stretch its mode by this much, in ln, across the middle 68% of its prior to get a coordinate of
# its own. Under a narrower prior no ridge is long enough to curve, and the prior's edges would curve instead.
_WIDE = 0.25


@dataclass(frozen=True)
class Deviation:
    """An axis that changes one mode's frequency or damping time and nothing else of the spectrum, or scales it all.

    The logarithm of that `feature` is taken as a base, set by the other axes, plus `table` at the axis's probit
    coordinate. That holds for a fractional deviation. Where it does not, the sum is still a valid coordinate.
    """

    axis: int
    feature: int
    sign: float  # which makes the table rise
    table: Array
    mean: float  # of the sum, under the prior
    spread: float

    def coordinate(self, probit: Array, base: Array) -> tuple[Array, Array]:
        """The sum, scaled to the prior's spread, and its derivative by `probit`."""
        value, slope = _interpolate(probit, _NODES, self.table)
        return (self.sign * base[:, self.feature] + value - self.mean) / self.spread, slope / self.spread

    def probit(self, coordinate: Array, base: Array) -> tuple[Array, Array]:
        """The inverse, and the same derivative."""
        value = coordinate * self.spread + self.mean - self.sign * base[:, self.feature]
        probit, slope = _interpolate(value, self.table, _NODES)
        return probit, 1 / (slope * self.spread)


def _interpolate(x: Array, nodes: Array, values: Array) -> tuple[Array, Array]:
    """The value and slope of a broken line, which runs straight on past its ends."""
    index = np.searchsorted(nodes[1:-1], x)
    slope = (np.diff(values) / np.diff(nodes))[index]
    return values[index] + slope * (x - nodes[index]), slope


class Spectrum:
    """`frequencies` takes (points, dimensions) in the cube, and gives omega = 2 pi f + i / tau as (points, modes)."""

    def __init__(self, frequencies: Callable[[Array], Array], periodic: Array, exchangeable: bool = True) -> None:
        self.exchangeable = exchangeable  # whether the modes may take each other's places
        self._frequencies, size = frequencies, len(periodic)
        probes = np.random.default_rng(0).random((_PROBES, size))
        varied = np.where(np.eye(size + 1, size, dtype=bool)[:, None], probes[::-1], probes)
        features = self.features(varied.reshape(-1, size)).reshape(size + 1, _PROBES, -1)
        changes = (np.abs(features[:-1] - features[-1]) > 1e-9).any(axis=1)
        self.modes = features.shape[2] // 2
        self.axes = np.flatnonzero(changes.any(axis=1))  # those that the spectrum depends on
        alone = (changes.sum(axis=1) == 1) & ~periodic
        found = {int(changes[axis].argmax()): int(axis) for axis in np.flatnonzero(alone)}
        shared = changes[~alone].any(axis=0)
        tabulated = [self._deviation(axis, feature, probes) for feature, axis in found.items() if shared[feature]]
        self.deviations = [deviation for deviation in tabulated if deviation]
        # A total mass shifts every feature alike. Where several other axes share its work, they lie on a curved sheet.
        shifts = np.ptp(features[:-1] - features[-1], axis=2).max(axis=1)
        scaling = np.flatnonzero(changes.all(axis=1) & (shifts < 1e-9) & ~periodic)
        if len(scaling) and len(self.axes) - alone.sum() > 3 and not self.deviations:
            self.deviations = list(filter(None, [self._deviation(int(scaling[0]), 0, probes)]))

    def features(self, points: Array) -> Array:
        """(points, 2 modes): ln of each mode's angular frequency and of its damping rate, in turn."""
        parts = np.abs(np.ascontiguousarray(self._frequencies(points), dtype=complex).view(float))
        return np.log(np.fmin(np.fmax(parts, 1e-30), 1e30))

    def base(self, points: Array) -> Array:
        """The features with every deviation at its prior's median."""
        points = points.copy()
        points[:, [deviation.axis for deviation in self.deviations]] = 0.5
        return self.features(points)

    def redrawn(self, points: Array, rng: np.random.Generator) -> Array:
        """The same spectra, with every other axis, such as the inclination, drawn afresh from the prior."""
        fresh = rng.random(points.shape)
        fresh[:, self.axes] = points[:, self.axes]
        return fresh

    def orders(self, points: Array) -> Array:
        """For each point, a whole number that tells which order its modes' frequencies are in."""
        ranking = np.argsort(np.abs(self._frequencies(points).real), axis=1)
        return ranking @ self.modes ** np.arange(self.modes)

    def _deviation(self, axis: int, feature: int, probes: Array) -> Deviation | None:
        line = np.full((len(_NODES), probes.shape[1]), 0.5)
        line[:, axis] = special.ndtr(_NODES)
        values = self.features(line)[:, feature]
        low, high = np.interp([-1, 1], _NODES, values)
        if abs(high - low) < _WIDE:
            return None
        sign = np.sign(high - low)
        table = np.cumsum(np.maximum(sign * np.diff(values, prepend=values[0]), _LEAST_SLOPE * np.diff(_NODES)[0]))
        table -= np.interp(0, _NODES, table)
        typical = sign * self.features(probes)[:, feature]
        return Deviation(axis, feature, sign, table, typical.mean(), typical.std())
