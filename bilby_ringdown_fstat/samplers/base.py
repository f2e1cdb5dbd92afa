"""What our bilby samplers share: options, priors in batches, constraints, and filling the result."""

import copy
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from bilby.core.prior import JointPrior, Uniform
from bilby.core.sampler.base_sampler import Sampler
from bilby.core.utils import logger, random

from ..arrays import Array
from ..data.sources import SOURCE
from ..errors import RingdownError, SamplingError, suggestion
from ..likelihoods.base import RingdownLikelihood
from ..likelihoods.placement import NEEDS_OUR_SAMPLER
from .target import Goal, Samples, Target

# bilby_pipe passes these dynesty settings to every sampler, unless the ini file has sampler-kwargs.
_FROM_BILBY_PIPE = {"nlive", "naccept", "sample", "check_point_plot", "check_point_delta_t", "print_method"}
_WITHOUT_EFFECT = {"resume", "npool", "verbose", "print_progress", "check_point"}
_CONSTRAINT_DRAWS = 100_000


def goal_from(options: dict[str, Any]) -> Goal:
    """From a sampler's options."""
    return Goal(**{name: options[name] for name in asdict(Goal()) if name in options})


class BatchSampler(Sampler):
    """For likelihoods that take a dict of arrays. A subclass gives `_posterior`."""

    sampling_seed_key = "seed"
    averages = False  # whether it takes a likelihood with many sources

    @classmethod
    def checked_options(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The sampler's own options among `given`. bilby would drop a misspelt one with only a warning."""
        options = {name.replace("-", "_"): value for name, value in given.items()}
        options = {name: value for name, value in options.items() if name not in _FROM_BILBY_PIPE | _WITHOUT_EFFECT}
        for name in options:
            if name not in cls.default_kwargs and name not in Sampler.sampling_seed_equiv_kwargs:
                raise RingdownError(
                    f"{cls.sampler_name} has no option '{name}'. {suggestion(name, cls.default_kwargs)}"
                )
        goal_from(options)
        return options

    def _initialise_parameters(self) -> None:
        """bilby tries the likelihood at draws from the priors, and an averaged one needs a source beside them."""
        super()._initialise_parameters()
        if isinstance(self.likelihood, RingdownLikelihood) and self.likelihood.placement.sources:
            if not self.averages:
                raise RingdownError(NEEDS_OUR_SAMPLER)
            self.parameters[SOURCE] = self.likelihood.placement.typical

    @property
    def external_sampler_name(self) -> str:
        return "bilby_ringdown_fstat"

    def _translate_kwargs(self, kwargs: dict[str, Any]) -> dict[str, Any]:
        options = self.checked_options(kwargs)
        kwargs.clear()
        kwargs.update(options)
        return super()._translate_kwargs(kwargs)

    def _check_cached_result(self, result_class: Any = None) -> None:
        """bilby would reuse a result from another sampler, seed or goal."""
        self.cached_result = None

    def _parameters(self, keys: list[str], points: Array) -> dict[str, Any]:
        """Prior by prior, because ConditionalPriorDict.rescale gives every key the same column of an array.

        A column after those of the `keys` is the source.
        """
        columns, values = dict(zip(keys, points.T.copy(), strict=False)), dict(self.parameters)
        for key in getattr(self.priors, "sorted_keys", keys):
            if key in columns:
                conditions = {name: values[name] for name in getattr(self.priors[key], "required_variables", ())}
                values[key] = self.priors[key].rescale(columns[key], **conditions)
        source = {SOURCE: points[:, -1]} if points.shape[1] > len(keys) else {}
        return {key: values[key] for key in keys} | self.parameters | source

    def _allowed(self, keys: list[str], points: Array) -> Array:
        return np.asarray(self.priors.evaluate_constraints(self._parameters(keys, points)), dtype=bool)

    def _evaluate(self, parameters: dict[str, Any]) -> Any:
        return (self.likelihood.log_likelihood_ratio if self.use_ratio else self.likelihood.log_likelihood)(parameters)

    def _target(
        self, evaluate: Any, keys: list[str], goal: Goal, free: bool = False, estimate: Any = None, sources: Any = None
    ) -> Target:
        """`evaluate` and `estimate` take parameters. With `free`, the constraints are ignored.

        Each of the `sources` gets an equal block of the points.
        """
        constrained = bool(self.priors.constraint_keys) and not free

        def on_cube(function: Callable[[dict[str, Any]], Any], points: Array) -> Array:
            if sources is not None:
                points = np.column_stack([points, np.repeat(sources, len(points) // len(sources))])
            allowed = self._allowed(keys, points) if constrained else slice(None)
            values = np.full(len(points), -np.inf)
            found = function(self._parameters(keys, points[allowed]))
            if np.shape(found) != values[allowed].shape:
                raise SamplingError(
                    f"{self.sampler_name} needs a likelihood that gives one value for each row of a dict of arrays."
                )
            values[allowed] = found
            return values

        estimate = estimate and partial(on_cube, estimate)
        return Target(partial(on_cube, evaluate), self._periodic(keys), goal.max_evaluations, estimate)

    def _periodic(self, keys: list[str]) -> Array:
        return np.array([self.priors[key].boundary == "periodic" for key in keys])

    def _posterior(self, goal: Goal) -> tuple[dict[str, Any], Samples]:
        """The posterior's parameters, and the run that made them, with the full evidence."""
        raise NotImplementedError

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
            raise RingdownError(f"Every parameter is fixed, so {self.sampler_name} has nothing to sample.")
        if joint := [key for key, prior in self.priors.items() if isinstance(prior, JointPrior)]:
            raise RingdownError(
                f"{self.sampler_name} cannot draw the joint prior of {', '.join(joint)} in batches. Use dynesty."
            )
        if self.kwargs["seed"] is not None:
            random.seed(self.kwargs["seed"])
        goal, result, keys = goal_from(self.kwargs), self.result, self.search_parameter_keys
        share, share_error = self._allowed_share(goal.evidence_error / 4)
        if share_error:
            goal = replace(goal, evidence_error=max(0.96 * goal.evidence_error, 1e-3))
        result.num_likelihood_evaluations = 0
        parameters, samples = self._posterior(goal)
        if SOURCE in parameters:
            result.search_parameter_keys = keys = [*keys, SOURCE]
            result.priors = copy.copy(result.priors)
            result.priors[SOURCE] = Uniform(-0.5, len(self.likelihood.placement.sources) - 0.5, SOURCE)
        result.sampler = self.sampler_name
        result.samples = np.transpose([parameters[key] for key in keys])
        result.log_likelihood_evaluations = samples.log_likelihoods
        result.log_evidence = samples.log_evidence - share
        result.log_evidence_err = float(np.hypot(samples.log_evidence_error, share_error))
        if SOURCE in parameters:  # their mean is the result's, which has had the constraints' share divided out
            each = result.meta_data["sources"]["log_bayes_factor"]
            each += result.log_evidence - (not self.use_ratio) * self.likelihood.noise_log_likelihood() - each.mean()
        # bilby combines the evidences of parallel runs only if they have nested samples.
        weights = np.full(len(result.samples), 1 / len(result.samples))
        table = np.column_stack([result.samples, weights, samples.log_likelihoods])
        result.nested_samples = pd.DataFrame(table, columns=[*keys, "weights", "log_likelihood"], copy=False)
        result.meta_data["effective_samples"] = samples.effective_samples
        logger.info(
            f"{self.sampler_name}: {samples.effective_samples:.0f} effective samples from "
            f"{result.num_likelihood_evaluations} likelihood evaluations."
        )
        return result
