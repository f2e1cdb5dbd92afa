"""Kerr parameters to complex frequencies and polarisations."""

import math

import numpy as np

from ..arrays import Array
from ..settings import SOLAR_MASS_SECONDS
from .jit import compiled_scalar, helper, whole
from .vector_math import times, turned

_FASTEST_DECAY = 1e-12  # floor on a damping time and on 1 + delta_damping_time, whose priors may reach 0


@helper
def _half_angle_polynomials(coefficients: Array, cosine: float, sine: float) -> tuple[complex, complex]:
    """For Y+ and Yx, sum_j coefficients[j] cosine^j sine^(degree - j), which stays accurate face-on."""
    plus_re = plus_im = cross_re = cross_im = 0.0
    power = 1.0
    for j in range(coefficients.shape[1]):
        plus_re = plus_re * sine + coefficients[0, j].real * power
        plus_im = plus_im * sine + coefficients[0, j].imag * power
        cross_re = cross_re * sine + coefficients[1, j].real * power
        cross_im = cross_im * sine + coefficients[1, j].imag * power
        power *= cosine
    return complex(plus_re, plus_im), complex(cross_re, cross_im)


@helper
def _locate(position: float, intervals: int) -> tuple[int, float]:
    interval = min(whole(position * intervals), intervals - 1)
    return interval, position * intervals - interval


@compiled_scalar
def kerr_modes(values: Array, splines: Array, harmonics: Array) -> tuple[Array, Array]:
    """Each term's omega = 2 pi f + i / tau, and its polarisations Y+ and -i Yx, turned by psi.

    Parameters
    ----------
    values : (points, columns). The columns start with final_mass, final_spin, theta_jn, psi, and then for each
        term in turn delta_frequency and delta_damping_time, or for a sinusoid its frequency and damping time.
    splines : (terms, 2, intervals, 4), from models/spectrum.py, for spins above and below 0. A sinusoid's are zero.
    harmonics : (terms, spins, 2, coefficients), from models/harmonics.py.

    Returns
    -------
    omega : (points, terms), NaN where the mass or spin is not that of a black hole.
    polarizations : (points, terms, 2)
    """
    points, (terms, _, intervals, _) = len(values), splines.shape
    nodes = harmonics.shape[1] // 2  # on each side of zero spin
    omega = np.empty((points, terms), np.complex128)
    polarizations = np.empty((points, terms, 2), np.complex128)
    for point in range(points):
        mass, spin = values[point, 0], values[point, 1]
        if not (mass > 0 and -1 < spin < 1):
            mass, spin = np.nan, 0.0
        side, position, unit = whole(spin < 0), math.sqrt(1 - abs(spin)), 1 / (mass * SOLAR_MASS_SECONDS)
        interval, x = _locate(position, intervals)
        node, share = _locate(position, max(nodes - 1, 1))
        node += side * nodes
        half, twice = turned(1.0, 0.5 * values[point, 2]), turned(1.0, 2 * values[point, 3])
        cosine, sine, cos_psi, sin_psi = half.real, half.imag, twice.real, twice.imag
        for k in range(terms):
            first, second = values[point, 4 + 2 * k], values[point, 5 + 2 * k]
            if splines[k, side, interval, 3] == 0:
                omega[point, k] = complex(2 * np.pi * first, 1 / max(second, _FASTEST_DECAY) if second >= 0 else np.nan)
            else:
                kerr = 0j
                for order in range(4):
                    kerr = times(kerr, complex(x)) + splines[k, side, interval, order]
                omega[point, k] = complex(
                    kerr.real * unit * (1 + first), kerr.imag * unit / max(1 + second, _FASTEST_DECAY)
                )
            plus, cross = _half_angle_polynomials(harmonics[k, node], cosine, sine)
            if nodes:
                next_plus, next_cross = _half_angle_polynomials(harmonics[k, node + 1], cosine, sine)
                plus, cross = (
                    plus + times(complex(share), next_plus - plus),
                    cross + times(complex(share), next_cross - cross),
                )
            polarizations[point, k, 0] = complex(
                plus.real * cos_psi - cross.imag * sin_psi, plus.imag * cos_psi + cross.real * sin_psi
            )
            polarizations[point, k, 1] = complex(
                plus.real * sin_psi + cross.imag * cos_psi, plus.imag * sin_psi - cross.real * cos_psi
            )
    return omega, polarizations
