"""A bilby_pipe ini file, read by bilby_pipe's own parser and data generation, in this process."""

import copy
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
from bilby.core.utils import logger

from ..errors import RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..pipe.options import HOOKS, by_path, check_options, likelihood_class, likelihood_options
from ..samplers.plugin import NAME
from ..samplers.registry import SAMPLERS

_DEFAULTS = HOOKS | {"sampler": NAME, "idx": 0}
_IRRELEVANT = (
    "nds2",
    "frameCPP",
    "cosmology",
    "python bindings",
    "calibration_correction_type",
)  # in bilby_pipe's warnings


@dataclass(frozen=True)
class Study:
    """What an ini file asks for, with its strain loaded."""

    arguments: Any  # bilby_pipe's namespace
    interferometers: Any
    likelihood_class: type[RingdownLikelihood]
    likelihood_options: dict[str, Any]
    ringdown: dict[str, Any]
    priors: Any
    sampler_options: dict[str, Any]
    generate: Any
    injection: dict[str, Any] | None


def parse(ini: Path, overrides: Sequence[str], top_level: bool = False) -> Any:
    """bilby_pipe's namespace. The `top_level` one is for building a DAG."""
    from bilby_pipe.parser import create_parser
    from configargparse import ConfigFileParserException

    if not ini.is_file():
        raise RingdownError(f"There is no ini file {ini}.")
    parser = create_parser(top_level=top_level)
    parser.set_defaults(**_DEFAULTS)
    try:
        arguments, unknown = parser.parse_known_args([str(ini), *overrides])
    except (ConfigFileParserException, IndexError, ValueError) as error:
        raise RingdownError(f"Cannot read {ini}: {error}. Check that every {{ has its }}.") from None
    check_options(arguments, unknown)
    if arguments.gps_file or arguments.gps_tuple or (arguments.n_simulation or 0) > 1:
        raise RingdownError(
            "bilby_ringdown analyses one stretch of data. Use trigger-time, without gps-file, gps-tuple or "
            "n-simulation above 1."
        )
    if arguments.trigger_time is None:
        raise RingdownError(f"{ini} needs a trigger-time, near the peak.")
    if arguments.prior_dict is None and arguments.prior_file is None:
        raise RingdownError(f"{ini} needs a prior-dict or a prior-file.")
    if arguments.injection and not (arguments.injection_dict or arguments.injection_file):
        raise RingdownError("With injection = True, give an injection-dict or an injection-file.")
    return arguments


def given_options(words: Sequence[str]) -> tuple[Any, dict[str, str]]:
    """bilby_pipe's namespace for command-line `words` alone, and the words as lines of an ini file."""
    from bilby_pipe.parser import create_parser

    with NamedTemporaryFile(suffix=".ini") as empty:
        arguments, unknown = create_parser().parse_known_args([empty.name, *words])
    check_options(arguments, unknown)
    lines = {}
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        if word.startswith("--"):
            name, _, value = word[2:].partition("=")
            lines[name.replace("_", "-")] = value or ("True" if following.startswith("--") else following.strip())
    return arguments, lines


def _sampler_options(arguments: Any, inputs: Any) -> dict[str, Any]:
    inputs.request_cpus = 1
    inputs.sampler = arguments.sampler
    inputs.sampler_kwargs = arguments.sampler_kwargs
    options = dict(inputs.sampler_kwargs)
    return SAMPLERS[arguments.sampler].checked_options(options) if arguments.sampler in SAMPLERS else options


def _load(arguments: Any) -> Study:
    kind, options = likelihood_class(arguments), likelihood_options(arguments)
    ringdown = options.pop("ringdown", {})
    if not isinstance(ringdown, dict):
        raise RingdownError(f"The `ringdown` settings must be a dict, not {ringdown!r}.")
    if kind.default_modes:
        ringdown.setdefault("modes", kind.default_modes)
    inputs = by_path(arguments.generation_input_class or HOOKS["generation_input_class"])(copy.copy(arguments), [])
    return Study(
        arguments=arguments,
        interferometers=inputs.interferometers,
        likelihood_class=kind,
        likelihood_options=options,
        ringdown={name.replace("-", "_"): value for name, value in ringdown.items()},
        priors=inputs.priors,
        sampler_options=_sampler_options(arguments, inputs),
        generate=inputs.parameter_generation,
        injection=inputs.injection_parameters,
    )


def _worth_showing(record: logging.LogRecord) -> bool:
    chatter = record.levelno < logging.WARNING or any(word in record.getMessage() for word in _IRRELEVANT)
    return not chatter or logger.isEnabledFor(logging.INFO)


@contextmanager
def reading() -> Iterator[None]:
    """Keep bilby_pipe's log to what matters here, and turn its errors into ours."""
    logging.getLogger("bilby_pipe").addFilter(_worth_showing)
    from bilby_pipe.utils import BilbyPipeError

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "TimeSeries.crop")  # bilby_pipe rounds its segment, and checks the length
            yield
    except BilbyPipeError as error:
        hint = ". Check data-format, and that the strain covers trigger-time and any stretch for the PSD."
        raise RingdownError(f"bilby_pipe: {error}{hint if 'obtain data' in str(error) else ''}") from error


def load_study(ini: Path, overrides: Sequence[str] = ()) -> Study:
    """Read the file, with bilby_pipe's command-line `overrides`, and fetch or simulate its data."""
    with reading():
        return _load(parse(ini, overrides))


def data_source(arguments: Any) -> Any:
    """bilby_pipe's data generation for these options, before it has read anything."""
    return by_path(HOOKS["generation_input_class"])(copy.copy(arguments), [], create_data=False)


def at_rate(study: Study, rate: float) -> Any:
    """The study's interferometers at another sampling rate, with the band no wider than it was."""
    if study.arguments.gaussian_noise or study.arguments.zero_noise:
        # Simulating again would give other noise. This strain is periodic, so its spectrum can be cut or padded.
        interferometers = copy.deepcopy(study.interferometers)
        for new in interferometers:
            spectrum, size = new.frequency_domain_strain, round(rate * new.duration) // 2 + 1
            spectrum = np.pad(spectrum[: size - 1], (0, max(size - len(spectrum), 1)))
            new.strain_data.set_from_frequency_domain_strain(spectrum, rate, new.duration, new.start_time)
    else:
        arguments = copy.copy(study.arguments)
        arguments.sampling_frequency = rate
        with reading():
            interferometers = _load(arguments).interferometers
    for new, old in zip(interferometers, study.interferometers, strict=True):
        new.maximum_frequency = min(old.maximum_frequency, rate / 2)
    return interferometers
