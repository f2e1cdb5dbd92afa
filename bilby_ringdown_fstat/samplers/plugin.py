"""`ringdown_batch`, as bilby and bilby_pipe load it."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from bilby.core.utils import random

from ..arrays import Array
from ..data.sources import SOURCE
from ..likelihoods.base import RingdownLikelihood
from .averaging import joined, sample_each
from .base import BatchSampler
from .spectrum import Spectrum
from .strategy import sample
from .target import Goal, Samples, Target

NAME = "ringdown_batch"


class RingdownBatch(BatchSampler):
    """For likelihoods that take a dict of arrays: tempering, then importance sampling or sequential Monte Carlo.

    Parameters
    ----------
    evidence_error : the largest standard error of ln evidence.
    effective_samples : the fewest effective posterior samples: by default 5000, or 1000 above seven dimensions.
    particles : how many search for peaks, in up to five dimensions; twice as many up to seven, and then four times.
        The SNR changes that again, from a third to twice.
    max_evaluations : the number of likelihood evaluations after which `SamplingError` is raised.
    collapse : integrate out amplitudes, or a binary's distance and phase, if their priors allow, and draw them after.
    seed : seeds bilby's generator, and so the reconstruction too.
    """

    sampler_name = NAME
    averages = True
    default_kwargs = asdict(Goal()) | {"collapse": True, "seed": None}

    @classmethod
    def get_expected_outputs(cls, outdir: Any = None, label: Any = None) -> tuple[list[str], list[str]]:
        """None: a run takes seconds, so an evicted job starts again."""
        return [], []

    def _spectrum(self, keys: list[str], periodic: Array) -> Spectrum | None:
        if not isinstance(self.likelihood, RingdownLikelihood) or not self.likelihood.model.modes:
            return None
        modes = self.likelihood.model.term_modes
        terms = [modes.index(mode) for mode in dict.fromkeys(modes)]  # a mode's +m and -m parts move together
        return Spectrum(partial(self._frequencies, keys, terms), periodic, self.likelihood.model.exchangeable)

    def _frequencies(self, keys: list[str], terms: list[int], points: Array) -> Array:
        omega = self.likelihood.model.frequencies({**self.likelihood.fixed, **self._parameters(keys, points)})
        return np.broadcast_to(omega[..., terms], (len(points), len(terms)))

    def _sample(
        self, evaluate: Any, keys: list[str], goal: Goal, hints: tuple[Array, Array] | None = None, **options: Any
    ) -> Samples:
        if SOURCE in self.parameters:
            return self._average(evaluate, keys, goal, hints, **options)
        target = self._target(evaluate, keys, goal, **options)
        target.spectrum = self._spectrum(keys, target.periodic)
        samples = sample(target, goal, random.rng, hints, searched=True)
        self.result.num_likelihood_evaluations += target.evaluations
        return samples

    def _average(
        self, evaluate: Any, keys: list[str], goal: Goal, hints: tuple[Array, Array] | None, **options: Any
    ) -> Samples:
        """Sample every source. The first evidences that are not a guide's are the result's, as with one source."""
        made: list[Target] = []
        spectrum = self._spectrum(keys, self._periodic(keys))

        def targets(rows: Array) -> Target:
            target = self._target(evaluate, keys, goal, sources=rows, **options)
            target.spectrum, target.budget = spectrum, len(rows) * target.budget
            made.append(target)
            return target

        by_source = {}
        if hints is not None:
            points, sources, weights = hints[0][:, :-1], hints[0][:, -1].astype(int), hints[1]
            by_source = {row: (points[sources == row], weights[sources == row]) for row in np.unique(sources)}
        each = sample_each(targets, self.likelihood.solver.features(), goal, random.rng, by_source)
        self.result.num_likelihood_evaluations += sum(target.evaluations for target in made)
        if not options.get("free"):
            evidences, errors = np.array([(own.log_evidence, own.log_evidence_error) for own in each]).T
            self.result.meta_data.setdefault("sources", {"log_bayes_factor": evidences, "log_bayes_factor_err": errors})
        return joined(each, random.rng)

    def _hints(self) -> tuple[Array, Array] | None:
        """Weighted points from the amplitudes' marginal, which shows peaks that sampling them directly can lose.

        In an average, their last column is the source.
        """
        guide, keys = self.likelihood.guide(self.priors), self.search_parameter_keys
        outer = [key for key in keys if guide and key not in guide.integrated]
        if not outer:
            return None
        goal = Goal(effective_samples=20_000)
        marginal = self._sample(guide.estimate, outer, goal, free=True)
        parameters = self._parameters(outer, marginal.points)
        weights = 1.0
        parameters |= guide.draw(parameters, random.rng)
        for key in (key for key in keys if key not in outer):
            density = self.priors[key].prob(parameters[key])
            weights = weights * density / (density.max() or 1.0)
        columns = [self.priors[key].cdf(parameters[key]) for key in keys]
        return np.column_stack([*columns, marginal.points[:, len(outer) :]]), np.asarray(weights)

    def _posterior(self, goal: Goal) -> tuple[dict[str, Any], Samples]:
        likelihood, keys, evaluate = self.likelihood, self.search_parameter_keys, self._evaluate
        ours = isinstance(likelihood, RingdownLikelihood)
        profile = ours and likelihood.settings.statistic == "profile"
        collapsed = likelihood.collapsed(self.priors) if profile or (ours and self.kwargs["collapse"]) else None
        outer = [key for key in keys if collapsed and key not in collapsed.integrated]
        if collapsed is None or not outer:
            samples = self._sample(evaluate, keys, goal, self._hints() if ours else None)
            return self._parameters(keys, samples.points), samples
        marginal = self._sample(collapsed.log_likelihood_ratio, outer, goal, estimate=collapsed.estimate)
        offset = 0 if self.use_ratio else likelihood.noise_log_likelihood()
        if profile:
            samples = self._sample(evaluate, outer, goal)
            values = samples.log_likelihoods
        else:
            samples, values = marginal, marginal.log_likelihoods + offset
        parameters = self._parameters(outer, samples.points)
        if outer != keys:
            parameters |= collapsed.draw(parameters, random.rng)
            values = evaluate(parameters)
        evidence, error = marginal.log_evidence + offset, marginal.log_evidence_error
        return parameters, Samples(samples.points, values, evidence, error, samples.effective_samples)
