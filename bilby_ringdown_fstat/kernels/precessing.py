"""From the surrogate's quantities to the three damped sinusoids of the template."""

import numpy as np

from ..arrays import Array
from ..settings import SOLAR_MASS_SECONDS
from .jit import compiled_scalar
from .vector_math import exp, times, turned

# Columns of `values`, after the six that describe the binary's shape.
TOTAL_MASS, DISTANCE, INCLINATION, PSI, PHASES = range(6, 11)
_MEGAPARSEC_SECONDS = 1.0292712505433899e14
_FITTED_AT = 20.0  # M after t_EMOP


@compiled_scalar
def remnants(values: Array, quantities: Array, tilted: bool, components: int) -> Array:
    """The columns of `kerr_modes`. If `tilted`, the inclination is iota, measured from the orbit's axis.

    The Wigner rotation of arXiv:2512.05193, Eq. 15, is sum_mu d_{m mu}(tilt) Y_{l mu}(iota) = Y_{lm}(iota - tilt).
    A negative angle only flips the sign of the odd-m modes. Their phases absorb that, which spares them a second peak.
    """
    result = np.zeros((len(values), 4 + 2 * components))
    for i in range(len(values)):
        result[i, 0], result[i, 1] = values[i, TOTAL_MASS] * quantities[i, 0], quantities[i, 1]
        result[i, 2] = abs(values[i, INCLINATION] - (quantities[i, 2] if tilted else 0.0))
        result[i, 3] = values[i, PSI]
    return result


@compiled_scalar
def excite(
    values: Array, quantities: Array, omega: Array, polarizations: Array, columns: Array, start: float
) -> tuple[Array, Array, Array]:
    """Carry the amplitudes to `start` seconds after the peak, and add each mode's +m and -m parts.

    `omega` and `polarizations` are from `kerr_modes`, with +m and -m in turn. `columns` are those of `quantities`.
    Returns omega (points, modes), polarizations (points, modes, 2), and strain amplitudes (points, components).
    """
    points, components = omega.shape
    frequencies, amplitudes = np.empty((points, components // 2), np.complex128), np.empty((points, components))
    total = np.zeros((points, components // 2, 2), np.complex128)
    for i in range(points):
        mass = values[i, TOTAL_MASS] * SOLAR_MASS_SECONDS
        unit = mass / (values[i, DISTANCE] * _MEGAPARSEC_SECONDS) if values[i, DISTANCE] > 0 else np.nan
        elapsed = start - (_FITTED_AT + quantities[i, 3]) * mass
        for k in range(components // 2):
            frequencies[i, k] = omega[i, 2 * k]
            carried = unit * exp(-elapsed * omega[i, 2 * k].imag)
            for part in range(2 * k, 2 * k + 2):
                amplitudes[i, part] = carried * quantities[i, columns[part]]
                phasor = turned(amplitudes[i, part], values[i, PHASES + part])
                for axis in range(2):
                    total[i, k, axis] += times(phasor, polarizations[i, part, axis])
    return frequencies, total, amplitudes
