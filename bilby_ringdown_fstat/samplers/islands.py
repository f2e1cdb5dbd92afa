"""Sequential Monte Carlo from a fitted mixture to the posterior, for many dimensions, where no mixture fits well.

Errors and effective sample sizes come from the scatter between islands, so they include whatever the
moves failed to decorrelate.
"""

import numpy as np
from scipy import special

from ..arrays import Array
from .mixture import Mixture
from .particles import Particles
from .pool import Pool
from .target import ISLANDS, Goal, Samples, Target
from .weights import effective_size, from_logs, resample

_WIDENING = 1.3  # a proposal that is too wide costs one more step; one that is too narrow costs whole islands
# The most draws from the mixture for each particle, and in all. A branch of the posterior that no first draw reaches
# is missing from every island alike, which makes the evidence low and does not show in their scatter.
_DRAWS, _MOST_DRAWS = 24, 1_000_000
_SURVIVAL = 0.6  # the share of effective particles that each rise in beta keeps


def effective_draws(points: Array, shares: Array) -> float:
    """The number of independent draws whose means would scatter as the islands' do, for the worst third of the axes."""
    means = np.array([island.mean(axis=0) for island in points])
    centre = shares @ means
    variance = shares @ np.array([((island - centre) ** 2).mean(axis=0) for island in points])
    scatter = shares**2 @ (means - centre) ** 2 / (1 - shares @ shares)
    return float(1 / np.sort(scatter / variance)[-(points.shape[2] // 3 + 1) :].mean())


def _combine(runs: list[Particles], rng: np.random.Generator) -> Samples:
    points, values, log_weights = (
        np.concatenate([getattr(run, name) for run in runs]) for name in ("points", "values", "log_weights")
    )
    count = ISLANDS * len(runs)
    logs = log_weights.reshape(count, -1)[:, 0]
    shares, weights = special.softmax(logs), from_logs(log_weights)
    chosen = rng.permutation(resample(weights, int(effective_size(weights)), rng))
    repeats = np.unique(values[chosen], return_counts=True)[1]
    effective = min(effective_draws(points.reshape(count, -1, points.shape[1]), shares), effective_size(repeats))
    # The scatter is itself uncertain, so the mean follows Student's t, whose variance is larger by this factor.
    error = float(np.sqrt(count * (count - 1) / (count - 3)) * shares.std(ddof=1))
    return Samples(points[chosen], values[chosen], float(special.logsumexp(logs, b=1 / count)), error, effective)


def _start(target: Target, mixture: Mixture, count: int, batches: int, rng: np.random.Generator) -> Particles:
    """Batches of `count` draws, until their weights alone would give that many effective ones, or `batches` do not."""
    drawn: list[tuple[Array, Array, Array]] = []
    log_weights = np.empty(0)
    while len(drawn) < min(batches, max(_MOST_DRAWS // count, 1)):
        points, density = mixture.draw(count, rng)
        drawn.append((points, target(points), density))
        log_weights = np.append(log_weights, drawn[-1][1] - density)
        if effective_size(from_logs(log_weights)) >= count:
            break
    points, values, density = map(np.concatenate, zip(*drawn, strict=True))
    return Particles(points, values, ISLANDS, density)


def _bridge(
    target: Target, pool: Pool, count: int, forgetting: float, batches: int, rng: np.random.Generator
) -> Particles:
    """Take new draws from the pool's mixture to the posterior, and add them to the pool."""
    mixture = pool.fit(rng)
    mixture.widen(_WIDENING)
    particles = _start(target, mixture, count, batches, rng)
    while particles.beta < 1:
        particles.heat(_SURVIVAL * count)
        particles.resample(count, np.zeros(len(particles.values)), rng)
        particles.move(target, mixture, forgetting, rng)
    pool.add(particles.points, particles.values, from_logs(particles.log_weights))
    return particles


def sample_islands(target: Target, goal: Goal, wanted: int, pool: Pool, rng: np.random.Generator) -> Samples:
    """Add islands until the goal is met. While they disagree widely, only learn from them, and move for longer."""
    count, forgetting = goal.population(target), 1.0
    _bridge(target, pool, count, forgetting / 2, _DRAWS // 3, rng)
    runs: list[Particles] = []
    while True:
        runs.append(_bridge(target, pool, count, forgetting, _DRAWS, rng))
        samples = _combine(runs, rng)
        effective, error = samples.effective_samples, samples.log_evidence_error
        target.progress = f"it had {effective:.0f} effective samples and an evidence error of {error:.2g}"
        if error**2 * ISLANDS * len(runs) > 0.25:
            runs, forgetting = [], 1.4 * forgetting
        elif error <= goal.evidence_error and effective >= wanted:
            return samples
