"""ln L = B.s - B.M.B / 2, at given amplitudes and at its maximum over them."""

import math

import numpy as np

from ..arrays import Array
from .jit import compiled_scalar, scalar
from .vector_math import turned

_DEPENDENT = 1e-13  # a pivot this far below its diagonal element is rounding error


@scalar
def factorise(matrix: Array) -> bool:
    """Cholesky in place: the rows of M become L, with 1 / L_ii on its diagonal, and s becomes L^-1 s.

    Directions that the others already span are dropped. Returns whether there were none.
    """
    size = matrix.shape[1]
    definite = True
    for j in range(size):
        pivot = matrix[j, j]
        for k in range(j):
            pivot -= matrix[j, k] ** 2
        if pivot <= _DEPENDENT * abs(matrix[j, j]):
            definite, matrix[j, j] = False, 0.0
        else:
            matrix[j, j] = 1 / math.sqrt(pivot)
        for i in range(j + 1, size + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total * matrix[j, j]
    return definite


@scalar
def peak(factor: Array) -> float:
    """s.M^-1.s / 2, from the output of `factorise`."""
    size = factor.shape[1]
    total = 0.0
    for i in range(size):
        total += 0.5 * factor[size, i] ** 2
    return total


@compiled_scalar
def log_profiles(products: Array) -> Array:
    """ln L maximised over the amplitudes, for each point of `inner_products`."""
    points, rows, size = products.shape
    result, factor = np.empty(points), np.empty((rows, size))
    for point in range(points):
        for i in range(rows):
            for j in range(size):
                factor[i, j] = products[point, i, j]
        factorise(factor)
        value = peak(factor)
        result[point] = value if math.isfinite(value) else -np.inf
    return result


@compiled_scalar
def log_likelihood_ratios(products: Array, values: Array) -> Array:
    """ln L for each point. The columns of `values` are each mode's amplitude and phase in turn."""
    points, _, size = products.shape
    result, b = np.empty(points), np.empty(size)
    for point in range(points):
        for i in range(0, size, 2):
            phasor = turned(values[point, i], values[point, i + 1])
            b[i], b[i + 1] = phasor.real, phasor.imag
        with_data = with_self = 0.0
        for i in range(size):
            with_data += products[point, size, i] * b[i]
            for j in range(size):
                with_self += b[i] * products[point, i, j] * b[j]
        result[point] = with_data - 0.5 * with_self if math.isfinite(with_self) else -np.inf
    return result
