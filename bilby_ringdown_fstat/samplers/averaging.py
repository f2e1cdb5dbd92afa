"""The posterior and evidence of each of many sources, with the work shared between neighbours.

The sources are split into groups that the detectors see alike. The peaks are searched for twice in each group, and one
proposal is fitted to them all. Each source's answer then rests on its own draws and its own likelihood alone, so a poor
proposal costs time and adds no bias. A source that it serves badly gets an analysis of its own.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special, stats

from ..arrays import Array
from .importance import THINNING, Draws
from .islands import effective_draws
from .mixture import Mixture
from .particles import Particles
from .pool import Pool
from .strategy import evaluated, find_peaks, sample
from .target import FEW_DIMENSIONS, Goal, Samples, Target
from .weights import effective_size, from_logs, resample

Targets = Callable[[Array], Target]
"""For some sources, the target that gives each of them an equal block of the points, in turn."""
Hints = Mapping[int, tuple[Array, Array]]
"""For any of the sources, points and weights that roughly follow its posterior. See `strategy.sample`."""

_GROUP = 50  # sources, at most
_LEARNT = 12  # sources of a group that the proposal is fitted to, in each round
_FEWEST = 20  # posterior samples of each source
_POOREST = 0.02  # effective draws for each draw, below which a source is analysed alone
_ISLANDS, _ISLAND = 4, 64  # for each source, and the particles of each, where importance sampling does not serve
_MOST_BRIDGES = 6, 24  # for the evidences to agree, and then for the samples to be enough


def groups(features: Array, rows: Array) -> Iterator[Array]:
    """Halve the rows along the direction in which their features differ most, until the groups are small.

    Each is in order along that direction.
    """
    centred = features[rows] - features[rows].mean(axis=0)
    rows = rows[np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")]
    if len(rows) <= _GROUP:
        yield rows
    else:
        for half in np.array_split(rows, 2):
            yield from groups(features, half)


def _levelled(values: Array, weights: Array) -> Array:
    """ln L less its posterior mean, so that a loud source counts no more than a quiet one."""
    usable = weights > 0
    return np.asarray(values - np.average(values[usable], weights=weights[usable]))


def _searched(targets: Targets, rows: Array, goal: Goal, rng: np.random.Generator) -> Pool:
    """The peaks of a source near each end of the group."""
    pool = Pool(targets(rows[:1]))
    for row in np.unique(rows[[len(rows) // 10, -1 - len(rows) // 10]]):
        target = targets(np.array([row]))
        for points, values, weights in find_peaks(target, max(goal.population(target) // 2, 208), rng).rounds:
            pool.add(points, _levelled(values, weights), weights, trust=0.3)
    return pool


def _widened(targets: Targets, rows: Array, pool: Pool, count: int, rng: np.random.Generator) -> Mixture:
    """Fit the proposal to the posteriors of sources all through the group, from `count` draws for each."""
    for _ in range(2):
        chosen = rng.permutation(rows)[:_LEARNT]
        (points, density), target = pool.fit(rng).draw(count * len(chosen), rng), targets(chosen)
        with target.estimated():
            values = target(points)
        for own in np.split(np.arange(len(points)), len(chosen)):
            weights = from_logs(values[own] - density[own])
            # A source that the proposal covers badly has few effective draws, and the most need of them.
            trust = math.sqrt(count / effective_size(weights))
            pool.add(points[own], _levelled(values[own], weights), weights, trust)
    return pool.fit(rng)


def _equally_weighted(
    points: Array, values: Array, weights: Array, kept: int, evidence: tuple[float, float], rng: np.random.Generator
) -> Samples:
    """ln of an unbiased estimate is low by half its variance. That would not average away, so it is added."""
    chosen, (log_evidence, error) = resample(weights, kept, rng), evidence
    effective = effective_size(np.unique(values[chosen], return_counts=True)[1])
    return Samples(points[chosen], values[chosen], log_evidence + error**2 / 2, error, effective)


def _less_correlation(samples: Samples, effective: float, count: int) -> Samples:
    """They were chosen from `count` points that were worth only so many `effective` ones. The variances add."""
    return replace(samples, effective_samples=1 / (1 / samples.effective_samples + max(1 / effective - 1 / count, 0)))


def _by_importance(target: Target, mixture: Mixture, own: Goal, rng: np.random.Generator) -> Samples | None:
    kept = own.wanted(target)
    needed, draws = max(THINNING * kept, own.evidence_error**-2), Draws(mixture)
    batch = 3 * needed
    while True:
        draws.extend(target, int(min(batch, 100_000)), rng)
        if draws.effective >= needed:
            return _equally_weighted(*draws.weighted(), kept, (draws.log_evidence, draws.error), rng)
        if draws.count * _POOREST > max(draws.effective, needed / 4):
            return None
        batch = np.clip(1.1 * (needed / draws.effective - 1) * draws.count, needed, 2 * draws.count)


def _bridge(target: Target, mixture: Mixture, sources: int, effort: float, rng: np.random.Generator) -> Particles:
    """Islands for each source, all moved at once from the mixture to their posteriors. See islands.py.

    An `effort` below 1 takes that share of the islands, and of the steps.
    """
    islands = sources * round(effort * _ISLANDS)
    count = islands * _ISLAND
    points, density = mixture.draw(4 * count, rng)
    values = target(points)
    # The steps in temperature are chosen for all together, which takes the sources' likelihoods at one level.
    levels = np.quantile(np.maximum(values - density, -1e300).reshape(sources, -1), 0.95, axis=1)

    def level(size: int) -> Array:
        return np.repeat(levels, size // sources)

    levelled = Target(lambda points: target(points) - level(len(points)), target.periodic, np.inf)
    particles = Particles(points, values - level(len(points)), islands, density)
    while particles.beta < 1:
        particles.heat(0.6 * count)
        particles.resample(count, np.zeros(len(particles.values)), rng)
        particles.move(levelled, mixture, effort, rng)
    particles.values += level(count)
    particles.log_weights += level(count)
    return particles


def _by_islands(
    targets: Targets, rows: Array, pool: Pool, own: Goal, rng: np.random.Generator
) -> Iterator[Samples | None]:
    """The first islands only shape the proposal, which must cover every source. More are added until they suffice."""
    target, runs = targets(rows), []
    kept = own.wanted(target)
    for chosen in (rng.permutation(rows)[:_LEARNT], rows):
        learnt = _bridge(targets(chosen), pool.fit(rng), len(chosen), 0.5, rng)
        for each in np.split(np.arange(len(learnt.values)), len(chosen)):
            pool.add(learnt.points[each], learnt.values[each] - learnt.values[each].mean(), np.ones(len(each)))
    mixture = pool.fit(rng)
    mixture.widen(1.3)
    while True:
        runs.append(_bridge(target, mixture, len(rows), 1.0, rng))
        points, values, log_weights = (
            np.concatenate([np.stack(np.split(getattr(run, name), len(rows))) for run in runs], axis=1)
            for name in ("points", "values", "log_weights")
        )
        logs = log_weights[:, ::_ISLAND]
        # One source's few islands may agree by chance, so its error is no less than the group's.
        variances = logs.shape[1] * special.softmax(logs, axis=1).var(axis=1, ddof=1)
        errors = np.sqrt(np.maximum(variances, variances.mean()))
        # An island's particles are correlated. The sources count equally, so it is their variances that are averaged.
        islands = points.reshape(*logs.shape, _ISLAND, -1)
        effective = stats.hmean(list(map(effective_draws, islands, special.softmax(logs, axis=1), strict=True)))
        agreed = errors.min() <= 3 * own.evidence_error
        enough = agreed and values.shape[1] >= 2 * kept and effective >= kept
        if enough or len(runs) >= _MOST_BRIDGES[int(agreed)]:
            break
    for row, evidence in enumerate(special.logsumexp(logs, axis=1, b=1 / logs.shape[1])):
        if enough and errors[row] < 7 * own.evidence_error:
            weighted = points[row], values[row], from_logs(log_weights[row])
            samples = _equally_weighted(*weighted, kept, (evidence, errors[row]), rng)
            yield _less_correlation(samples, effective, values.shape[1])
        else:
            yield None


def _alone(target: Target, own: Goal, hints: tuple[Array, Array] | None, rng: np.random.Generator) -> Samples:
    found = sample(target, own, rng, hints)
    evidence = found.log_evidence, found.log_evidence_error
    weights = np.ones(len(found.points))
    samples = _equally_weighted(found.points, found.log_likelihoods, weights, own.wanted(target), evidence, rng)
    return _less_correlation(samples, found.effective_samples, len(weights))


def _of_group(targets: Targets, rows: Array, own: Goal, hints: Hints, rng: np.random.Generator) -> Sequence[Samples]:
    each = [targets(np.array([row])) for row in rows]
    found: Sequence[Samples | None] = [None] * len(rows)
    if len(rows) > 3:
        pool = _searched(targets, rows, own, rng)
        for row, target in zip(rows, each, strict=True):
            if row in hints and (hinted := evaluated(target, *hints[row])):
                points, values, weights = hinted
                pool.add(points, _levelled(values, weights), weights)
        if each[0].dimensions <= FEW_DIMENSIONS:
            mixture = _widened(targets, rows, pool, own.population(each[0]) // 4, rng)
            found = [_by_importance(target, mixture, own, rng) for target in each]
        else:
            found = list(_by_islands(targets, rows, pool, own, rng))
    return [
        samples or _alone(target, own, hints.get(row), rng)
        for samples, target, row in zip(found, each, rows, strict=True)
    ]


def sample_each(
    targets: Targets, features: Array, goal: Goal, rng: np.random.Generator, hints: Hints | None = None
) -> list[Samples]:
    """As many samples of each source, so that together they meet the `goal`. Sources with like `features` are alike.

    Each evidence is good to twice the goal's error, or better if their mean needs it.
    """
    count, first = len(features), targets(np.arange(1))
    spare = 1.1 if first.dimensions <= FEW_DIMENSIONS else 2.2  # correlated samples may be worth half their number
    kept = max(math.ceil(spare * goal.wanted(first) / count), _FEWEST)
    error = min(goal.evidence_error * min(math.sqrt(count), 2), max(goal.evidence_error, 0.25))
    own, found = replace(goal, evidence_error=error, effective_samples=kept), dict[int, Samples]()
    for rows in groups(features, np.arange(count)):
        found |= dict(zip(rows.tolist(), _of_group(targets, rows, own, hints or {}, rng), strict=True))
    return [found[row] for row in range(count)]


def joined(each: Sequence[Samples], rng: np.random.Generator) -> Samples:
    """The equal mixture, with each point's source in a last column, and the mean ln evidence.

    Its error is the sampler's and that from the number of sources.
    """
    points = np.vstack([np.column_stack([own.points, np.full(len(own.points), row)]) for row, own in enumerate(each)])
    values, order = np.concatenate([own.log_likelihoods for own in each]), rng.permutation(len(points))
    evidences, errors = np.array([(own.log_evidence, own.log_evidence_error) for own in each]).T
    effective = sum(own.effective_samples for own in each)
    return Samples(points[order], values[order], evidences.mean(), mean_error(evidences, errors), effective)


def mean_error(values: Array, errors: Array) -> float:
    """The standard error of a mean over sources. Their scatter includes their own `errors`, unless they are few."""
    scatter = values.var(ddof=1) if len(values) > 1 else 0.0
    return float(np.sqrt(max(scatter, np.mean(errors**2)) / len(values)))
