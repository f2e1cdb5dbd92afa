"""Which algorithm gives the answer."""

import numpy as np

from ..arrays import Array
from .exchange import exchanged_peaks
from .importance import explore, sample_importance
from .islands import sample_islands
from .pool import Pool
from .target import FEW_DIMENSIONS, Goal, Samples, Target
from .tempering import temper
from .weights import effective_size

_SEARCHES = 2  # for exchanged modes, each from the peaks that the last one found
_PROBES, _FEWEST = 400, 640  # draws from the prior that show the SNR; and particles, unless fewer are asked for
_QUIET, _LOUD = 18, 80  # SNRs. Below the first, no peak is narrow enough for tempering to lose it
_WIDEST = 25  # ratio of a prior's frequencies, past which the draws may have missed a loud signal


def find_peaks(target: Target, count: int, rng: np.random.Generator) -> Pool:
    """Temper, and then look for the images of what that finds."""
    pool = Pool(target)
    with target.estimated():
        known = temper(target, count, rng)
        pool.add(*known)
        for _ in range(_SEARCHES):
            found = exchanged_peaks(target, pool, known, rng)
            if found is None:
                break
            pool.add(*found, trust=0.3)
            known = explore(target, pool, 2 * count, rng)  # which gives the images their true weights
    return pool


def _effort(target: Target, rng: np.random.Generator) -> float:
    """The multiple of the particles that is needed. A peak's width falls as 1 / SNR, which the prior's draws show.

    They can vouch that it is low only if a mass and a spin alone set the spectrum.
    """
    if target.spectrum is None or target.dimensions > FEW_DIMENSIONS:
        return 1.0
    probes = rng.random((_PROBES, target.dimensions))
    with target.estimated():
        values = target(probes)
    values = values[values > -1e300]
    if len(values) < _PROBES / 2:  # constraints leave too few to tell
        return 1.0
    snr = np.sqrt(2 * (values.max() - np.quantile(values, 0.1)))
    if snr > _QUIET or len(target.spectrum.axes) > 2:
        return 2.0 if snr > _LOUD else 1.0
    return 1 / 3 if np.ptp(target.spectrum.features(probes)[:, 0]) < np.log(_WIDEST) else 1.0


def evaluated(target: Target, points: Array, weights: Array) -> tuple[Array, Array, Array] | None:
    """The hints that have a weight and a likelihood, with their ln L. None if there are none."""
    values = target(points)
    usable = (values > -1e300) & (weights > 0)
    return (points[usable], values[usable], weights[usable]) if usable.any() else None


def sample(
    target: Target,
    goal: Goal,
    rng: np.random.Generator,
    hints: tuple[Array, Array] | None = None,
    searched: bool = False,
) -> Samples:
    """Run until the evidence error and the effective sample size both meet the goal.

    `hints` are points and weights that roughly follow the posterior. They help to shape the proposal, and no more.
    `searched` says that they come from a search for peaks like this one. If they are plenty, it need only check them.
    """
    few, wanted = target.dimensions <= FEW_DIMENSIONS, goal.wanted(target)
    effort, count = _effort(target, rng), goal.population(target)
    count = max(int(effort * count), min(count, _FEWEST))
    if effort < 1:
        target.quiet, target.spectrum = True, None  # the spectrum serves only to keep narrow peaks
    hinted = None if hints is None else evaluated(target, *hints)
    rich = searched and hinted is not None and effective_size(hinted[2]) > count
    pool = find_peaks(target, max(count // 4, 200) if rich else count, rng)
    if hinted is not None:
        pool.add(*hinted)
    samples = sample_importance(target, goal, count, pool, rng) if few else None
    return samples or sample_islands(target, goal, wanted, pool, rng)
