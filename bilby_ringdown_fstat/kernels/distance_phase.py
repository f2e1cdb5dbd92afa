"""The integral of the likelihood over a distance, and over one angle that turns each term a whole number of times.

With u the inverse distance, ln L = a u - b u^2 / 2, where a = <d|h> and b = <h|h> are short Fourier series in the
angle. Both integrals are sums over even grids, in the angle and in ln u. For a Gaussian of width sigma, a step h errs
by 2 exp(-2 pi^2 sigma^2 / h^2), so each point takes the coarsest grids that resolve its own peak.

A table holds every grid: the one with 2^n nodes lies from index 2^n on. For the angle it goes twice round the circle,
from twice that index, so that an arc can cross zero.
"""

import cmath
import math

import numpy as np

from ..arrays import Array
from . import vector_math
from .jit import compiled, helper, scalar, variable

_FEWEST_ANGLES = 32
_ANGLE_STEP = 1.3  # sigmas
_DISTANCE_STEP = 0.7  # sigmas. It is finer, since a prior's edge may cut the peak
_LONGEST_STEP, _STEEPEST_STEP = 0.15, 0.3  # in ln u, and in nats at such an edge
_NEGLIGIBLE = 10.0  # nats below the share of the highest node


@scalar
def _series(products: Array, polar: Array, turns: Array, phasors: Array, a: Array, b: Array) -> float:
    """Fill a and b, so that each is Re sum_n a[n] exp(i n angle). Returns the mean square of `turns`, by power."""
    terms, power, turned = len(turns), 0.0, 0.0
    for n in range(len(b)):
        a[n] = b[n] = 0j
    for j in range(terms):
        phasors[j] = cmath.rect(polar[2 * j], polar[2 * j + 1])
        a[turns[j]] += complex(products[2 * terms, 2 * j], -products[2 * terms, 2 * j + 1]) * phasors[j]
        for k in range(j + 1):
            cc, ss = products[2 * j, 2 * k], products[2 * j + 1, 2 * k + 1]
            cs, sc, share = products[2 * j, 2 * k + 1], products[2 * j + 1, 2 * k], 1.0 if k < j else 0.5
            b[turns[j] + turns[k]] += share * complex(cc - ss, -cs - sc) * phasors[j] * phasors[k]
            mixed = share * complex(cc + ss, cs - sc) * phasors[j] * phasors[k].conjugate()
            b[abs(turns[j] - turns[k])] += mixed if turns[j] >= turns[k] else mixed.conjugate()
            if k == j:
                power, turned = power + mixed.real, turned + mixed.real * turns[j] ** 2
    return turned / max(power, 1e-300)


@helper
def _on_circle(
    series: Array, degree: int, circle: Array, first: int, count: int, real: Array, imaginary: Array
) -> None:
    """Horner's rule at `count` angles of the table, from its index `first`."""
    for i in range(count):
        real[i], imaginary[i] = series[degree].real, series[degree].imag
    for n in range(degree - 1, -1, -1):
        add_re, add_im = series[n].real, series[n].imag
        for i in range(count):
            cosine, sine = circle[0, np.uint64(first + i)], circle[1, np.uint64(first + i)]
            re, im = real[i], imaginary[i]
            real[i], imaginary[i] = re * cosine - im * sine + add_re, re * sine + im * cosine + add_im


@helper
def _ridge(
    a: Array, b: Array, degree: int, circle: Array, first: int, count: int, ends: tuple[float, float], rows: Array
) -> int:
    """At those angles, put in `rows` a, b, the best u between the `ends`, and ln L there. Returns the highest."""
    _on_circle(a, degree, circle, first, count, rows[0], rows[2])
    _on_circle(b, 2 * degree, circle, first, count, rows[1], rows[2])
    for i in range(count):
        rows[1, i] = max(rows[1, i], 1e-100)
        rows[2, i] = u = min(max(rows[0, i] / rows[1, i], ends[0]), ends[1])
        rows[3, i] = u * (rows[0, i] - 0.5 * rows[1, i] * u)
    best = 0
    for i in range(count):
        if rows[3, i] > rows[3, best]:
            best = i
    return best


@scalar
def _arc(heights: Array, floor: float) -> tuple[int, int]:
    """The first and the number of the coarse cells in the shortest arc that holds all with an end above the `floor`."""
    first, longest, gap = 0, 0, 0
    for i in range(2 * _FEWEST_ANGLES):
        low = max(heights[i % _FEWEST_ANGLES], heights[(i + 1) % _FEWEST_ANGLES]) < floor
        gap = gap + 1 if low else 0
        if gap > longest:
            first, longest = (i + 1) % _FEWEST_ANGLES, gap
    return first, _FEWEST_ANGLES - longest


@helper
def _grid_size(wanted: float, fewest: int, most: int) -> int:
    count = fewest
    while count < min(wanted, most):
        count *= 2
    return count


