"""A population of values: each parameter of each event is drawn from a Gaussian, which is cut to the range."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special, stats

from ..arrays import Array
from ..samplers.strategy import sample
from ..samplers.target import Goal, Target
from .cells import Grid
from .joint import Joint, Key

_CELLS = {1: 400, 2: 56, 3: 24}  # on each axis, by the number of parameters
_CHUNK = 2_000_000  # values held at once
_RANKED = 2000  # samples among which general relativity is ranked


def _shares(edges: Array, mean: Array, width: Array) -> Array:
    """Of (points, cells), under Gaussians that are cut to the edges."""
    scaled = (edges - mean[:, None]) / width[:, None]
    # The smaller tail on each side of the mean, since 1 less a tail would lose its digits.
    tails = special.ndtr(-np.minimum(np.abs(scaled), 21)) * np.where(scaled > 0, -1, 1)
    masses = np.diff(tails, axis=1) + np.diff(scaled > 0, axis=1)
    return np.asarray(masses / masses.sum(axis=1, keepdims=True))


def _hyperparameters(cube: Array, box: Array) -> tuple[Array, Array]:
    """Means over the whole range and widths over half of it, from (points, 2 * parameters) in the unit cube."""
    means, widths = np.split(cube, 2, axis=1)
    return box[:, 0] + np.ptp(box, axis=1) * means, np.ptp(box, axis=1) / 2 * np.maximum(widths, 1e-9)


def _likelihood(joint: Joint, draw: Sequence[Key], grid: Grid) -> tuple[Callable[[Array], Array], float]:
    """ln L in the unit cube, where each event's likelihood is averaged over the population; and ln L of all zeros."""
    tables, zeros = joint.tables(draw, grid)
    tops = np.array([table.max() for table in tables])
    values = np.exp(np.maximum(np.stack(tables, axis=-1) - tops, -400))

    def of_chunk(cube: Array) -> Array:
        means, widths = _hyperparameters(cube, joint.box)
        first, *others = map(_shares, grid.edges, means.T, widths.T, strict=True)
        averaged = np.tensordot(first, values, 1)
        for shares in others:
            averaged = np.einsum("pc,pc...->p...", shares, averaged)
        return np.asarray(np.log(averaged + 1e-300).sum(axis=1))

    def log_likelihood(cube: Array) -> Array:
        chunks = 1 + len(cube) * max(values[0].size, len(values)) // _CHUNK
        return np.concatenate([of_chunk(part) for part in np.array_split(cube, chunks)])

    return log_likelihood, float((zeros - tops).sum())


def population(joint: Joint, draws: int, count: int, rng: np.random.Generator) -> tuple[dict[str, Array], float]:
    """(count, parameters) samples of the `mean`, the `width` and a new `value`, averaged over the first `draws`.

    The number is the credible level at which every mean and width is zero.
    """
    box, grid, used = joint.box, joint.new_grid(_CELLS[len(joint.box)]), joint.draws[:draws]
    each = -(-count // len(used))
    goal = Goal(effective_samples=max(each // 2, 300), particles=600)
    cubes, log_evidences = [], []
    for draw in used:
        target = Target(_likelihood(joint, draw, grid)[0], np.zeros(2 * len(box), bool), goal.max_evaluations)
        found = sample(target, goal, rng)
        cubes.append(np.resize(found.points, (each, 2 * len(box))))
        log_evidences.append(found.log_evidence)
    cube = rng.permutation(np.concatenate(cubes))[:count]
    log_densities = np.full(len(cube[:_RANKED]) + 1, -np.inf)
    for draw, log_evidence in zip(used, log_evidences, strict=True):
        log_likelihood, at_zero = _likelihood(joint, draw, grid)
        log_densities = np.logaddexp(log_densities, np.append(log_likelihood(cube[:_RANKED]), at_zero) - log_evidence)
    mean, width = _hyperparameters(cube, box)
    value = stats.truncnorm.rvs((box[:, 0] - mean) / width, (box[:, 1] - mean) / width, mean, width, random_state=rng)
    return {"mean": mean, "width": width, "value": value}, float(np.mean(log_densities[:-1] > log_densities[-1]))
