"""Kerr parameters to complex frequencies and detector responses."""

import math

import numpy as np

from ..arrays import Array
from ..settings import SOLAR_MASS_SECONDS
from .jit import compiled, helper

_FASTEST_DECAY = 1e-12  # floor on 1 + delta_damping_time, whose prior may reach -1


@helper
def _half_angle_polynomial(coefficients: Array, degree: int, cosine: float, sine: float) -> float:
    """sum_j coefficients[j] cosine^j sine^(degree - j), which stays accurate face-on."""
    total, power = 0.0, 1.0
    for j in range(degree + 1):
        total = total * sine + coefficients[j] * power
        power *= cosine
    return total


@compiled
def kerr_modes(values: Array, splines: Array, harmonics: Array, antenna: Array) -> tuple[Array, Array]:
    """Each mode's omega = 2 pi f + i / tau, and its response F+ Y+ - i Fx Yx in each detector.

    Parameters
    ----------
    values : (points, columns). The columns start with final_mass, final_spin, theta_jn, psi, and
        then delta_frequency and delta_damping_time for each mode in turn.
    splines : (modes, intervals, 4), from models/spectrum.py.
    harmonics : (modes, 2, coefficients), from models/harmonics.py.
    antenna : (detectors, 2), F+ and Fx at psi = 0.

    Returns
    -------
    omega : (points, modes), NaN where the mass or spin is not that of a black hole.
    response : (points, detectors, modes)
    """
    points, (modes, intervals, _) = len(values), splines.shape
    omega = np.empty((points, modes), np.complex128)
    response = np.empty((points, len(antenna), modes), np.complex128)
    degree = harmonics.shape[2] - 1
    for point in range(points):
        mass, spin = values[point, 0], values[point, 1]
        if not (mass > 0 and 0 <= spin < 1):
            mass, spin = np.nan, 0.0
        position = math.sqrt(1 - spin) * intervals
        interval = min(int(position), intervals - 1)
        x, unit = position - interval, 1 / (mass * SOLAR_MASS_SECONDS)
        cosine, sine = math.cos(0.5 * values[point, 2]), math.sin(0.5 * values[point, 2])
        cos_psi, sin_psi = math.cos(2 * values[point, 3]), math.sin(2 * values[point, 3])
        for k in range(modes):
            kerr = 0j
            for order in range(4):
                kerr = kerr * x + splines[k, interval, order]
            omega[point, k] = complex(
                kerr.real * unit * (1 + values[point, 4 + 2 * k]),
                kerr.imag * unit / max(1 + values[point, 5 + 2 * k], _FASTEST_DECAY),
            )
            plus = _half_angle_polynomial(harmonics[k, 0], degree, cosine, sine)
            cross = _half_angle_polynomial(harmonics[k, 1], degree, cosine, sine)
            for d in range(len(antenna)):
                response[point, d, k] = complex(
                    plus * (antenna[d, 0] * cos_psi + antenna[d, 1] * sin_psi),
                    cross * (antenna[d, 0] * sin_psi - antenna[d, 1] * cos_psi),
                )
    return omega, response
