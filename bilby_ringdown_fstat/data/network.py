"""The detectors' segments, in the form that the inner-product kernel takes."""

from collections.abc import Sequence

import numpy as np

from .. import kernels
from ..arrays import Array
from .segment import Segment

_BLOCK = 32  # the kernel reads polynomials in blocks of this many coefficients


class Network:
    """Inner products between damped sinusoids and the data, summed over detectors."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = list(segments)
        count = len(segments[0].strain)
        self._step = 1 / segments[0].rate
        self._offsets = np.array([segment.offset for segment in segments])
        self._polynomials = np.zeros((len(segments), 3, (count // _BLOCK + 1) * _BLOCK))
        self.noise_log_likelihood = 0.0
        for rows, segment in zip(self._polynomials, segments, strict=True):
            weighted = segment.covariance.solve(segment.strain)
            forward = segment.covariance.forward
            rows[0, :count], rows[1, 1 : count + 1], rows[2, :count] = forward, forward[::-1], weighted
            self.noise_log_likelihood -= 0.5 * float(segment.strain @ weighted)

    def products(self, omega: Array, response: Array) -> Array:
        """(points, 2 modes + 1, 2 modes): the rows of the Gram matrix, then the projections."""
        return kernels.inner_products(omega, response, self._polynomials, self._offsets, self._step)

    def detector_products(self, index: int, omega: Array, response: Array) -> Array:
        """The same for one detector alone."""
        one = slice(index, index + 1)
        response = np.ascontiguousarray(response[:, one])
        return kernels.inner_products(omega, response, self._polynomials[one], self._offsets[one], self._step)
