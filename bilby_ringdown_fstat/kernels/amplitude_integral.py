"""The likelihood integrated over the amplitudes, and draws from the integrand.

With amplitudes in units of their maximum, p(A) proportional to A^exponent on [lower, 1] and uniform
phases, the integral is

    int exp(B.s - B.M.B / 2) prod_k p(|B_k|) / (2 pi |B_k|) d^2 B_k.

Flat priors whose maxima are out of reach take a quadrature rule (scale_mixture.py). For the others, and for draws,
Sobol points are mapped onto the modes one after another (polar_map.py, mode_order.py),
with a Gaussian standing in for the prior of those still to come (ridge.py). The number of points
doubles until the weights' scatter meets TOLERANCE. The points are fixed, so the value is deterministic.
Its error is therefore a small fixed function of the parameters, which a sampler does not average away.
TOLERANCE trades that error against time, and benchmarks/marginal_accuracy.py measures it.
"""

import math

import numpy as np

from ..arrays import Array
from . import mode_order, polar_map, scale_mixture
from .jit import compiled, helper, scalar, variable, whole
from .polar_map import ANGULAR, LANES, LOG_WEIGHT, MEAN_X, MEAN_Y, RADIAL, RADIUS, ROWS, UNIT_X, UNIT_Y, WEIGHT
from .quadratic_form import peak
from .ridge import EXPONENT, LOWER, factorise_with_ridge, fit_ridge
from .vector_math import exp

MAXIMUM, LOG_NORM = 2, 3  # further columns of `priors`
FEWEST_POINTS = 64  # tuned: the scatter of fewer weights can be small by chance
NODES_PER_POINT, MOST_NODES = 16, 32768  # quadrature nodes that cost as much as a Sobol point, and their limit
TOLERANCE = 0.035  # the error that independent points would give. Sobol points do several times better.


