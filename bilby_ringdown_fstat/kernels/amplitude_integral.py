"""The likelihood integrated over the amplitudes, and draws from the integrand.

With amplitudes in units of their maximum, p(A) proportional to A^exponent on [lower, 1] and uniform
phases, the integral is

    int exp(B.s - B.M.B / 2) prod_k p(|B_k|) / (2 pi |B_k|) d^2 B_k.

Sobol points are mapped onto the modes one after another (polar_map.py), the least significant first,
with a Gaussian standing in for the prior of those still to come (ridge.py). The number of points
doubles until the weights' scatter meets TOLERANCE. The points are fixed, so the value is deterministic.
"""

import math

import numpy as np

from ..arrays import Array
from . import polar_map
from .jit import compiled, helper
from .polar_map import ANGULAR, LANES, LOG_WEIGHT, MEAN_X, MEAN_Y, RADIAL, RADIUS, ROWS, UNIT_X, UNIT_Y, WEIGHT
from .quadratic_form import peak
from .ridge import EXPONENT, LOWER, factorise_with_ridge, fit_ridge
from .vector_math import exp

MAXIMUM, LOG_NORM = 2, 3  # further columns of `priors`
TOLERANCE = 0.05  # the error that independent points would give. Sobol points do several times better.


@helper
def _order_modes(significance: Array, order: Array) -> None:
    """Most significant first. Modes are placed from the end."""
    for k in range(len(order)):
        place = k
        while place > 0 and significance[order[place - 1]] < significance[k]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = k


@helper
def _place_block(
    factor: Array, ridge: Array, order: Array, priors: Array, sobol: Array, shifts: Array, first: int, lanes: Array
) -> None:
    """Amplitudes and weights for the LANES points from `first`."""
    size = factor.shape[1]
    for i in range(LANES):
        lanes[WEIGHT, i], lanes[LOG_WEIGHT, i] = 1.0, 0.0
    for row in range(size - 2, -1, -2):
        axis = size - 2 - row
        for i in range(LANES):
            index = np.uint64(first + i)
            lanes[ANGULAR, i] = (np.int32(sobol[axis, index] ^ shifts[axis]) + 0.5) * 2.0**-30
            lanes[RADIAL, i] = (np.int32(sobol[axis + 1, index] ^ shifts[axis + 1]) + 0.5) * 2.0**-30
            lanes[MEAN_X, i], lanes[MEAN_Y, i] = factor[size, row], factor[size, row + 1]
        for j in range(row + 2, size):
            along_x, along_y = factor[j, row], factor[j, row + 1]
            for i in range(LANES):
                lanes[MEAN_X, i] -= along_x * lanes[ROWS + j, i]
                lanes[MEAN_Y, i] -= along_y * lanes[ROWS + j, i]
        k = order[row // 2]
        lower, exponent = priors[k, LOWER], priors[k, EXPONENT]
        if exponent < 0:
            width = math.sqrt(factor[row, row] * factor[row + 1, row + 1])
            polar_map.choose_directions(lanes, factor, row, _origin_mass(lower / width, exponent))
            polar_map.choose_radii_falling(lanes, ridge[k], lower, exponent)
        else:
            polar_map.choose_directions(lanes, factor, row, 0.0)
            if exponent == 0:  # a literal, so that the flat prior gets a loop of its own
                polar_map.choose_radii(lanes, ridge[k], lower, 0.0)
            else:
                polar_map.choose_radii(lanes, ridge[k], lower, exponent)
        for i in range(LANES):
            lanes[ROWS + row, i] = lanes[RADIUS, i] * lanes[UNIT_X, i]
            lanes[ROWS + row + 1, i] = lanes[RADIUS, i] * lanes[UNIT_Y, i]


@helper
def _origin_mass(lower: float, exponent: float) -> float:
    """How far int r^exponent dr, from `lower` to one standard deviation, exceeds a flat prior's."""
    power = exponent + 1 if abs(exponent + 1) > 1e-4 else 1e-4
    return max((1 - min(lower, 1.0) ** power) / power - 1, 0.0)


@helper
def _keep_one(lanes: Array, total: float, order: Array, priors: Array, draw: Array) -> None:
    """Replace the draw with each point in proportion to its weight, given the `total` weight before them."""
    size = len(draw) - 1
    for i in range(LANES):
        total += lanes[WEIGHT, i]
        chance = lanes[WEIGHT, i] / total if total > 0 else 1.0
        # Rescaling what is left of one uniform number makes the next.
        if draw[size] < chance:
            draw[size] /= chance
            for j in range(size):
                k = order[j >> 1]
                draw[2 * k + (j & 1)] = lanes[ROWS + j, i] * priors[k, MAXIMUM]
        elif chance < 1:
            draw[size] = (draw[size] - chance) / (1 - chance)


@helper
def _scale(products: Array, priors: Array, scaled: Array) -> bool:
    """M and s in units of the largest amplitudes. Returns whether they are finite."""
    size = products.shape[1]
    total = 0.0
    for i in range(size + 1):
        unit = priors[i >> 1, MAXIMUM] if i < size else 1.0
        for j in range(size):
            scaled[i, j] = products[i, j] * unit * priors[j >> 1, MAXIMUM]
            total += scaled[i, j]
    return math.isfinite(total)


@compiled
def integrate_amplitudes(products: Array, priors: Array, sobol: Array, draws: Array) -> Array:
    """ln of the integral for each point of `inner_products`.

    Parameters
    ----------
    priors : (modes, 4), with the columns LOWER, EXPONENT, MAXIMUM and LOG_NORM.
    sobol : (2 modes, a power of two), 30-bit integers.
    draws : empty, or (points, 2 modes + 1) uniform numbers. These randomise the Sobol points, and
        all but the last column are then overwritten with a draw of B.
    """
    points, _, size = products.shape
    modes = size // 2
    result = np.empty(points)
    work, lanes = np.empty((4, size + 1, size)), np.empty((ROWS + size, LANES))
    per_mode, order, shifts = np.empty((2, modes)), np.empty(modes, np.int64), np.empty(size, np.int32)
    ridge, significance, factor, scaled = per_mode[0], per_mode[1], work[0], work[3]
    for point in range(points):
        if not _scale(products[point], priors, scaled):
            result[point] = -np.inf
            continue
        for j in range(size):
            shifts[j] = int(draws[point, j] * 2**30) if len(draws) else 0
        fit_ridge(scaled, priors, ridge, significance, order, work)
        _order_modes(significance, order)
        factorise_with_ridge(scaled, ridge, order, factor)
        total = squares = 0.0
        offset, used = -np.inf, 0
        while used < sobol.shape[1]:
            _place_block(factor, ridge, order, priors, sobol, shifts, used, lanes)
            used += LANES
            highest = offset
            for i in range(LANES):
                highest = max(highest, lanes[LOG_WEIGHT, i])
            rescale = exp(offset - highest)
            total, squares, offset = total * rescale, squares * rescale**2, highest
            before = total
            for i in range(LANES):
                weight = lanes[WEIGHT, i] * exp(lanes[LOG_WEIGHT, i] - offset)
                lanes[WEIGHT, i] = weight
                total += weight
                squares += weight * weight
            if len(draws):
                _keep_one(lanes, before, order, priors, draws[point])
            if used & (used - 1) == 0 and squares < (TOLERANCE**2 + 1 / used) * total**2:
                break
        result[point] = peak(factor) + offset + math.log(total / used)
        for k in range(modes):
            result[point] += priors[k, LOG_NORM]
    return result
