"""The likelihood integrated over amplitudes with Gaussian quadratures, which is a closed form."""

import math

import numpy as np

from ..arrays import Array
from .jit import compiled_scalar
from .quadratic_form import factorise, peak


@compiled_scalar
def integrate_gaussians(products: Array, widths: Array, draws: Array) -> Array:
    """ln of the integral for each point of `inner_products`, with (points, terms) standard deviations.

    `draws` is empty, or (points, 2 terms) unit normal numbers, which are overwritten with a draw of B / width.
    """
    points, _, size = products.shape
    result, factor = np.empty(points), np.empty((size + 1, size))
    for point in range(points):
        for j in range(size):
            for i in range(j, size):
                factor[i, j] = products[point, i, j] * widths[point, i >> 1] * widths[point, j >> 1]
            factor[j, j] += 1
            factor[size, j] = products[point, size, j] * widths[point, j >> 1]
        factorise(factor)
        value = peak(factor)
        for j in range(size):
            value += math.log(factor[j, j])
        result[point] = value if math.isfinite(value) else -np.inf
        for i in range(size - 1 if len(draws) else -1, -1, -1):
            total = factor[size, i] + draws[point, i]
            for k in range(i + 1, size):
                total -= factor[k, i] * draws[point, k]
            draws[point, i] = total * factor[i, i]
    return result
