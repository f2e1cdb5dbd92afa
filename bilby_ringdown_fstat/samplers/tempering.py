"""Sequential Monte Carlo from the prior to the posterior, through L^beta. It finds the peaks."""

import numpy as np
from scipy import optimize

from ..arrays import Array
from ..errors import SamplingError
from .mixture import Chart, Mixture
from .target import Target
from .weights import effective_size, from_logs, resample

_SURVIVAL = 0.35  # the share of effective particles that each rise in beta keeps
_REFRESHED = 0.6  # the share of particles that must jump before the next rise
_SWEEPS = 12
_PRIOR_DRAWS = 3  # per particle


def _next_beta(values: Array, beta: float, keep: float) -> float:
    def surplus(log_step: float) -> float:
        return effective_size(from_logs(np.exp(log_step) * values)) - keep

    if surplus(np.log(1 - beta)) >= 0:
        return 1.0
    gentlest = np.log(1e-3 / np.ptp(values))
    return beta + float(np.exp(optimize.brentq(surplus, gentlest, np.log(1 - beta), xtol=0.02)))


def _from_prior(target: Target, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """At least `count` points where the likelihood is not zero."""
    points, values = [], []
    while sum(map(len, values)) < count:
        drawn = rng.random((count, target.dimensions))
        found = target(drawn)
        points.append(drawn[found > -1e300])
        values.append(found[found > -1e300])
        if len(values) == 100 and not sum(map(len, values)):
            raise SamplingError("The likelihood is zero, or the constraints fail, everywhere that the prior was tried.")
    return np.vstack(points), np.concatenate(values)


def _walk(target: Target, chart: Chart, points: Array, values: Array, beta: float, rng: np.random.Generator) -> None:
    """A differential-evolution step, over a range of lengths. It works where the mixture fits badly."""
    here = chart.coordinates(points)
    first, second = rng.integers(len(points), size=(2, len(points)))
    there = (
        here + (here[first] - here[second]) * np.exp(rng.uniform(-2.5, 0.5, (len(points), 1))) / here.shape[1] ** 0.5
    )
    proposed = chart.points(there)
    found = target(proposed)
    gain = beta * (found - values) + chart.log_volume(there) - chart.log_volume(here)
    accepted = gain > -rng.exponential(size=len(points))
    points[accepted], values[accepted] = proposed[accepted], found[accepted]


def _jump(
    target: Target, mixture: Mixture, points: Array, values: Array, beta: float, rng: np.random.Generator
) -> Array:
    """An independence Metropolis step, which also moves particles between peaks. Returns which moved."""
    proposed, density = mixture.draw(len(points), rng)
    found = target(proposed)
    accepted = beta * (found - values) - density + mixture.log_density(points) > -rng.exponential(size=len(points))
    points[accepted], values[accepted] = proposed[accepted], found[accepted]
    return accepted


def temper(target: Target, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Points in the cube, their ln L and their weights, roughly following the posterior."""
    points, values = _from_prior(target, _PRIOR_DRAWS * count, rng)
    beta = 0.0
    while True:
        beta, previous = _next_beta(values, beta, _SURVIVAL * count), beta
        weights = from_logs((beta - previous) * values)
        if beta == 1:
            return points, values, weights
        target.progress = f"it had tempered the likelihood to the power {beta:.2g}"
        used = weights > 1e-4
        mixture = Mixture(points[used], weights[used], target.periodic, 8, 6, rng)
        chosen = resample(weights, count, rng)
        points, values = points[chosen], values[chosen]
        moved = _jump(target, mixture, points, values, beta, rng)
        for _ in range(_SWEEPS):
            if moved.mean() > _REFRESHED:
                break
            if target.dimensions > 5 or moved.mean() < 0.3:
                _walk(target, mixture.chart, points, values, beta, rng)
            moved |= _jump(target, mixture, points, values, beta, rng)
