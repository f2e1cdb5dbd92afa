"""The amplitude integral by quadrature, where every prior is flat from zero and no maximum is in reach.

A flat prior is 1 / |B| in the plane, and 1 / |B| = sqrt(2 / pi) int_0^inf exp(-t^2 |B|^2 / 2) dt.
The integral over B is then Gaussian, and its 2 pi for each mode cancels the phase's. For K modes, with T the
diagonal matrix that holds each mode's t^2 twice, what is left is

    (2 / pi)^(K / 2) int_0^inf det(M + T)^(-1 / 2) exp(s.(M + T)^-1.s / 2) d^K t.

That is smooth, and takes a product rule. Unlike those of polar_map.py, the constants here do set the error: the rule
is finite, and the integral runs on past the amplitudes' maxima. They are tuned to trade that error against the
number of nodes, and benchmarks/marginal_accuracy.py measures it.
"""

import math

import numpy as np
from scipy import special

from ..arrays import Array
from .jit import helper, scalar, variable
from .quadratic_form import factorise, peak
from .ridge import EXPONENT, LOWER, invert, mode_moments
from .vector_math import exp

ROOM = 4  # the most numbers that a grid holds, for each node of the whole rule
_REACH = 3.0  # standard deviations that must lie between an amplitude and its maximum
# Between nodes, in ln t. Up to three amplitudes take the first. For four, its error would be 1e-4 and the second's is
# 0.003, with a node fewer for each mode. The third is for an estimate, and is good to 0.03.
_STEPS = np.array([0.6, 0.7, 1.2])
_SHIFT = 1.3  # of the nodes towards large t, where that gives the least error
_LOUD_NODES, _FEWEST_NODES, _MOST_NODES = 2, 4, 18  # for one mode. Past the most, Sobol points take over.
_LOUD = 0.01  # an amplitude's variance over its mean square, below which its integrand in t is nearly Gaussian


def _rules() -> Array:
    """Nodes and weights for each number of nodes, with t in units of 1 / (the root-mean-square amplitude).

    A loud mode's integrand is nearly Gaussian in t. Any other falls as 1 / t^2 at last, and is periodic in u
    if t = sc(u), Jacobi's function. Its even steps are even in ln t, over as wide a range as is wanted.

    So a loud mode takes the positive half of a Gauss-Hermite rule, and any other the midpoint rule, which converges
    geometrically on a smooth periodic function. As u runs over the quarter period K(m), t runs from 0 to infinity,
    with dt / du = dn / cn^2. Near m = 1, K = ln(16 / (1 - m)) / 2, so `complement` = 1 - m makes K about count steps.
    """
    rules = np.zeros((len(_STEPS), _MOST_NODES + 1, 2, _MOST_NODES))
    nodes, weights = special.roots_hermitenorm(2 * _LOUD_NODES)
    rules[:, _LOUD_NODES, :, :_LOUD_NODES] = nodes[nodes > 0], (weights * np.exp(nodes**2 / 2))[nodes > 0]
    for own, spacing in zip(rules, _STEPS, strict=True):
        for count in range(_FEWEST_NODES, _MOST_NODES + 1):
            complement = 16 * math.exp(-2 * count * spacing)
            step = special.ellipkm1(complement) / count
            sn, cn, dn, _ = special.ellipj((np.arange(count) + 0.5) * step, 1 - complement)
            own[count, :, :count] = _SHIFT * sn / cn, _SHIFT * step * dn / cn**2
    return rules


RULES = _rules()


@scalar
def _plan(scaled: Array, moments: Array, grade: int, counts: Array, units: Array) -> float:
    """Fill in each mode's number of nodes and unit of t. Returns the nodes in all, or infinity if no rule serves."""
    total = 1.0
    for k in range(len(counts)):
        xx, _, yy, x, y = mode_moments(moments, k)
        variance, square = xx + yy, xx + yy + x * x + y * y
        if not math.sqrt(x * x + y * y) + _REACH * math.sqrt(variance) < 1:
            return np.inf
        # t runs up to the inverse of the amplitude's error with the others held.
        span = 0.5 * math.log(square * (scaled[2 * k, 2 * k] + scaled[2 * k + 1, 2 * k + 1]))
        nodes = max(math.ceil(span / _STEPS[grade]) + (grade == 0), _FEWEST_NODES)
        counts[k] = _LOUD_NODES if variance < _LOUD * square else nodes
        if span > _STEPS[0] * (_MOST_NODES - 1) and counts[k] > _LOUD_NODES:
            return np.inf
        units[k] = 1 / math.sqrt(square)
        total *= counts[k]
    return total


