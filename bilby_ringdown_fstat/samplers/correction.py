"""From an approximate posterior to the exact one: importance weights if they can be trusted, and else more steps."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import jensenshannon

from ..arrays import Array
from .importance import THINNING, Draws, Proposal
from .strategy import sample
from .target import Goal, Samples, Target

_BATCH, _MOST_DRAWS = 100_000, 2_000_000
_HEAVIEST_TAIL = 0.7  # the Pareto shape past which importance sampling fails (Vehtari et al. 2024)


@dataclass(frozen=True)
class Weighting:
    """How the proposal's own draws fared under the exact likelihood."""

    draws: int
    effective: float
    tail: float
    log_evidence: float
    refined: bool


def _tail_shape(weights: Array, count: int) -> float:
    """Hill's estimate of the weights' Pareto shape, from the largest of `count`."""
    largest = np.sort(weights)[-int(3 * np.sqrt(count)) :]
    return float(np.mean(np.log(largest / largest[0])))


def correct(proposal: Proposal, target: Target, goal: Goal, rng: np.random.Generator) -> tuple[Samples, Weighting]:
    """Draw and weigh until the goal is met. If it is out of reach, the draws seed `ringdown_batch`'s own steps."""
    wanted, draws = goal.wanted(target), Draws(proposal)
    while True:
        draws.extend(target, _BATCH, rng)
        points, _, weights = draws.weighted()
        tail = _tail_shape(weights, draws.count)
        shortfall = max(1.15 * THINNING * wanted / draws.effective, (draws.error / goal.evidence_error) ** 2)
        samples = draws.samples(rng) if shortfall <= 1 and tail < _HEAVIEST_TAIL else None
        if samples and samples.effective_samples >= wanted:
            return samples, Weighting(draws.count, draws.effective, tail, draws.log_evidence, False)
        if not max(shortfall, 1.01) * draws.count <= _MOST_DRAWS or (tail >= _HEAVIEST_TAIL and shortfall <= 1):
            # The square root keeps a few huge weights from standing for the whole posterior.
            refined = sample(target, goal, rng, (points, np.sqrt(weights)))
            return refined, Weighting(draws.count, draws.effective, tail, draws.log_evidence, True)


def divergence(one: Array, other: Array) -> float:
    """The Jensen-Shannon divergence of two sets of samples in nats, in 20 bins that share them equally."""
    edges = np.unique(np.quantile(np.concatenate([one, other]), np.linspace(0, 1, 21)))
    if len(edges) < 3:
        return 0.0
    return float(jensenshannon(np.histogram(one, edges)[0], np.histogram(other, edges)[0]) ** 2)
