"""A scan's evidences on a trial's data, and the largest Bayes factor among them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..data.conditioned import ConditionedData
from ..likelihoods.base import RingdownLikelihood
from ..samplers.repeated import Fit, RepeatedBatch
from ..solvers.base import Solver
from ..studies.work import collected_warnings
from ..studies.workers import run_all
from .base import Trial, Trials

_CONTENDING = 2.5  # in ln B below a trial's largest: five times the error of a rough value
_PACKAGE = __name__.partition(".")[0]


@dataclass(frozen=True)
class Searched:
    """By each analysis's place: its likelihood, its fit, and its ln Bayes factor against the null."""

    likelihoods: dict[int, RingdownLikelihood]
    fits: dict[int, Fit]
    against_null: dict[int, float]

    @property
    def loudest(self) -> int:
        """The place of the largest."""
        return max(self.against_null, key=self.against_null.__getitem__)

    @property
    def visited(self) -> dict[int, Any]:
        """For `Search.learn`."""
        return {place: fit.visited for place, fit in self.fits.items()}


class Search:
    """The analyses of some `trials`, whose first model is the null, with a sampler for each that can `learn`."""

    def __init__(self, trials: Trials) -> None:
        self._trials, analyses = trials, trials.analyses
        self.samplers = [RepeatedBatch(likelihood, trials.study.sampler_options) for likelihood in trials.silent]
        nulls = {each.start: place for place, each in enumerate(analyses) if each.model == analyses[0].model}
        # For each other model's analysis, the place of the null's from the same start.
        self.nulls = {place: nulls[each.start] for place, each in enumerate(analyses) if place not in nulls.values()}

    def _likelihoods(
        self, data: ConditionedData, places: Iterable[int], checked: bool
    ) -> dict[int, RingdownLikelihood]:
        cuts: dict[tuple[float, int], Solver] = {}
        found = {}
        for place in sorted(places, reverse=True):  # the null comes last, so that it can share another's solver
            silent = self._trials.silent[place]
            if not type(silent).__module__.startswith(_PACKAGE):  # a user's subclass may keep more of its data
                found[place] = self._trials.likelihood(self._trials.analyses[place], data)
                continue
            key = silent.settings.start_seconds, silent.solver.segments[0].count
            found[place] = silent.with_data(data, None if silent.placement.sources else cuts.get(key))
            cuts[key] = found[place].solver
            for segment in cuts[key].segments if checked else ():
                segment.noise.enforce(segment.name, refuse=silent.settings.noise_check)
        return dict(sorted(found.items()))

    def __call__(self, data: ConditionedData, checked: bool = False, only: int | None = None) -> Searched:
        """Every analysis, or `only` one and its null, with bilby's generator. `checked` noise may be refused."""
        nulls = self.nulls if only is None else {only: self.nulls[only]}
        likelihoods = self._likelihoods(data, {*nulls, *nulls.values()}, checked)
        fits = {place: self.samplers[place].fit(each, rough=len(nulls) > 1) for place, each in likelihoods.items()}
        while True:
            against = {place: fits[place].log_bayes_factor - fits[nulls[place]].log_bayes_factor for place in nulls}
            near = [place for place in nulls if against[place] > max(against.values()) - _CONTENDING]
            if not (rough := sorted({each for place in near for each in (place, nulls[place]) if fits[each].rough})):
                return Searched(likelihoods, fits, against)
            fits |= {place: self.samplers[place].fit(likelihoods[place]) for place in rough}

    @property
    def shares_proposals(self) -> bool:
        """Whether every analysis has learnt one."""
        return all(sampler.has_learnt for sampler in self.samplers)

    def record(self, searched: Searched) -> dict[str, Any]:
        """The largest Bayes factor, and where it is."""
        analysis, value = self._trials.analyses[searched.loudest], searched.against_null[searched.loudest]
        return {"log10_bayes_factor": value / np.log(10), "model": analysis.model, "start": analysis.start}

    def learn(self, pilots: Sequence[dict[int, Any]]) -> None:
        """From what each pilot `visited`."""
        for place, sampler in enumerate(self.samplers):
            if visited := [pilot[place] for pilot in pilots if place in pilot]:
                sampler.learn(visited)


def _quietly[Outcome](pilot: Callable[[Trial], Outcome], trial: Trial) -> Outcome:
    with collected_warnings():
        return pilot(trial)


def run_pilots[Outcome](pilot: Callable[[Trial], Outcome], trials: Sequence[Trial], workers: int) -> list[Outcome]:
    """In order. Pilots only shape proposals, so one that fails is left out, and the trials will show its fault."""
    outcomes = {trial.index: outcome for trial, outcome in run_all(partial(_quietly, pilot), trials, workers)}
    return [outcomes[index] for index in sorted(outcomes) if not isinstance(outcomes[index], BaseException)]
