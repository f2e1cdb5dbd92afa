"""The inner products of gohberg_semencul.py, for terms that are each a ladder of damped sinusoids.

A ladder's complex frequencies are evenly spaced, so its exponentials follow from two. Its sinusoids share one
amplitude, so their products are summed here, and the matrix that comes out is as small as for single sinusoids.
"""

import cmath

import numpy as np

from ..arrays import Array
from . import LARGEST_GROWTH
from .gohberg_semencul import evaluate_at, response, room_for_powers, store_products
from .jit import compiled, helper
from .vector_math import times


@helper
def _add_row(z: Array, p: Array, q: Array, j: int, size: int, work: Array, sums: Array) -> None:
    """Add to `sums` the plain and mixed products of sinusoid j with the first `size`.

    Real and imaginary parts lie apart, on the axis before the last, so that the loops use vector instructions.
    """
    for k in range(size):
        work[0, k] = work[1, k] = work[2, k] = work[3, k] = 0.0
    for d in range(len(p)):
        p_re, p_im, q_re, q_im = p[d, 0, j], p[d, 1, j], q[d, 0, j], q[d, 1, j]
        for k in range(size):
            work[0, k] += p_re * p[d, 0, k] - q_re * q[d, 0, k]
            work[1, k] += p_im * p[d, 1, k] - q_im * q[d, 1, k]
            work[2, k] += p_re * p[d, 1, k] - q_re * q[d, 1, k]
            work[3, k] += p_im * p[d, 0, k] - q_im * q[d, 0, k]
    z_re, z_im = z[0, j], z[1, j]
    for k in range(size):
        re_re, im_im, re_im, im_re = z_re * z[0, k], z_im * z[1, k], z_re * z[1, k], z_im * z[0, k]
        top_re, top_im, low_re, low_im = (
            work[0, k] - work[1, k],
            work[2, k] + work[3, k],
            1 - re_re + im_im,
            re_im + im_re,
        )
        scale = 0.5 / (low_re * low_re + low_im * low_im)
        sums[0, k] += (top_re * low_re - top_im * low_im) * scale
        sums[1, k] += (top_im * low_re + top_re * low_im) * scale
        top_re, top_im, low_re, low_im = (
            work[0, k] + work[1, k],
            work[3, k] - work[2, k],
            1 - re_re - im_im,
            im_re - re_im,
        )
        scale = 0.5 / (low_re * low_re + low_im * low_im)
        sums[2, k] += (top_re * low_re - top_im * low_im) * scale
        sums[3, k] += (top_im * low_re + top_re * low_im) * scale


@helper
def _fill_gram(z: Array, p: Array, q: Array, rungs: int, work: Array, sums: Array, gram: Array) -> None:
    for term in range(z.shape[1] // rungs):
        size = (term + 1) * rungs
        for k in range(size):
            sums[0, k] = sums[1, k] = sums[2, k] = sums[3, k] = 0.0
        for j in range(term * rungs, size):
            _add_row(z, p, q, j, size, work, sums)
        for other in range(term + 1):
            plain = mixed = 0j
            for k in range(other * rungs, (other + 1) * rungs):
                plain += complex(sums[0, k], sums[1, k])
                mixed += complex(sums[2, k], sums[3, k])
            store_products(plain, mixed, term, other, gram)


@compiled
def ladder_products(
    omega: Array,
    polarizations: Array,
    polynomials: Array,
    views: Array,
    step: float,
    warped: int,
    pole: float,
    rungs: int,
) -> Array:
    """`inner_products`, where each run of `rungs` sinusoids is one term. Its first decides if it is above Nyquist."""
    (points, size), detectors = omega.shape, len(polynomials)
    terms = size // rungs
    products = np.empty((points, 2 * terms + 1, 2 * terms))
    z, p, q = np.empty((2, size)), np.empty((detectors, 2, size)), np.empty((detectors, 2, size))
    work, sums = np.empty((4, size)), np.empty((4, size))
    values, delays = np.empty((detectors, 3), np.complex128), np.empty((detectors, 2), np.complex128)
    real, imaginary = room_for_powers(max(polynomials.shape[2] - warped, warped))
    for point in range(points):
        for term in range(terms):
            exponent = 1j * omega[point, term * rungs]
            spacing = 1j * omega[point, term * rungs + 1] - exponent
            here, further, projection = cmath.exp(exponent * step), cmath.exp(spacing * step), 0j
            for d in range(detectors):
                offset = views[d, 2]
                delays[d, 0] = cmath.exp(complex(min(exponent.real * offset, LARGEST_GROWTH), exponent.imag * offset))
                delays[d, 0] *= not exponent.imag * step > np.pi
                delays[d, 1] = cmath.exp(spacing * offset)
            for k in range(term * rungs, (term + 1) * rungs):
                evaluate_at(here, omega[point, k].imag * step, polynomials, warped, pole, real, imaginary, values)
                z[0, k], z[1, k] = here.real, here.imag
                for d in range(detectors):
                    factor = times(response(views[d], polarizations[point, k]), delays[d, 0])
                    forward, backward = times(factor, values[d, 0]), times(factor, values[d, 1])
                    p[d, 0, k], p[d, 1, k], q[d, 0, k], q[d, 1, k] = (
                        forward.real,
                        forward.imag,
                        backward.real,
                        backward.imag,
                    )
                    projection += times(factor, values[d, 2])
                    delays[d, 0] = times(delays[d, 0], delays[d, 1])
                here = times(here, further)
            products[point, 2 * terms, 2 * term] = projection.real
            products[point, 2 * terms, 2 * term + 1] = -projection.imag
        _fill_gram(z, p, q, rungs, work, sums, products[point])
    return products