@helper
def _node(u: float, lowest: float, step: float, count: int) -> int:
    """The index in the table of the node whose cell holds u, or else of the nearest."""
    place = math.log(u / lowest) / step if u > lowest and step > 0 else 0.0
    return count + int(min(place, count - 1.0))


@helper
def _window(a: float, b: float, floor: float, lowest: float, step: float, count: int) -> tuple[int, int]:
    """The nodes at which ln L is above the `floor`."""
    reach = math.sqrt(max(a * a - 2 * b * floor, 0.0))
    return _node((a - reach) / b, lowest, step, count), _node((a + reach) / b, lowest, step, count) + 1


@helper
def _weight(a: float, b: float, top: float, distances: Array, n: int) -> float:
    u = distances[0, np.uint64(n)]
    return float(distances[1, np.uint64(n)] * vector_math.exp(u * (a - 0.5 * b * u) - top))


@compiled
def integrate_distance_and_phase(
    products: Array,
    polar: Array,
    turns: Array,
    circle: Array,
    distances: Array,
    ends: tuple[float, float],
    fineness: float,
    uniforms: Array,
) -> Array:
    """(points, 3): ln of the integral; and with `uniforms`, an angle and a u that are drawn from the integrand.

    Parameters
    ----------
    products, polar : as for `log_likelihood_ratios`, at u = 1 and an angle of 0.
    turns : (terms,) whole numbers. With none but zeros there is no angle.
    circle : the table of the angles' cosines and sines.
    distances : the table of u at the cells' middles, and of the prior's share in each.
    ends : the least and the greatest u.
    fineness : how many times as many nodes to take as the integral needs.
    uniforms : (points, 4), or (0, 4) for no draws.
    """
    degree, span, found = turns.max(), math.log(ends[1] / ends[0]), np.full((len(products), 3), np.nan)
    a, b = np.empty(2 * degree + 1, np.complex128), np.empty(2 * degree + 1, np.complex128)
    phasors, rows = np.empty(len(turns), np.complex128), np.empty((5, circle.shape[1] // 4))
    finest = distances.shape[1] // 2
    for point in range(len(products)):
        mean_square = _series(products[point], polar[point], turns, phasors, a, b)
        if not math.isfinite(b[0].real):
            found[point, 0] = -np.inf
            continue
        angles = used = variable(_FEWEST_ANGLES if degree else 1)
        start, best = 0, _ridge(a, b, degree, circle, 2 * angles, used, ends, rows)
        loudness = max(rows[1, best] * rows[2, best] ** 2, rows[0, best] * rows[2, best])  # the squared SNR
        wanted = fineness * 2 * np.pi * math.sqrt(mean_square * (loudness + 10)) / _ANGLE_STEP
        if wanted > angles:
            # Only the arc that matters is refined. ln L rises by under half of `rise` between two coarse angles.
            rise = mean_square * loudness * (np.pi / _FEWEST_ANGLES) ** 2
            share = distances[1, _node(rows[2, best], ends[0], span / finest, finest)]
            start, used = _arc(rows[3], rows[3, best] - rise - 2 * _NEGLIGIBLE + math.log(max(share, 1e-300)))
            angles = _grid_size(wanted, angles, circle.shape[1] // 4)
            start, used = start * angles // _FEWEST_ANGLES, used * angles // _FEWEST_ANGLES
            best = _ridge(a, b, degree, circle, 2 * angles + start, used, ends, rows)
        u, top = rows[2, best], rows[3, best]
        curvature, slope = rows[1, best] * u * u, abs(u * (rows[0, best] - rows[1, best] * u))
        density = max(math.sqrt(curvature) / _DISTANCE_STEP, slope / _STEEPEST_STEP, 1 / _LONGEST_STEP)
        count = _grid_size(fineness * span * density, variable(1), finest)
        step = span / count
        # The prior's shares add up to 1, so all that lies below this floor is negligible beside the highest node.
        floor = top - _NEGLIGIBLE + math.log(max(distances[1, _node(u, ends[0], step, count)], 1e-300))
        total = 0.0
        for i in range(used):
            if rows[3, i] > floor:
                first, last = _window(rows[0, i], rows[1, i], floor, ends[0], step, count)
                linear, quadratic, summed = rows[0, i], rows[1, i], 0.0
                for n in range(first, last):
                    summed += _weight(linear, quadratic, top, distances, n)
                total += summed
            rows[4, i] = total
        found[point, 0] = top + math.log(total / angles)
        if len(uniforms):
            i = min(np.searchsorted(rows[4, :used], uniforms[point, 0] * total, side="right"), used - 1)
            n, last = _window(rows[0, i], rows[1, i], floor, ends[0], step, count)
            left = uniforms[point, 1] * (rows[4, i] - (rows[4, i - 1] if i else 0.0))
            while n < last - 1 and (left := left - _weight(rows[0, i], rows[1, i], top, distances, n)) > 0:
                n += 1
            found[point, 1] = 2 * np.pi * (start + i + uniforms[point, 2] - 0.5) / angles
            found[point, 2] = distances[0, n] * math.exp(step * (uniforms[point, 3] - 0.5))
    return found
