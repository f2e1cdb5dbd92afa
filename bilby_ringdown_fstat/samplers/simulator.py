"""Whitened templates in batches. Adding unit Gaussian noise to one simulates the analysed strain."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import linalg

from ..arrays import Array
from ..errors import RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..models.base import damped_series

MOST_SAMPLES = 4096  # in each detector, since whitening here is dense
_BLOCK = 200_000  # values of strain held at once


class Simulator:
    """`observed` is the whitened strain of all the detectors, end to end."""

    def __init__(self, likelihood: RingdownLikelihood) -> None:
        self._likelihood, segments = likelihood, likelihood.network.segments
        self._count, self._step = len(segments[0].strain), 1 / segments[0].rate
        if self._count > MOST_SAMPLES:
            raise RingdownError(
                f"The simulator takes up to {MOST_SAMPLES} samples in each detector, not {self._count}. "
                "Lower duration or sampling-frequency."
            )
        factors = [linalg.cholesky(linalg.toeplitz(segment.covariance.autocovariance)) for segment in segments]
        self._whitening = np.array([linalg.solve_triangular(factor, np.eye(self._count)) for factor in factors])
        self._offsets = np.array([segment.offset for segment in segments])[:, None]
        self.observed = np.concatenate([s.strain @ w for s, w in zip(segments, self._whitening, strict=True)])

    def __call__(self, parameters: Mapping[str, Any], basis: Array | None = None) -> Array:
        """(points, samples) in single precision, or their projections on the columns of `basis`."""
        model, values = self._likelihood.model, self._likelihood.values(parameters)[0]
        maps = self._whitening if basis is None else self._whitening @ basis.reshape(*self._whitening.shape[:2], -1)
        found = np.empty((len(values), len(self.observed) if basis is None else basis.shape[1]), np.float32)
        rows = max(_BLOCK // len(self.observed), 1)
        for first in range(0, len(values), rows):
            omega, phasors = model.excitation(values[first : first + rows])
            # As in the likelihood, a mode above the Nyquist frequency is absent.
            phasors *= np.exp(1j * omega[:, None] * self._offsets) * (omega.real * self._step <= np.pi)[:, None]
            white = damped_series(omega, phasors, self._step, self._count).transpose(1, 0, 2) @ maps
            found[first : first + rows] = np.hstack(list(white)) if basis is None else white.sum(axis=0)
        return found
