"""Elementary functions without calls into libm, so that loops over them are vectorised.

All are good to 1e-12, relative for exp and absolute for the others. Their series are written out, so that they
need no loop of their own.
"""

import math

import numpy as np

from .jit import helper

_LN2 = math.log(2.0)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@helper
def exp(x: float) -> float:
    """e^x, with x clipped to +-700."""
    x = min(max(x, -700.0), 700.0)
    power = np.floor(x * (1 / _LN2) + 0.5)
    r = x - power * _LN2
    total = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800))))
    total = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * total)))))
    return total * np.int64((np.int32(power) + 1023) << 52).view(np.float64)


@helper
def log(x: float) -> float:
    """ln x for positive, finite x. Zero gives about -709."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    r = ratio * ratio
    total = 2 + r * (2 / 3 + r * (2 / 5 + r * (2 / 7 + r * (2 / 9 + r * (2 / 11 + r * (2 / 13))))))
    return total * ratio + np.int32(power) * _LN2


@helper
def times(a: complex, b: complex) -> complex:
    """a b. numba's own product recovers infinities as Python does, which takes much code at every use."""
    return complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


@helper
def turned(size: float, angle: float) -> complex:
    """size e^(i angle). It takes a quarter of the angle, and doubles that twice."""
    x = 0.25 * angle - 0.5 * np.pi * np.floor(angle * (0.5 / np.pi) + 0.5)
    r = -x * x
    cosine = 1 / 40320 + r * (1 / 3628800 + r * (1 / 479001600 + r * (1 / 87178291200)))
    cosine = 1 + r * (1 / 2 + r * (1 / 24 + r * (1 / 720 + r * cosine)))
    sine = 1 / 362880 + r * (1 / 39916800 + r * (1 / 6227020800))
    sine = x * (1 + r * (1 / 6 + r * (1 / 120 + r * (1 / 5040 + r * sine))))
    cosine, sine = 1 - 2 * sine * sine, 2 * sine * cosine
    return complex(size * (1 - 2 * sine * sine), size * 2 * sine * cosine)
