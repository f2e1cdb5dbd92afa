"""Inner products of damped sinusoids in O(N), with no template built.

A mode is z^n with z = exp(i omega dt). For a Toeplitz covariance C, the Gohberg-Semencul formula gives

    sum_ij (C^-1)_ij z^i w^j = (P(z) P(w) - Q(z) Q(w)) / (1 - z w),

where C x = e_0, P(z) = sum_n x[n] z^n / sqrt(x[0]) and Q(z) = z^N P(1 / z). The projection on the data is
D(z) = sum_n (C^-1 d)_n z^n.

At a high sampling rate z is near 1, and those sums are long. The map y = (z - a) / (1 - a z) takes the unit disc onto
itself and spreads out the neighbourhood of 1. As a series in y, each polynomial needs some 200 terms whatever the rate.
(This is the expansion in Laguerre functions.) For each mode the kernel takes whichever series is shorter.
"""

import math

import numpy as np

from ..arrays import Array
from . import BLOCK, LARGEST_GROWTH, WARPED_LOG
from .jit import allocator, compiled, helper, scalar, variable, whole
from .vector_math import exp, times, turned

_NEGLIGIBLE_LOG = 46.0  # powers below e^-46 = 1e-20 are dropped, long before they become denormal


@allocator
def room_for_powers(count: int) -> tuple[Array, Array]:
    """Two rows that begin on a cache line. Vectors that straddle two lines take twice as long to load."""
    room = np.empty(2 * count + 8)
    first = -np.int64(room.ctypes.data) // 8 % 8
    return room[first : first + count], room[first + count :]


@helper
def _fill_powers(z: complex, blocks: int, real: Array, imaginary: Array) -> None:
    """z^n for the first `blocks` blocks of samples. Each pass doubles their number."""
    real[0], imaginary[0], filled, wanted = 1.0, 0.0, variable(1), blocks * BLOCK
    while filled < wanted:
        for n in range(np.uint64(min(filled, wanted - filled))):
            index = np.uint64(filled) + n
            real[index], imaginary[index] = (
                z.real * real[n] - z.imag * imaginary[n],
                z.real * imaginary[n] + z.imag * real[n],
            )
        z, filled = times(z, z), 2 * filled


@helper
def _evaluate(rows: Array, first: int, real: Array, imaginary: Array, blocks: int) -> tuple[complex, complex, complex]:
    """The three polynomials of one detector, from the coefficient `first` on."""
    p_re = p_im = q_re = q_im = d_re = d_im = 0.0
    for n in range(np.uint64(blocks * BLOCK)):  # unsigned, so that the loop need not look for negative indices
        index = np.uint64(first) + n
        p_re += rows[0, index] * real[n]
        p_im += rows[0, index] * imaginary[n]
        q_re += rows[1, index] * real[n]
        q_im += rows[1, index] * imaginary[n]
        d_re += rows[2, index] * real[n]
        d_im += rows[2, index] * imaginary[n]
    return complex(p_re, p_im), complex(q_re, q_im), complex(d_re, d_im)


@helper
def _divide(numerator: complex, denominator: complex) -> complex:
    scale = 1 / (denominator.real**2 + denominator.imag**2)
    return times(numerator, complex(scale * denominator.real, -scale * denominator.imag))


@helper
def response(view: Array, polarization: Array) -> complex:
    """F+ h+ + Fx hx."""
    plus, cross = polarization[0], polarization[1]
    return complex(view[0] * plus.real + view[1] * cross.real, view[0] * plus.imag + view[1] * cross.imag)


@helper
def store_products(plain: complex, mixed: complex, j: int, k: int, gram: Array) -> None:
    """The cosine and sine parts of terms j and k, from half of <z_j|z_k> and half of <z_j|conj(z_k)>."""
    a, b = 2 * j, 2 * k
    gram[a, b] = gram[b, a] = mixed.real + plain.real
    gram[a + 1, b + 1] = gram[b + 1, a + 1] = mixed.real - plain.real
    gram[a, b + 1] = gram[b + 1, a] = mixed.imag - plain.imag
    gram[a + 1, b] = gram[b, a + 1] = -mixed.imag - plain.imag


@scalar
def _fill_gram(z: Array, p: Array, q: Array, gram: Array) -> None:
    detectors, modes = p.shape
    for j in range(modes):
        for k in range(j + 1):
            plain = mixed = 0j
            for d in range(detectors):
                plain += times(p[d, j], p[d, k]) - times(q[d, j], q[d, k])
                mixed += times(p[d, j], p[d, k].conjugate()) - times(q[d, j], q[d, k].conjugate())
            plain = _divide(plain, 2 - times(z[j] + z[j], z[k]))
            mixed = _divide(mixed, 2 - times(z[j] + z[j], z[k].conjugate()))
            store_products(plain, mixed, j, k, gram)


