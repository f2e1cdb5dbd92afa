"""One analysis of a study: its likelihood, its identity and its result."""

import copy
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bilby
import pandas as pd
from bilby.core.sampler.base_sampler import Error, Sampler
from bilby.core.utils import logger, random

from .. import user_code
from ..data.conditioned import ConditionedData
from ..errors import SamplingError
from ..likelihoods.base import RingdownLikelihood
from ..likelihoods.binary import PostMergerRingdownLikelihood
from ..models.registry import model_named
from ..models.variants import POSTMERGER, is_deviation
from ..modes import mode_of
from ..samplers.plugin import NAME
from ..samplers.registry import SAMPLERS
from ..storage import digest
from .plan import Analysis
from .study import Study


def _priors(study: Study, analysis: Analysis, known: set[str]) -> Any:
    """The ini file's priors, less those for other models."""
    priors = copy.deepcopy(study.priors)
    priors.update(analysis.variation.priors)
    if not analysis.modes:  # a user's waveform, whose names are its own
        return priors
    own, first = set(map(str, analysis.modes)), analysis.modes[0]
    known = known | own | set(map(str, study.settings.modes))
    for name in list(priors):
        wanted = name in analysis.variant if is_deviation(name) else mode_of(name) in own
        if mode_of(name) and not wanted:
            del priors[name]
            if mode_of(name) not in known and not study.settings.waveform:
                logger.warning(f"No model has the mode {mode_of(name)}, so the prior for {name} is left out.")
    if first not in study.settings.modes[:1]:  # ratios are over the first mode, which here is another
        priors.pop(f"amplitude_ratio_{first}", None)
    return priors


def build_likelihood(
    study: Study, analysis: Analysis, known_modes: set[str], data: ConditionedData | None = None
) -> RingdownLikelihood:
    """`known_modes` are those of the study's other models. `data` replaces the study's own."""
    variation, priors = analysis.variation, _priors(study, analysis, known_modes)
    settings = study.settings.of_one_analysis(modes=analysis.modes, start=analysis.start, **variation.settings)
    if variation.delay:
        settings = settings.of_one_analysis(start=str(settings.start_seconds + variation.delay))
    settings = model_named(analysis.variant, settings).apply_variant(analysis.variant, priors, settings)
    data = data or study.conditioned(settings, variation.rate, variation.band_scale)
    shared: dict[str, Any] = {"data": data}
    if study.placement.sources and not study.placement.fixed.keys() & variation.priors.keys():
        shared["placement"] = study.placement
    kind = (
        PostMergerRingdownLikelihood if settings.model == POSTMERGER != study.settings.model else study.likelihood_class
    )
    return kind(data.interferometers, priors, settings, **shared, **study.likelihood_options)


def fingerprint(study: Study, likelihood: RingdownLikelihood) -> str:
    """A hash of everything that decides the result: data, settings, priors, sampler, seed and version."""
    arguments = study.arguments
    functions = [
        arguments.generation_function,
        arguments.likelihood_type,
        likelihood.priors.conversion_function.__qualname__,
        *user_code.own_file_hashes([*type(likelihood).__mro__, likelihood.priors.conversion_function, study.generate]),
    ]
    parts = [
        likelihood.identity(),
        arguments.sampler,
        study.sampler_options,
        arguments.sampling_seed,
        functions,
        study.injection,
    ]
    return digest(parts)


def _with_own_sampler(kind: Any, likelihood: RingdownLikelihood, generate: Any, injection: Any, **options: Any) -> Any:
    """bilby.run_sampler has no way to skip listing the installed packages, which takes longer than the analysis."""
    start = time.perf_counter()
    options["meta_data"]["likelihood"] = likelihood.meta_data
    result = kind(likelihood, likelihood.priors, use_ratio=True, soft_init=True, **options).run_sampler()
    result.sampling_time = time.perf_counter() - start
    result.log_bayes_factor, result.log_noise_evidence = result.log_evidence, likelihood.noise_log_likelihood()
    result.log_evidence += result.log_noise_evidence
    if injection is not None:
        result.injection_parameters = generate(generate(injection), likelihood=likelihood)
    if generate:
        result.samples_to_posterior(likelihood, result.priors, generate)
    return result


@contextmanager
def _stock_errors(sampler: str) -> Iterator[None]:
    try:
        yield
    except Error as error:  # such as a sampler that is not installed, or a chain that has not burnt in
        raise SamplingError(f"{sampler}: {error}") from error


def sample(study: Study, likelihood: RingdownLikelihood, label: str, outdir: Path, posterior: bool = True) -> Any:
    """The bilby result. Its seed comes from the fingerprint, so it does not depend on the order of a scan.

    Without `posterior`, only its evidence is sure to be there.
    """
    identity = fingerprint(study, likelihood)
    random.seed(int(identity[:8], 16))
    options = {
        name: value for name, value in study.sampler_options.items() if name not in Sampler.sampling_seed_equiv_kwargs
    }
    options |= {"label": label, "meta_data": {"fingerprint": identity}}
    if kind := SAMPLERS.get(study.arguments.sampler):
        return _with_own_sampler(
            kind, likelihood, study.generate if posterior else None, study.injection, outdir=str(outdir), **options
        )
    # In a folder of its own, since a stock sampler would resume any checkpoint with the same label.
    with TemporaryDirectory() as scratch, _stock_errors(study.arguments.sampler):
        result = bilby.run_sampler(
            likelihood,
            likelihood.priors,
            sampler=study.arguments.sampler,
            outdir=scratch,
            conversion_function=study.generate,
            injection_parameters=study.injection,
            save=False,
            **options | {"check_point_plot": False},
        )
    result.outdir = str(outdir)
    return result


def warm_up(study: Study, likelihood: RingdownLikelihood) -> None:
    """Compile the kernels that this analysis needs."""
    study.generate(pd.DataFrame([likelihood.warm_up()]), likelihood, likelihood.priors)


def expected_seconds(study: Study, likelihood: RingdownLikelihood) -> float:
    """To a factor of a few, from the likelihood's speed and how many calls such an analysis takes."""
    if study.arguments.sampler != NAME:
        return 600.0
    collapsed = likelihood.collapsed(likelihood.priors)
    dimensions = len(set(likelihood.priors.non_fixed_keys) - set(collapsed.integrated if collapsed else []))
    points, evaluate = (
        likelihood.priors.sample_subset(likelihood.priors.keys(), 500) | likelihood.draw_source(),
        (collapsed or likelihood).log_likelihood_ratio,
    )
    evaluate(points)
    start = time.perf_counter()
    evaluate(points)
    each = (time.perf_counter() - start) / 500 + 2e-6
    one = 0.03 + each * study.sampler_options.get("particles", 2000) * (20 if dimensions <= 5 else 60 * dimensions)
    return one * (1 + len(likelihood.placement.sources or ()) / 15)
