"""`ringdown_batch`, as bilby and bilby_pipe load it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from bilby.core.prior import JointPrior
from bilby.core.sampler.base_sampler import Sampler
from bilby.core.utils import logger, random

from ..arrays import Array
from ..errors import RingdownError, SamplingError, suggestion
from ..likelihoods.base import RingdownLikelihood
from .strategy import sample
from .target import Goal, Samples, Target

NAME = "ringdown_batch"
# bilby_pipe passes these dynesty settings to every sampler, unless the ini file has sampler-kwargs.
_FROM_BILBY_PIPE = {"nlive", "naccept", "sample", "check_point_plot", "check_point_delta_t", "print_method"}
_WITHOUT_EFFECT = {"resume", "npool", "verbose", "print_progress", "check_point"}
_CONSTRAINT_DRAWS = 100_000


def _goal(options: dict[str, Any]) -> Goal:
    return Goal(**{name: options[name] for name in asdict(Goal()) if name in options})


def checked_options(given: dict[str, Any]) -> dict[str, Any]:
    """The sampler's own options among `given`. bilby would drop a misspelt one with only a warning."""
    options = {name.replace("-", "_"): value for name, value in given.items()}
    options = {name: value for name, value in options.items() if name not in _FROM_BILBY_PIPE | _WITHOUT_EFFECT}
    for name in options:
        if name not in RingdownBatch.default_kwargs and name not in Sampler.sampling_seed_equiv_kwargs:
            raise RingdownError(f"{NAME} has no option '{name}'. {suggestion(name, RingdownBatch.default_kwargs)}")
    _goal(options)
    return options