@helper
def _blocks(decay: float, samples: int, negligible: float) -> int:
    """How many of the `samples` / BLOCK blocks matter, for powers that lose `decay` e-folds at each step."""
    return whole(negligible / decay) // BLOCK + 1 if decay * samples > negligible else samples // BLOCK


@helper
def evaluate_at(
    z: complex, decay: float, polynomials: Array, warped: int, pole: float, real: Array, imaginary: Array, values: Array
) -> None:
    """Each detector's P, Q and D by the shorter series, where |z| = exp(-decay). `real` and `imaginary` are scratch."""
    base, first, blocks = z, warped, _blocks(decay, polynomials.shape[2] - warped, _NEGLIGIBLE_LOG)
    if warped:
        y = _divide(z - pole, 1 - times(complex(pole), z))
        decay = -0.5 * math.log(y.real**2 + y.imag**2)
        if decay * warped > WARPED_LOG and _blocks(decay, warped, WARPED_LOG) < blocks:
            base, first, blocks = y, variable(0), _blocks(decay, warped, WARPED_LOG)
    _fill_powers(base, blocks, real, imaginary)
    for d in range(len(polynomials)):
        values[d, 0], values[d, 1], values[d, 2] = _evaluate(polynomials[d], first, real, imaginary, blocks)


@compiled
def polynomial_values(z: Array, polynomials: Array) -> Array:
    """(detectors, 3, points): P, Q and D at each of the points `z`, which lie inside the unit circle."""
    detectors, _, samples = polynomials.shape
    values, (real, imaginary) = np.empty((detectors, 3, len(z)), np.complex128), room_for_powers(samples)
    for point in range(len(z)):
        blocks = _blocks(-0.5 * math.log(z[point].real ** 2 + z[point].imag ** 2), samples, WARPED_LOG + 3)
        _fill_powers(z[point], blocks, real, imaginary)
        for d in range(detectors):
            sums = _evaluate(polynomials[d], variable(0), real, imaginary, blocks)
            values[d, 0, point], values[d, 1, point], values[d, 2, point] = sums
    return values


@compiled
def inner_products(
    omega: Array, polarizations: Array, polynomials: Array, views: Array, step: float, warped: int, pole: float
) -> Array:
    """The Gram matrix M and projections s, summed over detectors, so that ln L = B.s - B.M.B / 2.

    A detector sees Re sum_k (F+, Fx).polarizations[k] (B[2k] + i B[2k+1]) exp(i omega[k] t). A mode above the
    Nyquist frequency is absent from sampled strain, so it is left out rather than aliased.

    Parameters
    ----------
    omega : (points, modes), 2 pi f + i / tau in 1/s. NaN marks a point with no waveform.
    polarizations : (points, modes, 2)
    polynomials : (detectors, 3, a multiple of BLOCK), coefficients of P, Q and D. The first `warped` are those of
        the series in y, for a = `pole`. The rest are those of the series in z.
    views : (detectors, 3): F+, Fx, and the time of the first sample in seconds after the start.
    step : seconds between samples.

    Returns
    -------
    (points, 2 modes + 1, 2 modes): the rows of M, then s.
    """
    (points, modes), detectors, samples = omega.shape, len(polynomials), polynomials.shape[2] - warped
    products = np.empty((points, 2 * modes + 1, 2 * modes))
    work, sums = np.empty((3, detectors, modes), np.complex128), np.empty((detectors, 3), np.complex128)
    (real, imaginary), z, p, q = room_for_powers(max(samples, warped)), work[0, 0], work[1], work[2]
    for point in range(points):
        for k in range(modes):
            frequency, rate = omega[point, k].real, omega[point, k].imag
            if k and omega[point, k] == omega[point, k - 1]:  # a mode's -m part
                z[k] = z[k - 1]
            else:
                z[k] = turned(exp(-rate * step), (frequency + 0 * rate) * step)  # so NaN if either is
                evaluate_at(z[k], rate * step, polynomials, warped, pole, real, imaginary, sums)
                for d in range(detectors):
                    size = exp(min(-rate * views[d, 2], LARGEST_GROWTH)) * (frequency * step <= np.pi)
                    delay = turned(size, frequency * views[d, 2])
                    for row in range(3):
                        sums[d, row] = times(sums[d, row], delay)
            projection = 0j
            for d in range(detectors):
                factor = response(views[d], polarizations[point, k])
                p[d, k], q[d, k] = times(factor, sums[d, 0]), times(factor, sums[d, 1])
                projection += times(factor, sums[d, 2])
            products[point, 2 * modes, 2 * k] = projection.real
            products[point, 2 * modes, 2 * k + 1] = -projection.imag
        _fill_gram(z, p, q, products[point])
    return products
