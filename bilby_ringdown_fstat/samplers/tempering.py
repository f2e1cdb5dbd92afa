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
_LOG_BOOST = 3.0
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
    points: list[Array] = []
    values: list[Array] = []
    while sum(map(len, values)) < count:
        drawn = rng.random((count, target.dimensions))
        found = target(drawn)
        points.append(drawn[found > -1e300])
        values.append(found[found > -1e300])
        if len(values) == 100 and not any(part.size for part in values):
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


def _boosts(mixture: Mixture, points: Array, log_density: Array) -> Array:
    """How many times over to copy each particle. Those that the mixture fails to cover may be on a small peak."""
    excess = log_density - mixture.log_density(points)
    return np.exp(np.clip(excess - np.quantile(excess, 0.95), 0, _LOG_BOOST))


def temper(target: Target, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Points in the cube, their ln L and their weights, roughly following the posterior.

    A narrow peak holds little of the tempered posterior until late, and resampling would lose it. So its
    particles are multiplied, with their weights divided to match, until the mixture gives it a component.
    """
    points, values = _from_prior(target, _PRIOR_DRAWS * count, rng)
    beta, boosts = 0.0, np.ones(len(points))
    while True:
        beta, previous = _next_beta(values, beta, _SURVIVAL * count), beta
        boosted = from_logs((beta - previous) * values)
        if beta == 1:
            return points, values, boosted / boosts
        target.progress = f"it had tempered the likelihood to the power {beta:.2g}"
        used = boosted > 1e-4
        points, values, boosted, boosts = points[used], values[used], boosted[used], boosts[used]
        mixture = Mixture(points, boosted, target.periodic, 10, 6, rng)
        weights, boosts = boosted / boosts, np.maximum(_boosts(mixture, points, beta * values), np.sqrt(boosts))
        chosen = resample(weights * boosts, count, rng)
        points, values, boosts = points[chosen], values[chosen], boosts[chosen]
        moved = np.zeros(count, bool)
        for _ in range(_SWEEPS):
            moved |= _jump(target, mixture, points, values, beta, rng)
            _walk(target, mixture.chart, points, values, beta, rng)
            if moved.mean() > _REFRESHED:
                break
