"""Which algorithm gives the answer."""

import numpy as np

from ..arrays import Array
from .importance import sample_importance
from .islands import sample_islands
from .pool import Pool
from .target import FEW_DIMENSIONS, Goal, Samples, Target
from .tempering import temper


def sample(target: Target, goal: Goal, rng: np.random.Generator, hints: tuple[Array, Array] | None = None) -> Samples:
    """Run until the evidence error and the effective sample size both meet the goal.

    `hints` are points and weights that roughly follow the posterior. They help to shape the proposal, and no more.
    """
    few, wanted = target.dimensions <= FEW_DIMENSIONS, goal.wanted(target)
    pool = Pool(target)
    with target.estimated():
        pool.add(*temper(target, goal.population(target), rng))
    if hints is not None:
        values = target(hints[0])
        usable = (values > -1e300) & (hints[1] > 0)
        if usable.any():
            pool.add(hints[0][usable], values[usable], hints[1][usable])
    samples = sample_importance(target, goal, wanted, pool, rng) if few else None
    return samples or sample_islands(target, goal, wanted, pool, rng)
