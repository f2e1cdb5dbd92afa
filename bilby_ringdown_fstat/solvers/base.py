"""What every solver gives. With B the quadratures of the terms' amplitudes,

ln L = B.s - B.M.B / 2,      s = <d|g>,  M = <g|g>,      summed over detectors.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .. import kernels
from ..arrays import Array
from ..data.segment import Segment
from ..models.base import Model
from ..models.points import Points
from .waveforms import at_first_sample, damped_series

_HELD = 400_000  # samples of waveform held at once


def strain_snr(segments: Sequence[Segment]) -> float:
    """The network SNR of noise-free strain."""
    return float(np.sqrt(-2 * sum(segment.noise_log_likelihood for segment in segments)))


def in_blocks(count: int, samples: int) -> Iterator[slice]:
    """Split `count` points that each need so many samples."""
    rows = max(_HELD // samples, 1)
    return (slice(first, first + rows) for first in range(0, count, rows))


class Solver:
    """A subclass gives `_products`. `typical` are complex frequencies like those that it will be asked about."""

    names: tuple[str, ...] = ()  # of the parameters that it reads, beside the model's

    def __init__(self, model: Model, segments: Sequence[Segment], typical: Array | None = None) -> None:
        self.model, self.segments = model, list(segments)
        self.noise_log_likelihood = sum(segment.noise_log_likelihood for segment in segments)

    def on_samples_of(self, other: Solver, typical: Array) -> Solver:
        """A solver like this one, for the segments of the `other`."""
        return type(self)(self.model, other.segments, typical)

    def _products(self, omega: Array, polarizations: Array, detector: int | None = None) -> Array:
        """`products` for a model's sinusoids, in one detector or in all."""
        raise NotImplementedError

    def products(self, points: Points) -> Array:
        """(points, 2 terms + 1, 2 terms): the rows of M, and then s."""
        omega, polarizations = self.model.sinusoids(points)
        return self._products(omega, polarizations)

    def log_likelihood_ratios(self, points: Points) -> Array:
        """ln(signal / noise) at the points' own amplitudes."""
        omega, polarizations = self.model.sinusoids(points)
        return kernels.log_likelihood_ratios(self._products(omega, polarizations), self.model.amplitudes(points))

    def _snr_columns(self, overlaps: Array) -> dict[str, Array]:
        """From <d|h> and <h|h> as (detectors, 2, points)."""
        found, names = {}, [*(segment.name for segment in self.segments), "network"]
        for name, (with_data, with_self) in zip(names, [*overlaps, overlaps.sum(axis=0)], strict=True):
            found[f"{name}_optimal_snr"] = optimal = np.sqrt(np.maximum(with_self, 0))
            found[f"{name}_matched_filter_snr"] = with_data / np.where(optimal > 0, optimal, 1)
        return found

    def snrs(self, points: Points) -> dict[str, Array]:
        """sqrt(<h|h>) and <d|h> / sqrt(<h|h>) in each detector and in the network, and each mode's own sqrt(<h|h>)."""
        terms, b = self.model.sinusoids(points), np.ascontiguousarray(self.model.phasors(points)).view(float)
        each = [self._products(*terms, index) for index in range(len(self.segments))]
        rows = np.array([(products @ b[:, :, None])[..., 0] for products in each])  # M B, and then s.B
        found = self._snr_columns(np.stack([rows[..., -1], np.vecdot(rows[..., :-1], b)], axis=1))
        network = sum(each[1:], each[0])
        for mode in self.model.modes:
            places = self.model.terms_of(mode)
            own = slice(2 * places.start, 2 * places.stop)
            with_self = np.einsum("pij,pi,pj->p", network[:, own, own], b[:, own], b[:, own])
            found[f"snr_{mode}"] = np.sqrt(np.maximum(with_self, 0))
        return found

    def whitened_strain(self, count: int | None = None) -> Array:
        """(detectors, count): the first whitened samples of the data, or all of them."""
        return np.array([segment.whitened_strain(count or segment.count) for segment in self.segments])

    def _whitened(self, detector: int, omega: Array, phasors: Array, count: int) -> Array:
        """(points, count) for terms with these (points, terms) phasors at the segment's origin."""
        segment = self.segments[detector]
        return segment.whiten(damped_series(omega, phasors[:, None], 1 / segment.rate, segment.reach(count))[:, 0])

    def whitened_waveforms(self, points: Points, count: int | None = None) -> Array:
        """(points, detectors, count): the same for the model."""
        (omega, polarizations), count = self.model.excited_terms(points), count or self.segments[0].count
        found = np.empty((len(omega), len(self.segments), count))
        for index, segment in enumerate(self.segments):
            phasors = at_first_sample(omega, polarizations @ segment.antenna, segment, self.model.sinusoids_per_term)
            for rows in in_blocks(len(omega), count):
                found[rows, index] = self._whitened(index, omega[rows], phasors[rows], count)
        return found
