"""The likelihood integrated over amplitudes with Gaussian quadratures, which is a closed form."""

import math

import numpy as np

from ..arrays import Array
from .jit import compiled, helper
from .vector_math import log

_LANES = 32  # points that are factorised side by side, so that the loops over them are vectorised


@helper
def _factorise(matrix: Array, count: int, values: Array) -> None:
    """Cholesky of (rows, columns, lanes) M + 1 over s, as in quadratic_form.py. `values` get ln of the integral."""
    size = matrix.shape[1]
    for j in range(size):
        for i in range(j, size + 1):
            for k in range(j):
                for n in range(count):
                    matrix[i, j, n] -= matrix[i, k, n] * matrix[j, k, n]
        for n in range(count):
            matrix[j, j, n] = 1 / math.sqrt(max(matrix[j, j, n], 0.0) + 1)
        for i in range(j + 1, size + 1):
            for n in range(count):
                matrix[i, j, n] *= matrix[j, j, n]
        for n in range(count):
            values[n] += 0.5 * matrix[size, j, n] * matrix[size, j, n] + log(matrix[j, j, n])


@compiled
def integrate_gaussians(products: Array, widths: Array, draws: Array) -> Array:
    """ln of the integral for each point of `inner_products`, with (points, terms) standard deviations.

    `draws` is empty, or (points, 2 terms) unit normal numbers, which are overwritten with a draw of B / width.
    """
    points, _, size = products.shape
    result, factor = np.zeros(points), np.empty((size + 1, size, min(points, _LANES)))
    for first in range(0, points, _LANES):
        count = min(points - first, _LANES)
        own, scales, values = products[first:], widths[first:], result[first:]
        for j in range(size):
            for i in range(j, size):
                for n in range(count):
                    factor[i, j, n] = own[n, i, j] * scales[n, i >> 1] * scales[n, j >> 1]
            for n in range(count):
                factor[size, j, n] = own[n, size, j] * scales[n, j >> 1]
        _factorise(factor, count, values)
        for n in range(count):
            values[n] = values[n] if math.isfinite(values[n]) else -np.inf
            for i in range(size - 1 if len(draws) else -1, -1, -1):
                total = factor[size, i, n] + draws[first + n, i]
                for k in range(i + 1, size):
                    total -= factor[k, i, n] * draws[first + n, k]
                draws[first + n, i] = total * factor[i, i, n]
    return result
