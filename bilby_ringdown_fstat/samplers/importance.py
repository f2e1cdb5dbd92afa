"""Adaptive importance sampling, for few dimensions.

The answer rests only on independent draws from the last proposal. So its error and effective sample
size follow from the weights, with no chains to correlate.
"""

from typing import Protocol

import numpy as np
from scipy import special

from ..arrays import Array
from .mixture import Mixture
from .particles import Particles
from .pool import Pool
from .target import Goal, Samples, Target
from .weights import effective_size, from_logs, resample

THINNING = 1.5  # effective draws for each posterior sample, so that few are repeated
_FEWEST_EFFECTIVE = 500  # below which the weights' scatter is no guide to the error
_LARGEST_BATCH = 100_000
_ROUNDS = 4
_GOOD = 0.6  # the perplexity of the weights, per draw, at which adaptation stops
_HEAVY = 4.0  # times the mean weight, past which a draw shows a place that the proposal covers badly


class Proposal(Protocol):
    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent points in the cube, and their ln density."""


class Draws:
    """All that one proposal has given. Points of negligible weight are counted, but only some are kept."""

    def __init__(self, proposal: Proposal) -> None:
        self._proposal = proposal
        self.count = 0
        self._kept: list[tuple[Array, Array, Array]] = []
        self._log_sum = self._log_squares = -np.inf

    def extend(self, target: Target, count: int, rng: np.random.Generator) -> None:
        """Draw and weigh `count` more points."""
        points, density = self._proposal.draw(count, rng)
        values = target(points)
        log_weights = values - density
        self.count += count
        weights, top = from_logs(log_weights), log_weights.max()
        self._log_sum = np.logaddexp(self._log_sum, top + np.log(weights.sum()))
        self._log_squares = np.logaddexp(self._log_squares, 2 * top + np.log(weights @ weights))
        # Russian roulette: memory then grows with the effective sample size, not with the number of draws.
        floor = self._log_sum - np.log(20 * max(self.effective, _FEWEST_EFFECTIVE))
        kept = np.flatnonzero(log_weights - floor > -rng.exponential(size=count))
        self._kept.append((points.take(kept, 0), values[kept], np.maximum(log_weights[kept], floor)))

    @property
    def effective(self) -> float:
        """Kish's effective size."""
        return float(np.exp(2 * self._log_sum - self._log_squares))

    @property
    def log_evidence(self) -> float:
        """ln of the mean weight."""
        return float(self._log_sum - np.log(self.count))

    @property
    def error(self) -> float:
        """The standard error of ln evidence."""
        return float(np.sqrt(max(1 / self.effective - 1 / self.count, 0)))

    def weighted(self) -> tuple[Array, Array, Array]:
        """Points, ln L and weights."""
        points, values, log_weights = map(np.concatenate, zip(*self._kept, strict=True))
        return points, values, from_logs(log_weights)

    def samples(self, rng: np.random.Generator) -> Samples:
        """Resample to equal weights. A point that is drawn twice lowers the effective size."""
        points, values, weights = self.weighted()
        chosen = rng.permutation(resample(weights, int(self.effective / THINNING) + 1, rng))
        return Samples(
            points.take(chosen, 0), values[chosen], self.log_evidence, self.error, effective_size(np.bincount(chosen))
        )


def explore(target: Target, pool: Pool, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Add `count` draws from the pool's own mixture to it. Gives the points, their ln L and their weights.

    One heavy draw is too few to fit a component to. So what it has above `_HEAVY` is shared between copies, which
    take a few Metropolis steps to show the shape of that place. They count double, to err towards covering it.
    """
    mixture = pool.fit(rng)
    points, density = mixture.draw(count, rng)
    with target.estimated():
        values = target(points)
        weights = from_logs(values - density)
        heavy = _HEAVY * weights.mean()
        excess = np.maximum(weights - heavy, 0)
        copies = int(excess.sum() / heavy)
        if copies < 5 * target.dimensions:
            pool.add(points, values, weights)
        else:
            chosen = resample(excess, copies, rng)
            scouts = Particles(points[chosen], values[chosen], 1, beta=1.0)
            scouts.move(target, mixture, 0.6, rng)
            shared = np.concatenate([weights - excess, np.full(copies, 2 * heavy)])
            pool.add(np.vstack([points, scouts.points]), np.concatenate([values, scouts.values]), shared)
    return points, values, weights


def _adapt(target: Target, pool: Pool, count: int, rng: np.random.Generator) -> Mixture:
    """Draw, weigh and refit, on ever more points, until the proposal is good or stops improving."""
    best = 0.0
    for _ in range(_ROUNDS):
        weights = explore(target, pool, count, rng)[2]
        # The weights' entropy is a steadier measure than their variance.
        quality = np.exp(special.entr(weights / weights.sum()).sum()) / count
        if quality > _GOOD or (quality < 1.1 * best and effective_size(weights) > 0.3 * quality * count):
            break
        best, count = max(best, quality), min(int(1.6 * count), _LARGEST_BATCH)
    return pool.fit(rng)


def sample_importance(target: Target, goal: Goal, count: int, pool: Pool, rng: np.random.Generator) -> Samples | None:
    """Draw until the goal is met. Gives None if the proposal stays too poor to be trusted.

    `count` is the number of particles that found the peaks.
    """
    wanted = goal.wanted(target)
    needed = max(1.15 * THINNING * wanted, _FEWEST_EFFECTIVE)
    draws, batch = Draws(_adapt(target, pool, 2 * count, rng)), int(needed)
    while True:
        draws.extend(target, min(batch, _LARGEST_BATCH), rng)
        target.progress = f"it had {draws.effective:.0f} effective draws and an evidence error of {draws.error:.2g}"
        shortfall = max(needed / draws.effective, (draws.error / goal.evidence_error) ** 2)
        if shortfall <= 1:
            samples = draws.samples(rng)
            if samples.effective_samples >= wanted:
                return samples
            shortfall = 1.05 * wanted / samples.effective_samples
        remaining = (shortfall - 1) * draws.count
        batch = int(np.clip(1.03 * remaining, 500, 2 * draws.count))
        if draws.effective < 0.2 * draws.count and remaining > 2 * target.evaluations:
            if len(pool.rounds) > 4 * _ROUNDS:
                return None
            # A few weights dominate: they have found something that the proposal lacks.
            pool.add(*draws.weighted())
            draws = Draws(_adapt(target, pool, min(target.evaluations // 8, _LARGEST_BATCH), rng))
