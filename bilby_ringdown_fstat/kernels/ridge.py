"""A Gaussian stand-in for the amplitude prior, which steers the integration points.

Mode k gets the factor exp(-ridge[k] |B_k|^2 / 2). The integral divides it out again, so any ridge
gives the right answer; a good one gives it with few points. Amplitudes are in units of their maximum.
The ridge is set so that the mean of |B_k|^2 lies between the prior's bounds (it is then the Lagrange
multiplier of that bound), and otherwise so that it has the slope of the prior's 1 / |B_k|.
"""

import math

from ..arrays import Array
from .jit import helper
from .quadratic_form import factorise

LOWER, EXPONENT = 0, 1  # columns of `priors`: minimum / maximum, and the power of the amplitude
_SWEEPS = 24


@helper
def factorise_with_ridge(scaled: Array, ridge: Array, order: Array, factor: Array) -> None:
    """Factorise M + ridge with the modes in `order`, raising the ridge if that is not definite."""
    size = scaled.shape[1]
    for attempt in range(40):
        for j in range(size):
            column = 2 * order[j >> 1] + (j & 1)
            for i in range(j, size):
                factor[i, j] = scaled[2 * order[i >> 1] + (i & 1), column]
            factor[j, j] += ridge[order[j >> 1]]
            factor[size, j] = scaled[size, column]
        if factorise(factor):
            return
        for k in range(size // 2):
            trace = scaled[2 * k, 2 * k] + scaled[2 * k + 1, 2 * k + 1]
            ridge[k] += (abs(ridge[k]) * 1e-2 + trace * 1e-13 + 1e-9) * 2.0**attempt


@helper
def invert(factor: Array, moments: Array) -> None:
    """The covariance (rows) and mean (last row) of the factorised Gaussian."""
    size = factor.shape[1]
    for i in range(size - 1, -1, -1):
        for j in range(size, i - 1, -1):
            total = factor[size, i] if j == size else (factor[i, i] if j == i else 0.0)
            for k in range(i + 1, size):
                total -= factor[k, i] * moments[j, k]
            moments[j, i] = total * factor[i, i]
            if j < size:
                moments[i, j] = moments[j, i]


@helper
def mode_moments(moments: Array, k: int) -> tuple[float, float, float, float, float]:
    """One mode's covariance xx, xy, yy and mean x, y."""
    i, last = 2 * k, moments.shape[1]
    return moments[i, i], moments[i + 1, i], moments[i + 1, i + 1], moments[last, i], moments[last, i + 1]


@helper
def _ridge_step(moments: Array, k: int, ridge: float, lower: float, exponent: float) -> float:
    """A Newton step for one mode's ridge, or 0 if it would hardly change the Gaussian."""
    xx, xy, yy, x, y = mode_moments(moments, k)
    square = xx + yy + x * x + y * y
    # -d square / d ridge. Then 1 / square is nearly linear in the ridge.
    rate = xx * xx + 2 * xy * xy + yy * yy + 2 * (xx * x * x + 2 * xy * x * y + yy * y * y)
    slope = min(max(1 - exponent, 0.0), 1.0)
    step = (slope / square - ridge) / (1 - 0.5 * slope * rate / square**2)
    if lower > 0:
        step = min(step, (square / lower**2 - 1) * square / rate)
    step = max(step, (square - 1) * square / rate, -0.7 / (xx + yy))
    return step if step * step * rate > 0.02 else 0.0


@helper
def _add_ridge(moments: Array, k: int, step: float, work: Array) -> None:
    """Update the covariance and mean by the Sherman-Morrison formula, one quadrature at a time."""
    size = moments.shape[1]
    for column in range(2 * k, 2 * k + 2):
        gain = step / (1 + step * moments[column, column])
        for i in range(size + 1):
            work[i, 0] = moments[i, column]
        for i in range(size + 1):
            for j in range(size):
                moments[i, j] -= gain * work[i, 0] * work[j, 0]


@helper
def fit_ridge(scaled: Array, priors: Array, ridge: Array, moments: Array, order: Array, work: Array) -> None:
    """Fill `ridge`, and `moments` with the covariance (rows) and mean (last row) of the Gaussian that it gives.

    `order` and `work`, shaped like `scaled`, are scratch space.
    """
    for k in range(len(ridge)):
        ridge[k], order[k] = 2.0, k
    factorise_with_ridge(scaled, ridge, order, work)
    invert(work, moments)
    for _ in range(_SWEEPS):
        settled = True
        for k in range(len(ridge)):
            step = _ridge_step(moments, k, ridge[k], priors[k, LOWER], priors[k, EXPONENT])
            if step != 0 and math.isfinite(step):
                settled = False
                ridge[k] += step
                _add_ridge(moments, k, step, work)
        if settled:
            break
