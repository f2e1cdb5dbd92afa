"""The Kerr spectrum: M omega of each mode as a spline in sqrt(1 - spin), from pykerr's tables."""

from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from ..arrays import Array
from ..modes import Mode

_INTERVALS = 1024
_MAX_SPIN = 0.9997
_TABLE_ENDS = {Mode(4, 1, 7): 0.98}  # pykerr's table jumps to another overtone at 0.99
_SLOW_SPIN = 0.01


def max_spin(mode: Mode) -> float:
    """The largest spin for which the mode's frequency is tabulated."""
    return _TABLE_ENDS.get(mode, _MAX_SPIN)


def _tabulated(mode: Mode, spins: Array) -> Array:
    import pykerr

    # Scalar calls, because pykerr's array calls fail on NumPy 2.
    unit = pykerr.qnm.MTSUN
    real = [2 * np.pi * unit * pykerr.qnmfreq(1.0, spin, *mode) for spin in spins.tolist()]
    imaginary = [unit / pykerr.qnmtau(1.0, spin, *mode) for spin in spins.tolist()]
    return np.array(real) + 1j * np.array(imaginary)


@cache
def spectrum_spline(mode: Mode) -> Array:
    """(intervals, 4) cubics for M (2 pi f + i / tau), highest power first, on equal steps of sqrt(1 - spin)."""
    nodes = np.arange(_INTERVALS + 1.0)
    spins = 1 - (nodes / _INTERVALS) ** 2
    known = spins <= max_spin(mode)
    omega = _tabulated(mode, spins[known])
    if mode.order == 0:
        # pykerr's m = 0 frequencies change sign at zero spin, and its spline rings there. They are even in spin.
        anchors = _SLOW_SPIN * np.array([1.0, 3.0, 5.0])
        slow = spins[known] < _SLOW_SPIN
        omega[slow] = np.polyval(np.polyfit(anchors**2, _tabulated(mode, anchors), 2), spins[known][slow] ** 2)
    spline = CubicSpline(nodes[known], omega)
    cubics = np.stack([spline(nodes[:-1], order) / [1, 1, 2, 6][order] for order in (3, 2, 1, 0)], axis=1)
    cubics[~known[1:]] = np.nan
    return cubics


def dimensionless_frequency(mode: Mode, spins: Array) -> Array:
    """2 pi f M to about 1e-3, for checks that should not wait for the compiled kernel."""
    node = np.minimum(np.sqrt(1 - spins) * _INTERVALS + 1, _INTERVALS - 1).astype(int)
    return spectrum_spline(mode)[node, 3].real