@helper
def _at(row: int, column: int, lanes: int) -> np.uint64:
    """Where a grid keeps one element of a lower triangle, for each of `lanes` nodes. Their weights come first.

    It is unsigned, so that loops need not look for negative indices, and are vectorised.
    """
    return np.uint64((1 + row * (row + 1) // 2 + column) * lanes)


@helper
def _eliminate(
    old: Array, new: Array, last: int, lanes: int, grade: int, count: int, unit: float, pivots: Array
) -> None:
    """Integrate out rows `last` - 1 and `last` at each of `count` values of t, which multiplies the lanes.

    With P their 2 x 2 block plus t^2, the weight gains det(P)^(-1 / 2), and the other rows become the Schur
    complement: element (i, j) loses c_i.P^-1.c_j, where c_i is what couples row i to the two.
    """
    xx, xy, yy = _at(last - 1, last - 1, lanes), _at(last, last - 1, lanes), _at(last, last, lanes)
    for node in range(count):
        ridge, weight = (unit * RULES[grade, count, 0, node]) ** 2, unit * RULES[grade, count, 1, node]
        first = np.uint64(node * lanes)
        for i in range(np.uint64(lanes)):
            pivots[i] = 1 / ((old[xx + i] + ridge) * (old[yy + i] + ridge) - old[xy + i] * old[xy + i])
            new[first + i] = old[i] * weight * math.sqrt(pivots[i])
        for row in range(last - 1):
            x, y = _at(last - 1, row, lanes), _at(last, row, lanes)
            for column in range(row + 1):
                u, v = _at(last - 1, column, lanes), _at(last, column, lanes)
                before, after = _at(row, column, lanes), _at(row, column, lanes * count) + first
                for i in range(np.uint64(lanes)):
                    along_x = (old[yy + i] + ridge) * old[u + i] - old[xy + i] * old[v + i]
                    along_y = (old[xx + i] + ridge) * old[v + i] - old[xy + i] * old[u + i]
                    new[after + i] = old[before + i] - (old[x + i] * along_x + old[y + i] * along_y) * pivots[i]


@helper
def integrate(
    scaled: Array, priors: Array, grade: int, factor: Array, moments: Array, counts: Array, units: Array, grids: Array
) -> float:
    """ln of the integral, or NaN if this method does not serve or needs more room.

    `grade` chooses from `_STEPS`. What follows it is scratch space. `grids` is (3, ROOM times the most nodes to use).
    Its last row is left with each node's part of the integral.
    """
    size = scaled.shape[1]
    for k in range(size // 2):
        if priors[k, LOWER] != 0 or priors[k, EXPONENT] != 0:
            return np.nan
    for i in range(size + 1):
        for j in range(size):
            factor[i, j] = scaled[i, j]
    if not factorise(factor):
        return np.nan
    invert(factor, moments)
    if ROOM * _plan(scaled, moments, grade, counts, units) > grids.shape[1]:
        return np.nan
    # The triangle is M bordered by s, with s first. Its corner ends as -s.(M + t^2)^-1.s.
    old, new, lanes = grids[0], grids[1], variable(1)
    old[0], old[1] = 1.0, 0.0
    for i in range(size):
        for j in range(-1, i + 1):
            old[_at(i + 1, j + 1, lanes)] = scaled[size, i] if j < 0 else scaled[i, j]
    for k in range(size // 2 - 1, -1, -1):
        _eliminate(old, new, 2 * k + 2, lanes, grade, counts[k], units[k], grids[2])
        old, new, lanes = new, old, lanes * counts[k]
    base, corner, terms, total = peak(factor), _at(variable(0), variable(0), lanes), grids[2], 0.0
    for i in range(np.uint64(lanes)):
        terms[i] = old[i] * exp(-0.5 * old[corner + i] - base)
        total += terms[i]
    return base + math.log(total) + size / 4 * math.log(2 / np.pi)
