"""From a binary to the damped sinusoids of the post-merger template. models/envelopes.py has the formula."""

import cmath
import math

import numpy as np

from ..arrays import Array
from ..settings import SOLAR_MASS_SECONDS
from .jit import compiled
from .vector_math import times

_BEYOND_EXTREMAL = 1.15  # the modes change fastest as chi_1 nears 1, and sqrt(1.15 - chi_1) spreads that out
_ROUNDING = 1e-12


@compiled
def binary_polynomials(binaries: Array, degrees: Array, smallest_ratio: float, largest_spin: float) -> Array:
    """(binaries, polynomials): products of Chebyshev polynomials of three `degrees`, or NaN outside their range.

    The rows of `binaries` begin with mass_ratio, chi_1 and chi_2.
    """
    found, each = np.empty((len(binaries), len(degrees))), np.ones((3, degrees.max() + 1))
    lowest = math.sqrt(smallest_ratio)
    near, far = math.sqrt(_BEYOND_EXTREMAL - largest_spin), math.sqrt(_BEYOND_EXTREMAL + largest_spin)
    for point in range(len(binaries)):
        each[0, 1] = 2 * (math.sqrt(binaries[point, 0]) - lowest) / (1 - lowest) - 1
        each[1, 1] = 2 * (math.sqrt(_BEYOND_EXTREMAL - binaries[point, 1]) - near) / (far - near) - 1
        each[2, 1] = binaries[point, 2] / largest_spin
        for axis in range(3):
            if not abs(each[axis, 1]) <= 1 + _ROUNDING:
                each[axis, 1] = np.nan
            for n in range(2, each.shape[1]):
                each[axis, n] = 2 * each[axis, 1] * each[axis, n - 1] - each[axis, n - 2]
        for n in range(len(degrees)):
            i, j, k = np.uint64(degrees[n, 0]), np.uint64(degrees[n, 1]), np.uint64(degrees[n, 2])
            found[point, n] = each[0, i] * each[1, j] * each[2, k]
    return found


@compiled
def mode_sinusoids(
    binaries: Array, fitted: Array, omega: Array, polarizations: Array, kinds: Array, spacings: Array, start: float
) -> tuple[Array, Array, Array]:
    """Spread each mode's fundamental into its sinusoids.

    Parameters
    ----------
    binaries : (points, 5): mass_ratio, chi_1, chi_2, total_mass and peak_shift.
    fitted : (points, columns): the `SCALARS` of models/envelopes.py, and then each weight's real and imaginary part.
    omega, polarizations : of the fundamentals, from `kerr_modes`.
    kinds : (modes, 2): whether the mode is the 21, and whether its phase at the peak is free.
    spacings : (modes,) between the complex frequencies, in 1 / M.
    start : seconds after the peak.

    Returns
    -------
    omega (points, modes x sinusoids) and polarizations (points, modes x sinusoids, 2), in units of M / distance at the
    start; and (points, modes), each mode's amplitude there in those units.
    """
    points, modes = omega.shape
    count = (fitted.shape[1] - 4) // (2 * modes)
    rungs, seen = np.empty((points, modes * count), np.complex128), np.empty((points, modes * count, 2), np.complex128)
    sizes = np.empty((points, modes))
    for point in range(points):
        ratio, unit = binaries[point, 0], 1 / (binaries[point, 3] * SOLAR_MASS_SECONDS)
        weights, elapsed = fitted[point, 4:], start - binaries[point, 4] / unit
        for mode in range(modes):
            factor, first = complex(ratio / (1 + ratio) ** 2), mode * count
            if kinds[mode, 1]:
                peak = 0j
                for k in range(first, first + count):
                    peak += complex(weights[2 * k], weights[2 * k + 1])
                factor *= cmath.exp(-1j * cmath.phase(peak))
            elif kinds[mode, 0]:
                factor *= cmath.exp(1j * math.atan(fitted[point, 3] / fitted[point, 2]))
            spacing, further, total = spacings[mode] * unit, 1 + 0j, 0j
            if elapsed:
                factor *= cmath.exp(1j * omega[point, mode] * elapsed)
                further = cmath.exp(1j * spacing * elapsed)
            for k in range(first, first + count):
                weight = times(factor, complex(weights[2 * k], weights[2 * k + 1]))
                rungs[point, k] = omega[point, mode] + times(complex(k - first), spacing)
                seen[point, k, 0] = times(weight, polarizations[point, mode, 0])
                seen[point, k, 1] = times(weight, polarizations[point, mode, 1])
                total += weight
                factor = times(factor, further)
            sizes[point, mode] = math.sqrt(total.real**2 + total.imag**2)
    return rungs, seen, sizes
