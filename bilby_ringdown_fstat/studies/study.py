"""A study: what an ini file asks for. It is a small description, and reads its strain only when that is needed."""

import copy
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.conditioned import CONDITIONING, ConditionedData
from ..data.geometry import Source
from ..data.sources import read_sources
from ..errors import RingdownError
from ..likelihoods.placement import NEEDS_OUR_SAMPLER, Placement, place
from ..pipe.options import HOOKS, by_path, likelihood_class, likelihood_options
from ..samplers.plugin import NAME
from ..samplers.registry import SAMPLERS
from ..settings import Settings
from .ini import default_options, parse, reading

_KEPT = 4  # conditionings of one study that are held at once


class Study:
    """bilby_pipe's `options`, whose paths are relative to `folder`."""

    def __init__(self, options: Mapping[str, Any], folder: Path) -> None:
        self.arguments, self.folder = Namespace(**options), folder
        with self._reading():
            self.likelihood_class = likelihood_class(self.arguments)
            self.likelihood_options = likelihood_options(self.arguments)
        self.settings = self.likelihood_class.read_settings(self.likelihood_options.pop("ringdown", {}))
        self._conditioned: dict[Any, ConditionedData] = {}
        self._at_rate: dict[float, Any] = {}

    @classmethod
    def read(cls, ini: Path, overrides: Sequence[str] = ()) -> Study:
        """From an ini file, with bilby_pipe's command-line `overrides`."""
        with reading():
            return cls(vars(parse(ini, overrides)), Path.cwd())

    def describe(self) -> dict[str, Any]:
        """Plain JSON: the folder, and the options that are not the defaults."""
        defaults = default_options()
        changed = {name: value for name, value in vars(self.arguments).items() if value != defaults.get(name)}
        return {"folder": str(self.folder), "options": changed}

    @classmethod
    def restore(cls, described: Mapping[str, Any]) -> Study:
        """From `describe`."""
        return cls(default_options() | described["options"], Path(described["folder"]))

    def changed(self, **attributes: Any) -> Study:
        """A study of the same data with, say, other `settings` or `sampler_options`."""
        other = copy.copy(self.load())
        vars(other).update(attributes)
        return other

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with reading(), chdir(self.folder):
            yield

    def generation(self, create_data: bool, **changes: Any) -> Any:
        """bilby_pipe's data generation, with `changes` to the options."""
        arguments = Namespace(**vars(self.arguments) | changes)
        with self._reading():
            kind = by_path(arguments.generation_input_class or HOOKS["generation_input_class"])
            return kind(arguments, [], create_data=create_data)

    def _unread(self) -> Any:
        return self.generation(create_data=False)

    @cached_property
    def _data(self) -> tuple[Any, Any, dict[str, Any] | None]:
        inputs = self.generation(create_data=True)
        with self._reading():
            return inputs.interferometers, inputs.priors, inputs.injection_parameters

    @property
    def interferometers(self) -> Any:
        """With the strain fetched, read or simulated."""
        return self._data[0]

    @property
    def _injects(self) -> bool:
        return bool(self.arguments.injection_dict or self.arguments.injection_file)

    @cached_property
    def priors(self) -> Any:
        """As they were stated. An injection fixes the peak time and sky position, so it has to be made first."""
        if self._injects:
            return self._data[1]
        with self._reading():
            return self._unread().priors

    @cached_property
    def placement(self) -> Placement:
        """The source that the priors fix, or the table of them."""
        options = (self.likelihood_options[name] for name in ("time_reference", "calibration_lookup_table"))
        with self._reading():
            settings = self.settings
            if settings.sources:
                # bilby_pipe cannot read a space in a path, so `init` may have named the table from its ini file.
                beside = Path(self.arguments.ini).parent / settings.sources
                if beside.is_file() and not Path(settings.sources).is_file():
                    settings = replace(settings, sources=str(beside))
                read_sources(Path(str(settings.sources)))  # a fault in it shows before the strain is read
            return place(self.priors, settings, self.interferometers, *options)

    @property
    def source(self) -> Source:
        """The peak time and sky position, or the table's typical ones."""
        return self.placement.source

    @cached_property
    def injection(self) -> dict[str, Any] | None:
        return self._data[2] if self._injects else None

    @cached_property
    def generate(self) -> Any:
        """The `generation-function`."""
        with self._reading():
            return self._unread().parameter_generation

    @cached_property
    def sampler_options(self) -> dict[str, Any]:
        arguments, inputs = self.arguments, self._unread()
        with self._reading():
            inputs.request_cpus, inputs.sampler = 1, arguments.sampler
            inputs.sampler_kwargs = arguments.sampler_kwargs
        options = dict(inputs.sampler_kwargs)
        return SAMPLERS[arguments.sampler].checked_options(options) if arguments.sampler in SAMPLERS else options

    def load(self) -> Study:
        """Read all that the analyses need, the quick things first. A copy on another machine then needs no file."""
        for name in ("sampler_options", "generate", "priors", "placement", "injection"):
            getattr(self, name)
        if self.placement.sources and self.arguments.sampler != NAME:
            raise RingdownError(NEEDS_OUR_SAMPLER)
        return self

    @cached_property
    def highest_rate(self) -> float:
        """At which the strain can be had."""
        if self.arguments.gaussian_noise or self.arguments.zero_noise:
            return 16384.0
        inputs = self.generation(create_data=False, generation_input_class=None)
        with self._reading():
            return float(inputs.own_rate())

    def long_strain(self, span: tuple[float, float] | None) -> dict[str, tuple[float, Array]]:
        """As `RingdownGenerationInput.long_strain` gives it, whichever class the ini file names."""
        inputs = self.generation(create_data=False, generation_input_class=None)
        with self._reading():
            inputs.sampling_frequency = self.interferometers.sampling_frequency
            return dict(inputs.long_strain(span))

    def at_rate(self, rate: float | None) -> Any:
        """The interferometers at another sampling rate, with the band no wider than it was."""
        if rate is None:
            return self.interferometers
        if rate not in self._at_rate:
            if self.arguments.gaussian_noise or self.arguments.zero_noise:
                interferometers = _resampled(self.interferometers, rate)
            else:
                interferometers = self.generation(create_data=True, sampling_frequency=rate).interferometers
            for new, old in zip(interferometers, self.interferometers, strict=True):
                new.maximum_frequency = min(old.maximum_frequency, rate / 2)
            self._at_rate[rate] = interferometers
        return self._at_rate[rate]

    def conditioned(self, settings: Settings, rate: float | None = None, band_scale: float = 1.0) -> ConditionedData:
        """The data under these settings, which every model, source and start shares."""
        key = (*(getattr(settings, name) for name in CONDITIONING), rate, band_scale)
        if key not in self._conditioned:
            interferometers = self.at_rate(rate)
            if band_scale != 1:
                interferometers = copy.deepcopy(interferometers)
                for interferometer in interferometers:
                    interferometer.maximum_frequency *= band_scale
            if len(self._conditioned) == _KEPT:
                del self._conditioned[list(self._conditioned)[1]]  # the first is the ini file's own
            like = next((data for data in self._conditioned.values() if data.interferometers is interferometers), None)
            self._conditioned[key] = ConditionedData(interferometers, settings, self.source, like)
        return self._conditioned[key]


def _resampled(simulated: Any, rate: float) -> Any:
    """Simulating again would give other noise. This strain is periodic, so its spectrum can be cut or padded."""
    interferometers = copy.deepcopy(simulated)
    for new in interferometers:
        spectrum, size = new.frequency_domain_strain, round(rate * new.duration) // 2 + 1
        spectrum = np.pad(spectrum[: size - 1], (0, max(size - len(spectrum), 1)))
        new.strain_data.set_from_frequency_domain_strain(spectrum, rate, new.duration, new.start_time)
    return interferometers