class RingdownBatch(Sampler):
    """For likelihoods that take a dict of arrays: tempering, then importance sampling or sequential Monte Carlo.

    Parameters
    ----------
    evidence_error : the largest standard error of ln evidence.
    effective_samples : the fewest effective posterior samples: by default 5000, or 1000 above seven dimensions.
    particles : how many search for peaks, in up to five dimensions; four times as many in more.
    max_evaluations : the number of likelihood evaluations after which `SamplingError` is raised.
    collapse : integrate the time-domain likelihood's amplitudes out, where their priors allow, and draw them after.
    seed : seeds bilby's generator, and so the reconstruction too.
    """

    sampler_name = NAME
    sampling_seed_key = "seed"
    default_kwargs = asdict(Goal()) | {"collapse": True, "seed": None}

    @property
    def external_sampler_name(self) -> str:
        return "bilby_ringdown_fstat"

    @classmethod
    def get_expected_outputs(cls, outdir: Any = None, label: Any = None) -> tuple[list[str], list[str]]:
        """None: a run takes seconds, so an evicted job starts again."""
        return [], []

    def _translate_kwargs(self, kwargs: dict[str, Any]) -> dict[str, Any]:
        options = checked_options(kwargs)
        kwargs.clear()
        kwargs.update(options)
        return super()._translate_kwargs(kwargs)

    def _check_cached_result(self, result_class: Any = None) -> None:
        """bilby would reuse a result from another sampler, seed or goal. Running again is as quick as checking."""
        self.cached_result = None

    def _parameters(self, keys: list[str], points: Array) -> dict[str, Any]:
        """Prior by prior, because ConditionalPriorDict.rescale gives every key the same column of an array."""
        columns, values = dict(zip(keys, points.T.copy(), strict=True)), dict(self.parameters)
        for key in getattr(self.priors, "sorted_keys", keys):
            if key in columns:
                conditions = {name: values[name] for name in getattr(self.priors[key], "required_variables", ())}
                values[key] = self.priors[key].rescale(columns[key], **conditions)
        return {key: values[key] for key in keys} | self.parameters

    def _allowed(self, keys: list[str], points: Array) -> Array:
        return np.asarray(self.priors.evaluate_constraints(self._parameters(keys, points)), dtype=bool)

    def _sample(
        self,
        evaluate: Callable[[dict[str, Any]], Any],
        keys: list[str],
        goal: Goal,
        hints: Any = None,
        free: bool = False,
    ) -> Samples:
        """With `free`, the constraints are ignored."""
        constrained = bool(self.priors.constraint_keys) and not free

        def log_likelihood(points: Array) -> Array:
            allowed = self._allowed(keys, points) if constrained else slice(None)
            values = np.full(len(points), -np.inf)
            found = evaluate(self._parameters(keys, points[allowed]))
            if np.shape(found) != values[allowed].shape:
                raise SamplingError(f"{NAME} needs a likelihood that gives one value for each row of a dict of arrays.")
            values[allowed] = found
            return values

        periodic = np.array([self.priors[key].boundary == "periodic" for key in keys])
        target = Target(log_likelihood, periodic, goal.max_evaluations)
        samples = sample(target, goal, random.rng, hints)
        self.result.num_likelihood_evaluations += target.evaluations
        return samples

    def _hints(self) -> tuple[Array, Array] | None:
        """Weighted points from the amplitudes' marginal, which shows peaks that sampling them directly can lose."""
        guide, keys = self.likelihood.guide(self.priors), self.search_parameter_keys
        outer = [key for key in keys if guide and key not in guide.integrated]
        if not outer:
            return None
        parameters = self._parameters(
            outer, self._sample(guide.log_likelihood_ratio, outer, Goal(effective_samples=20_000), free=True).points
        )
        weights = 1.0
        parameters |= guide.draw(parameters, random.rng)
        for key in (key for key in keys if key not in outer):
            density = self.priors[key].prob(parameters[key])
            weights = weights * density / (density.max() or 1.0)
        return np.transpose([self.priors[key].cdf(parameters[key]) for key in keys]), np.asarray(weights)

    def _posterior(self, goal: Goal) -> tuple[dict[str, Any], Samples]:
        """The posterior's parameters, and the run that made them, with the full evidence."""
        likelihood, keys = self.likelihood, self.search_parameter_keys
        evaluate = likelihood.log_likelihood_ratio if self.use_ratio else likelihood.log_likelihood
        ours = isinstance(likelihood, RingdownLikelihood)
        profile = ours and likelihood.settings.statistic == "profile"
        collapsed = likelihood.collapsed(self.priors) if profile or (ours and self.kwargs["collapse"]) else None
        outer = [key for key in keys if collapsed and key not in collapsed.integrated]
        if collapsed is None or not outer:
            samples = self._sample(evaluate, keys, goal, self._hints() if ours else None)
            return self._parameters(keys, samples.points), samples
        samples = marginal = self._sample(collapsed.log_likelihood_ratio, outer, goal)
        if profile:
            samples = self._sample(evaluate, outer, goal)
        parameters = self._parameters(outer, samples.points)
        if outer != keys:
            parameters |= collapsed.draw(parameters, random.rng)
        return parameters, replace(
            samples,
            log_likelihoods=evaluate(parameters),
            log_evidence=marginal.log_evidence + (0 if self.use_ratio else likelihood.noise_log_likelihood()),
            log_evidence_error=marginal.log_evidence_error,
        )

    def _allowed_share(self, error: float) -> tuple[float, float]:
        """ln of the prior's share that meets the constraints, and its error. As with dynesty, it is divided out."""
        if not self.priors.constraint_keys:
            return 0.0, 0.0
        passed = tried = 0
        while tried < 300 * _CONSTRAINT_DRAWS:
            passed += int(
                self._allowed(self.search_parameter_keys, random.rng.random((_CONSTRAINT_DRAWS, self.ndim))).sum()
            )
            tried += _CONSTRAINT_DRAWS
            if passed and 1 / passed - 1 / tried < error**2:
                return float(np.log(passed / tried)), float(np.sqrt(1 / passed - 1 / tried))
            if not passed and tried >= 10 * _CONSTRAINT_DRAWS:
                break
        raise SamplingError(f"Only {passed} of {tried} draws from the prior meet the constraints. Narrow the priors.")

    def run_sampler(self) -> Any:
        """Fill and return the result."""
        if not self.ndim:
            raise RingdownError(f"Every parameter is fixed, so {NAME} has nothing to sample.")
        if joint := [key for key, prior in self.priors.items() if isinstance(prior, JointPrior)]:
            raise RingdownError(f"{NAME} cannot draw the joint prior of {', '.join(joint)} in batches. Use dynesty.")
        if self.kwargs["seed"] is not None:
            random.seed(self.kwargs["seed"])
        goal, result, keys = _goal(self.kwargs), self.result, self.search_parameter_keys
        share, share_error = self._allowed_share(goal.evidence_error / 4)
        if share_error:
            goal = replace(goal, evidence_error=max(0.96 * goal.evidence_error, 1e-3))
        result.num_likelihood_evaluations = 0
        parameters, samples = self._posterior(goal)
        result.sampler = NAME
        result.samples = np.transpose([parameters[key] for key in keys])
        result.log_likelihood_evaluations = samples.log_likelihoods
        result.log_evidence = samples.log_evidence - share
        result.log_evidence_err = float(np.hypot(samples.log_evidence_error, share_error))
        # bilby combines the evidences of parallel runs only if they have nested samples.
        result.nested_samples = pd.DataFrame(result.samples, columns=keys).assign(
            weights=1 / len(result.samples), log_likelihood=samples.log_likelihoods
        )
        result.meta_data["effective_samples"] = samples.effective_samples
        logger.info(
            f"{NAME}: {samples.effective_samples:.0f} effective samples from "
            f"{result.num_likelihood_evaluations} likelihood evaluations."
        )
        return result
