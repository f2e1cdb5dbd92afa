"""The order in which modes are given their amplitudes.

A prior that is large near B = 0 puts a narrow peak into the amplitudes of the other modes: where they
explain the data without it. Placing that mode first finds the peak, so the least significant mode goes
first. If several weak modes have falling priors they are rivals for that place. The integral is then
split, by weights that sum to one, into a part for each order: where the earlier modes are nearer zero.
Every order gives the same integral in the limit, so these choices only set how many points it needs.
"""

import math

from ..arrays import Array
from .jit import helper, scalar
from .polar_map import ANGULAR, LANES, ROWS, WEIGHT, mass_at_origin
from .ridge import EXPONENT, LOWER, mode_moments
from .vector_math import exp, log

# A mode is no rival if B = 0 holds under e^-9, or 1e-4, of its integral: the likelihood there times the prior's mass.
_NEGLIGIBLE_LOG = 9.0
_RIVAL_OFFSET = 1e6  # taken from a rival's key, so that it sorts past every other mode


@scalar
def rank(moments: Array, priors: Array, ranking: Array, keys: Array, sloped: bool | None) -> tuple[int, int]:
    """Fill `ranking`, whose last mode is placed first. Returns how many rivals end it, and their orders.

    A mode's key is m.C^-1.m for its mean and covariance, so its likelihood at B = 0 is exp(-key / 2) of its peak.
    """
    rivals, permutations = 0, 1
    for k in range(len(ranking)):
        xx, xy, yy, x, y = mode_moments(moments, k)
        keys[k] = (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
        if sloped is not None and priors[k, EXPONENT] < 0:
            excess = mass_at_origin(priors[k, LOWER], priors[k, EXPONENT], math.sqrt(xx + yy))
            if 0.5 * keys[k] < math.log1p(excess) + _NEGLIGIBLE_LOG:
                keys[k] -= _RIVAL_OFFSET
                rivals += 1
                permutations *= rivals
        place = k
        while place > 0 and keys[ranking[place - 1]] < keys[k]:
            ranking[place] = ranking[place - 1]
            place -= 1
        ranking[place] = k
    return rivals, permutations


@scalar
def permute(order: Array, rivals: int, index: int) -> None:
    """Put the rivals of a ranking in their permutation number `index`."""
    for left in range(rivals, 1, -1):
        here = len(order) - left
        other = here + index % left
        order[here], order[other] = order[other], order[here]
        index //= left


@helper
def keep_own_share(lanes: Array, order: Array, rivals: int, moments: Array, priors: Array) -> None:
    """Multiply the weights by the chance of this order, if rivals are picked in turn by their prior density.

    With d = (|B| / its error)^(exponent - 1), the chance is the product over rivals of d / (the sum of d over that
    rival and those placed after it). That is drawing without replacement, so at any B the orders' chances sum to 1.
    """
    densities = lanes[ANGULAR]  # a row that is free by now
    for i in range(LANES):
        densities[i] = 0.0
    for place in range(len(order) - rivals, len(order)):
        xx, _, yy, _, _ = mode_moments(moments, order[place])
        power = 0.5 * (priors[order[place], EXPONENT] - 1)
        for i in range(LANES):
            square = lanes[ROWS + 2 * place, i] ** 2 + lanes[ROWS + 2 * place + 1, i] ** 2
            density = exp(min(power * log(square / (xx + yy)), 600.0))
            densities[i] += density
            lanes[WEIGHT, i] *= density / densities[i]
