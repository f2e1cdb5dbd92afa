"""Which algorithm gives the answer."""

import numpy as np

from ..arrays import Array
from .importance import sample_importance
from .islands import sample_islands
from .pool import Pool
from .target import Goal, Samples, Target
from .tempering import temper

_MOST_DIMENSIONS = 7  # past which a mixture misses minor branches, and importance sampling comes out low


def sample(target: Target, goal: Goal, rng: np.random.Generator, hints: tuple[Array, Array] | None = None) -> Samples:
    """Run until the evidence error and the effective sample size both meet the goal.

    `hints` are points and weights that roughly follow the posterior. They help to shape the proposal, and no more.
    """
    few = target.dimensions <= _MOST_DIMENSIONS
    wanted = goal.effective_samples or (5000 if few else 1000)
    pool = Pool(target)
    pool.add(*temper(target, goal.population(target), rng))
    if hints is not None:
        values = target(hints[0])
        usable = (values > -1e300) & (hints[1] > 0)
        if usable.any():
            pool.add(hints[0][usable], values[usable], hints[1][usable])
    samples = sample_importance(target, goal, wanted, pool, rng) if few else None
    return samples or sample_islands(target, goal, wanted, pool, rng)
