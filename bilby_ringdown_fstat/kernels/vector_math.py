"""exp and log without calls into libm, so that loops over them are vectorised.

Both are good to 1e-12, relative for exp and absolute for log.
"""

import math

import numpy as np

from .jit import helper

_LN2 = math.log(2.0)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(10, -1, -1))
_ATANH_SERIES = tuple(2 / n for n in range(13, 0, -2))


@helper
def exp(x: float) -> float:
    """e^x, with x clipped to +-700."""
    x = min(max(x, -700.0), 700.0)
    power = np.floor(x * (1 / _LN2) + 0.5)
    rest = x - power * _LN2
    total = 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    return total * np.int64((np.int32(power) + 1023) << 52).view(np.float64)


@helper
def log(x: float) -> float:
    """ln x for positive, finite x. Zero gives about -709."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    total = 0.0
    for coefficient in _ATANH_SERIES:
        total = total * (ratio * ratio) + coefficient
    return total * ratio + np.int32(power) * _LN2
