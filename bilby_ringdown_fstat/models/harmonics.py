"""Spin-weight -2 spherical harmonics at zero azimuth, as polynomials in the half angle.

Y_lm = sqrt((2l + 1) / 4 pi) d^l_{m,2}(theta),      Y+, Yx = Y_lm +/- (-1)^l Y_l-m
"""

from math import comb, factorial, pi, sqrt

import numpy as np

from ..arrays import Array
from ..modes import Mode


def _harmonic(degree: int, order: int) -> Array:
    """Coefficients of cos^j sin^(2l - j) of theta / 2, by Wigner's sum."""
    ratio = factorial(degree + order) * factorial(degree - order) / (factorial(degree + 2) * factorial(degree - 2))
    coefficients = np.zeros(2 * degree + 1)
    for k in range(max(0, order - 2), min(degree + order, degree - 2) + 1):
        term = comb(degree - 2, k) * comb(degree + 2, degree + order - k)
        coefficients[2 * degree + order - 2 - 2 * k] = (-1) ** k * term
    return coefficients * sqrt((2 * degree + 1) / (4 * pi) * ratio)


def harmonic_table(modes: tuple[Mode, ...], split: bool) -> Array:
    """(terms, 2, coefficients) for Y+ and Yx, raised to one degree by factors of cos^2 + sin^2.

    If `split`, each mode gives two circularly polarised terms, +m and -m, which add up to it.
    """
    highest = max(mode.degree for mode in modes)
    table = []
    for degree, order, _ in modes:
        own, mirror = _harmonic(degree, order), (-1) ** degree * _harmonic(degree, -order)
        for _ in range(highest - degree):
            own, mirror = np.convolve(own, [1, 0, 1]), np.convolve(mirror, [1, 0, 1])
        table += [[own, own], [mirror, -mirror]] if split else [[own + mirror, own - mirror]]
    return np.array(table)