@helper
def _place_block(
    factor: Array,
    ridge: Array,
    order: Array,
    priors: Array,
    sobol: Array,
    shifts: Array,
    first: int,
    lanes: Array,
    sloped: bool | None,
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
        if sloped is not None and exponent < 0:
            width = math.sqrt(factor[row, row] * factor[row + 1, row + 1])
            polar_map.choose_directions(lanes, factor, row, polar_map.mass_at_origin(lower, exponent, width))
            polar_map.choose_radii_falling(lanes, ridge[k], lower, exponent)
        else:
            polar_map.choose_directions(lanes, factor, row, None)
            if sloped is not None and exponent > 0:
                polar_map.choose_radii(lanes, ridge[k], lower, exponent)
            else:
                polar_map.choose_radii(lanes, ridge[k], lower, None)
        for i in range(LANES):
            lanes[ROWS + row, i] = lanes[RADIUS, i] * lanes[UNIT_X, i]
            lanes[ROWS + row + 1, i] = lanes[RADIUS, i] * lanes[UNIT_Y, i]


@helper
def _chosen(uniforms: Array, index: int, chance: float) -> bool:
    """True with probability `chance`. What is left of the uniform number is stretched to make the next one."""
    if uniforms[index] < chance:
        uniforms[index] /= chance
        return True
    uniforms[index] = min((uniforms[index] - chance) / (1 - chance), 1 - 1e-15)
    return False


@scalar
def _keep_one(lanes: Array, total: float, order: Array, priors: Array, candidate: Array) -> None:
    """Replace the candidate with each point in proportion to its weight, given the `total` weight before them.

    Point i is taken with chance w_i / W_i, for the running sum W, and then survives with chance W_i / W_last.
    """
    size = len(candidate) - 1
    for i in range(LANES):
        total += lanes[WEIGHT, i]
        if total > 0 and _chosen(candidate, size, lanes[WEIGHT, i] / total):
            for j in range(size):
                k = order[j >> 1]
                candidate[2 * k + (j & 1)] = lanes[ROWS + j, i] * priors[k, MAXIMUM]


@helper
def _weigh(lanes: Array, offset: float) -> tuple[float, float, float]:
    """Turn WEIGHT into whole weights over e^offset, raising the offset if need be. Also sum them and their squares."""
    for i in range(LANES):
        offset = max(offset, lanes[LOG_WEIGHT, i])
    total = squares = 0.0
    for i in range(LANES):
        weight = lanes[WEIGHT, i] * exp(lanes[LOG_WEIGHT, i] - offset)
        lanes[WEIGHT, i] = weight
        total += weight
        squares += weight * weight
    return offset, total, squares


@helper
def _average(
    factor: Array,
    ridge: Array,
    order: Array,
    rivals: int,
    moments: Array,
    priors: Array,
    sobol: Array,
    shifts: Array,
    lanes: Array,
    candidate: Array,
    log_others: float,
    parts: int,
    sloped: bool | None,
) -> float:
    """ln of the mean weight for one order of the modes. A `candidate` that is not empty gets a draw.

    This is one of `parts` that add up to the integral. It need be accurate only beside those done, e^log_others.

    For independent points, squares - total^2 / used estimates the variance of `total`. The parts share a variance of
    (TOLERANCE combined)^2: half of it equally, and half by their size. It is tested at powers of two, where Sobol
    points are balanced.
    """
    total = squares = 0.0
    base, offset, used = peak(factor), -np.inf, variable(0)
    while used < sobol.shape[1]:
        _place_block(factor, ridge, order, priors, sobol, shifts, used, lanes, sloped)
        if sloped is not None and rivals > 1:
            mode_order.keep_own_share(lanes, order, rivals, moments, priors)
        used += LANES
        raised, block_total, block_squares = _weigh(lanes, offset)
        rescale, offset = exp(offset - raised), raised
        if len(candidate):
            _keep_one(lanes, total * rescale, order, priors, candidate)
        total, squares = total * rescale + block_total, squares * rescale**2 + block_squares
        if used >= FEWEST_POINTS and used & (used - 1) == 0:
            combined = total + used * exp(min(log_others - base - offset, 100.0))
            if squares - total**2 / used < TOLERANCE**2 * combined * (combined / parts + total) / 2:
                break
    return base + offset + math.log(total / used)


@scalar
def scale(products: Array, priors: Array, scaled: Array) -> bool:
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
def integrate_amplitudes(products: Array, priors: Array, sobol: Array, draws: Array, sloped: bool | None) -> Array:
    """ln of the integral for each point of `inner_products`.

    Parameters
    ----------
    priors : (modes, 4), with the columns LOWER, EXPONENT, MAXIMUM and LOG_NORM.
    sobol : (2 modes, a power of two), 30-bit integers. Under 1024 of them ask for an estimate.
    draws : empty, or (points, 2 modes + 2) uniform numbers. These randomise the Sobol points, and
        all but the last two columns are then overwritten with a draw of B.
    sloped : None if every prior is flat, and else True. Given None, numba does not compile the code for the others.
    """
    points, _, size = products.shape
    modes = size // 2
    result = np.empty(points)
    work, lanes = np.empty((3, size + 1, size)), np.empty((ROWS + size, LANES))
    numbers, integers = np.empty((3, size + 1)), np.empty((3, size), np.int32)
    factor, moments, scaled = work[0], work[1], work[2]
    ranking, order, shifts = integers[0, :modes], integers[1, :modes], integers[2]
    ridge, candidate = numbers[0, :modes], numbers[1, : size + 1 if len(draws) else 0]
    grids = np.empty((3, scale_mixture.ROOM * min(NODES_PER_POINT * sobol.shape[1], MOST_NODES)))
    grade = (modes > 3) + (modes > 3 and sobol.shape[1] < 1024)
    for point in range(points):
        result[point] = -np.inf
        if not scale(products[point], priors, scaled):
            continue
        if not len(draws):
            value = scale_mixture.integrate(scaled, priors, grade, factor, moments, order, ridge, grids)
            if math.isfinite(value):
                result[point] = value
                continue
        for j in range(size):
            shifts[j] = whole(draws[point, j] * 2**30) if len(draws) else 0
        if len(draws):
            candidate[size] = draws[point, size]
        fit_ridge(scaled, priors, ridge, moments, order, factor)
        rivals, permutations = mode_order.rank(moments, priors, ranking, numbers[2], sloped)
        for permutation in range(permutations):
            for k in range(modes):
                order[k] = ranking[k]
            if sloped is not None:
                mode_order.permute(order, rivals, permutation)
            factorise_with_ridge(scaled, ridge, order, factor)
            part = _average(
                factor,
                ridge,
                order,
                rivals,
                moments,
                priors,
                sobol,
                shifts,
                lanes,
                candidate,
                result[point],
                permutations,
                sloped,
            )
            before, result[point], kept = result[point], part, len(draws) > 0
            if sloped is not None and permutation:
                result[point] = np.logaddexp(before, part)
                kept = kept and _chosen(draws[point], size + 1, math.exp(part - result[point]))
            for j in range(size if kept else 0):
                draws[point, j] = candidate[j]
        for k in range(modes):
            result[point] += priors[k, LOG_NORM]
    return result
