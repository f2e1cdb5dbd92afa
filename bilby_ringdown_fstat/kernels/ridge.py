"""A Gaussian stand-in for the amplitude prior, which steers the integration points.

Mode k gets the factor exp(-ridge[k] |B_k|^2 / 2). The integral divides it out again, so any ridge
gives the right answer; a good one gives it with few points. Amplitudes are in units of their maximum.
The ridge is set so that the mean of |B_k|^2 lies between the prior's bounds (it is then the Lagrange
multiplier of that bound), and otherwise so that it has the slope of the prior's 1 / |B_k|.
No constant here can change the integral's limit: they trade time spent on the ridge against points spent later.
"""

import math

from ..arrays import Array
from .jit import helper, scalar
from .quadratic_form import factorise

LOWER, EXPONENT = 0, 1  # columns of `priors`: minimum / maximum, and the power of the amplitude
_SWEEPS = 24  # the most passes over the modes. An unsettled ridge is still a valid one.
_FIRST_RIDGE = 2.0  # without data, it gives |B|^2 a mean of 1
_LARGEST_DROP = 0.7  # of a mode's precision in one step. At 1 the Gaussian could cease to be normalisable.
_SETTLED = 0.02  # step^2 rate, at which the step changes ln density by 0.1, as a standard deviation


@scalar
def factorise_with_ridge(scaled: Array, ridge: Array, order: Array, factor: Array) -> None:
    """Factorise M + ridge with the modes in `order`, raising the ridge if that is not definite.

    The rise starts near the rounding error of M, and doubles with each attempt.
    """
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
            ridge[k] += (abs(ridge[k]) * 1e-2 + trace * 1e-13 + 1e-9) * (1 << attempt)


@scalar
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
    """A Newton step for one mode's ridge, or 0 if it would hardly change the Gaussian.

    For a covariance C and a mean m, square = <|B|^2> = tr C + m.m. The ridge multiplies the density by
    exp(-ridge |B|^2 / 2), so rate = -d square / d ridge = var(|B|^2) / 2 = tr C^2 + 2 m.C.m.

    In the plane the prior is |B|^(exponent - 1). The ridge has its logarithmic slope where
    ridge = (1 - exponent) / square. Newton's step for that has the denominator 1 - slope rate / square^2, which can
    reach 0, because rate <= square^2. So `slope` is held to [0, 1] and the second term is halved.

    1 / square is nearly linear in the ridge, so the step that takes it to 1 / bound^2 is
    (square / bound^2 - 1) square / rate. Those for the two bounds limit the step.
    """
    xx, xy, yy, x, y = mode_moments(moments, k)
    square = xx + yy + x * x + y * y
    rate = xx * xx + 2 * xy * xy + yy * yy + 2 * (xx * x * x + 2 * xy * x * y + yy * y * y)
    slope = min(max(1 - exponent, 0.0), 1.0)
    step = (slope / square - ridge) / (1 - 0.5 * slope * rate / square**2)
    if lower > 0:
        step = min(step, (square / lower**2 - 1) * square / rate)
    step = max(max(step, (square - 1) * square / rate), -_LARGEST_DROP / (xx + yy))
    return step if step * step * rate > _SETTLED else 0.0


@scalar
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
        ridge[k], order[k] = _FIRST_RIDGE, k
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
