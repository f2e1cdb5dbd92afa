"""Coordinates in which a posterior on the unit cube is close to a few Gaussians.

They are probit coordinates, in which the prior is a unit Gaussian, with two changes. A periodic axis is turned so
that its cut falls where there are few points. And a deviation from the Kerr spectrum is replaced by the logarithm
of the frequency or damping time that it gives. Where a deviating mode fits a loud signal and nothing else holds the
mass and spin, the posterior is a sheet as thin as 1 / SNR. It is curved in the deviation, and flat in the frequency.

In the same way a binary's total mass is replaced by the frequency, which its mass ratio and spins move too.

Each replacement depends only on axes that are not replaced, so the Jacobian is the product of their slopes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..arrays import Array
from .spectrum import Spectrum

_EDGE = 1e-15  # the nearest that a point comes to a face of the cube, where its coordinate would be infinite


def to_probit(points: Array) -> Array:
    """From the cube to where its flat prior is a unit Gaussian."""
    return special.ndtri(np.clip(points, _EDGE, 1 - _EDGE))


def from_probit(probits: Array) -> Array:
    """Back to the cube."""
    return np.clip(special.ndtr(probits), _EDGE, 1 - _EDGE)


@dataclass(frozen=True)
class Chart:
    """Probit coordinates, after turning each periodic axis so that its cut falls where there are few points."""

    cuts: Array

    @classmethod
    def around(cls, points: Array, weights: Array, periodic: Array) -> Chart:
        """`points` is (points, dimensions) in the unit cube."""
        cuts = np.zeros(points.shape[1])
        for axis in np.flatnonzero(periodic):
            bins = (np.arange(32) + 0.5) / 32
            # A von Mises kernel, 1 / sqrt(8) radians wide, smooths the histogram.
            closeness = np.exp(8 * np.cos(2 * np.pi * (bins[:, None] - bins)))
            cuts[axis] = bins[np.argmin(closeness @ np.histogram(points[:, axis], 32, (0, 1), weights=weights)[0])]
        return cls(cuts)

    def coordinates(self, points: Array) -> Array:
        """From the cube."""
        if not self.cuts.any():
            return to_probit(points)
        turned = points - self.cuts
        return to_probit(turned + (turned < 0))

    def points(self, coordinates: Array) -> Array:
        """Back to the cube."""
        if not self.cuts.any():
            return from_probit(coordinates)
        turned = from_probit(coordinates) + self.cuts
        return turned - (turned >= 1)

    @staticmethod
    def log_volume(coordinates: Array) -> Array:
        """ln of the cube's volume per unit volume of coordinates."""
        return -0.5 * (np.vecdot(coordinates, coordinates) + coordinates.shape[1] * np.log(2 * np.pi))


@dataclass(frozen=True)
class SpectralChart:
    """A `Chart` with the spectrum's deviations replaced. Both directions also give the `log_volume`."""

    plain: Chart
    spectrum: Spectrum | None

    def coordinates(self, points: Array) -> tuple[Array, Array]:
        """From the cube."""
        coordinates = self.plain.coordinates(points)
        log_volume = self.plain.log_volume(coordinates)
        if self.spectrum and self.spectrum.deviations:
            base = self.spectrum.base(points)
            for deviation in self.spectrum.deviations:
                coordinates[:, deviation.axis], slope = deviation.coordinate(coordinates[:, deviation.axis], base)
                log_volume -= np.log(slope)
        return coordinates, log_volume

    def points(self, coordinates: Array) -> tuple[Array, Array]:
        """Back to the cube. A frequency beyond the prior's reach lands on a face, and has no volume."""
        points = self.plain.points(coordinates)
        if not (self.spectrum and self.spectrum.deviations):
            return points, self.plain.log_volume(coordinates)
        base, probits, slopes = self.spectrum.base(points), coordinates.copy(), np.ones(len(points))
        for deviation in self.spectrum.deviations:
            probit, slope = deviation.probit(coordinates[:, deviation.axis], base)
            probits[:, deviation.axis], points[:, deviation.axis] = probit, from_probit(probit)
            slopes *= slope
        inside = (np.abs(probits) < -special.ndtri(_EDGE)).all(axis=1)
        return points, np.where(inside, self.plain.log_volume(probits) - np.log(slopes), -np.inf)
