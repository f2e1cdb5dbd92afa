"""Inner products in O(N), from three polynomials for each detector. No waveform is made."""

import copy
from collections.abc import Sequence

import numpy as np

from .. import kernels
from ..arrays import Array
from ..data.segment import OneSidedSegment, Segment
from ..models.base import Model
from .base import Solver
from .waveforms import damped_series

_MOST_WARPED = 2048
_COVERED = 0.95  # the share of the typical frequencies that the warped series serves. The others take the long one


def _aligned(array: Array) -> Array:
    """A copy that begins on a cache line, from where the kernels load it faster."""
    room = np.empty(array.size + 8)
    copy = room[-room.ctypes.data // 8 % 8 :][: array.size].reshape(array.shape)
    copy[:] = array
    return copy


def _warp(polynomials: Array, typical: Array, step: float) -> tuple[Array, float]:
    """The coefficients of the polynomials as series in y = (z - pole) / (1 - pole z), and the pole.

    They follow by a Fourier transform from values on a circle in y, so small that the terms left out are negligible.
    """
    typical = typical[np.isfinite(typical) & (typical.real * step < np.pi)]
    if not len(typical):
        return polynomials[..., :0], 0.0
    # This pole puts the median frequency a quarter of the way round the circle, where the series is shortest.
    scale = min(np.median(np.abs(typical)) * step / 2, 1.0)
    pole, z = (1 - scale) / (1 + scale), np.exp(1j * step * typical)
    decay = np.quantile(-np.log(np.abs((z - pole) / (1 - pole * z)) + 1e-300), 1 - _COVERED)
    count = int(min(kernels.WARPED_LOG / max(decay, 1e-9), _MOST_WARPED - 1) // kernels.BLOCK + 1) * kernels.BLOCK
    radius = np.exp(-kernels.WARPED_LOG / count)
    circle = radius * np.exp(-2j * np.pi * np.arange(count // 2 + 1) / count)
    values = kernels.polynomial_values((circle + pole) / (1 + pole * circle), polynomials)
    return np.fft.irfft(values, count) / radius ** np.arange(count), pole


class FastSolver(Solver):
    """See kernels/gohberg_semencul.py. The `typical` frequencies change only its speed."""

    def __init__(self, model: Model, segments: Sequence[Segment], typical: Array | None = None) -> None:
        super().__init__(model, segments)
        each = [segment.polynomials() for segment in segments]
        size = -(-max(rows.shape[1] for rows in each) // kernels.BLOCK) * kernels.BLOCK
        self._series = np.zeros((len(each), 3, size))
        for padded, rows in zip(self._series, each, strict=True):
            padded[:, : rows.shape[1]] = rows
        self._views = np.array([(*segment.antenna, segment.origin) for segment in segments])
        self._step, warped, self._pole = 1 / segments[0].rate, self._series[..., :0], 0.0
        # In the papers' conditioning, P and Q cancel to more digits than the warped series keeps.
        self._filtered = isinstance(segments[0], OneSidedSegment)
        if self._filtered and typical is not None:
            warped, self._pole = _warp(self._series, typical.ravel(), self._step)
        self._series, self._warped = _aligned(np.concatenate([warped, self._series], axis=2)), warped.shape[2]

    def on_samples_of(self, other: Solver, typical: Array) -> Solver:
        """Series that were made for more modes suit these too."""
        if isinstance(other, FastSolver) and set(self.model.modes) <= set(other.model.modes):
            shared = copy.copy(other)
            shared.model = self.model
            return shared
        return super().on_samples_of(other, typical)

    def _products(self, omega: Array, polarizations: Array, detector: int | None = None) -> Array:
        series, views = self._series, self._views
        if detector is not None:
            series, views = series[detector : detector + 1], views[detector : detector + 1]
        if (rungs := self.model.sinusoids_per_term) > 1:
            return kernels.ladder_products(
                omega, polarizations, series, views, self._step, self._warped, self._pole, rungs
            )
        return kernels.inner_products(omega, polarizations, series, views, self._step, self._warped, self._pole)

    def _whitened(self, detector: int, omega: Array, phasors: Array, count: int) -> Array:
        """A one-sided filter only multiplies a mode by its response, A(z)."""
        if not self._filtered:
            return super()._whitened(detector, omega, phasors, count)
        series = np.ascontiguousarray(self._series[detector : detector + 1, :, self._warped :])
        response = kernels.polynomial_values(np.exp(1j * self._step * omega.ravel()), series)[0, 0]
        return damped_series(omega, (phasors * response.reshape(omega.shape))[:, None], self._step, count)[:, 0]
