"""The surrogate's view of a binary, and the physical quantities that come back from its fits.

With masses m1 >= m2 that sum to 1, a binary is described by delta = m1 - m2, the total spin
S = m1^2 chi1 + m2^2 chi2, and the difference D = m1 chi1 - m2 chi2. Only their z components, in-plane lengths
and in-plane product are used, so a rotation about the orbit's axis changes nothing. Whatever changes sign
when the black holes are swapped is multiplied by a factor that vanishes for equal masses.
"""

import math

import numpy as np

from ..arrays import Array
from .jit import compiled, compiled_scalar, helper
from .vector_math import exp, turned

# The fits, each offset + scale * (regression). The asymmetries, (A_+m - A_-m) / 2, have a variance only.
MASS, SPIN_Z, SPIN_PLANE, DELAY, MEAN_22, MEAN_21, MEAN_33, ASYMMETRY_22, ASYMMETRY_21, ASYMMETRY_33, FITS = range(11)
INPUTS, TRENDS, SPREADS = 7, 13, 5
_FASTEST_SPIN = 0.998
_DELAYS = (-3.0, 15.0)  # in M, the range of the simulations' delta_t_emop


@compiled
def describe_binaries(values: Array) -> tuple[Array, Array, Array, Array]:
    """From columns that start with mass_ratio, a_1, a_2, tilt_1, tilt_2, phi_12. With no tilt, `a` may be negative.

    Returns
    -------
    inputs : (points, INPUTS) of the Gaussian process.
    trends : (points, TRENDS), the terms of the linear fit beneath it.
    spreads : (points, SPREADS), the terms of the scatter's variance. All but the first vanish for aligned spins.
    frames : (points, 2, FITS), each fit's offset and scale, which carry its test-mass and aligned limits.
    """
    points = len(values)
    inputs, trends, spreads = np.empty((points, INPUTS)), np.empty((points, TRENDS)), np.empty((points, SPREADS))
    frames = np.zeros((points, 2, FITS))
    for i in range(points):
        ratio, a_1, a_2 = values[i, 0], values[i, 1], values[i, 2]
        m_1 = 1 / (1 + ratio) if 0 < ratio <= 1 and abs(a_1) <= 1 and abs(a_2) <= 1 else np.nan
        m_2 = 1 - m_1
        delta, eta = m_1 - m_2, m_1 * m_2
        first, second = turned(a_1, values[i, 3]), turned(a_2, values[i, 4])
        in_plane = turned(second.imag, values[i, 5])
        z_1, x_1, z_2, x_2, y_2 = first.real, first.imag, second.real, in_plane.real, in_plane.imag
        total_x, total_y, total_z = m_1**2 * x_1 + m_2**2 * x_2, m_2**2 * y_2, m_1**2 * z_1 + m_2**2 * z_2
        gap_x, gap_y, gap_z = m_1 * x_1 - m_2 * x_2, -m_2 * y_2, m_1 * z_1 - m_2 * z_2
        total, gap = math.sqrt(total_x**2 + total_y**2), math.sqrt(gap_x**2 + gap_y**2)
        spin, unequal = total_z / (m_1**2 + m_2**2), delta / math.sqrt(delta**2 + 0.02)
        product = unequal * (total_x * gap_x + total_y * gap_y)
        # The odd-m amplitudes are absolute values, with a kink where their leading terms cancel.
        odd_21 = math.sqrt((delta - 1.1 * gap_z) ** 2 + 6 * total**2)
        odd_33 = math.sqrt((delta - 0.1 * gap_z) ** 2 + 0.1 * gap**2)
        _put(inputs[i], (delta, spin, unequal * gap_z, gap_z**2, total, gap, product))
        _put(trends[i, :7], (1.0, delta, spin, delta * gap_z, total, gap, odd_21))
        _put(trends[i, 7:], (odd_33, delta**2, spin**2, spin**3, total**2, spin * eta))
        _put(spreads[i], (1.0, gap**2, total**2, (delta * gap) ** 2, (delta * total) ** 2))
        offset, scale = frames[i, 0], frames[i, 1]
        offset[MASS], offset[SPIN_Z], offset[SPIN_PLANE] = 1.0, total_z, total
        scale[:] = eta
        scale[SPIN_PLANE], scale[DELAY] = eta * math.sqrt(total**2 + 0.25 * gap**2), 1.0
    return inputs, trends, spreads, frames


@helper
def _put(row: Array, values: tuple[float, ...]) -> None:
    for index in range(len(values)):
        row[index] = values[index]


@compiled
def radial_basis(inputs: Array, trends: Array, centres: Array, lengths: Array) -> Array:
    """(points, TRENDS + centres): the trends, then exp(-|input - centre|^2 / 2) in units of `lengths`.

    `centres` is (INPUTS, centres), already in those units.
    """
    count = centres.shape[1]
    functions = np.zeros((len(inputs), TRENDS + count))
    for i in range(len(inputs)):
        row = functions[i, TRENDS:]
        for j in range(TRENDS):
            functions[i, j] = trends[i, j]
        for axis in range(INPUTS):
            position = inputs[i, axis] / lengths[axis]
            for c in range(count):
                row[c] -= 0.5 * (position - centres[axis, c]) ** 2
        for c in range(count):
            row[c] = exp(row[c])
    return functions


@compiled_scalar
def physical_quantities(fits: Array) -> Array:
    """(points, FITS) values of the fits, made physical.

    The columns become final mass, final spin, its tilt, delta_t_emop, and the +m and -m amplitudes of 22, 21 and 33.
    """
    result = np.empty_like(fits)
    for i in range(len(fits)):
        along, across = fits[i, SPIN_Z], abs(fits[i, SPIN_PLANE])
        result[i, 0] = np.minimum(np.maximum(fits[i, MASS], 0.8), 1.0)
        result[i, 1] = np.minimum(math.hypot(along, across), _FASTEST_SPIN)
        result[i, 2] = math.atan2(across, along)
        result[i, 3] = np.minimum(np.maximum(fits[i, DELAY], _DELAYS[0]), _DELAYS[1])
        for k in range(3):
            result[i, 4 + 2 * k] = abs(fits[i, MEAN_22 + k] + fits[i, ASYMMETRY_22 + k])
            result[i, 5 + 2 * k] = abs(fits[i, MEAN_22 + k] - fits[i, ASYMMETRY_22 + k])
    return result
