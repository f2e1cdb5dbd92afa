"""The signals of trials: where they are drawn from, and what the detectors record of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bilby.core.prior import PriorDict
from bilby.core.utils import infft, logger, random

from ..arrays import Array
from ..data.calibration import Response
from ..data.geometry import Source, offset_of_median
from ..data.sources import SOURCE
from ..errors import RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..models.registry import signal_model
from ..pipe.priors import RingdownPriorDict
from ..settings import FACE_ON
from ..signals import binaries
from ..signals.binaries import BINARY, INTRINSIC, is_full_signal
from ..signals.ringdowns import ringdown_spectra
from ..signals.truth import assumed_arguments
from ..solvers.many import ManySolvers
from ..studies.study import Study

_CANDIDATES, _NEAREST = 40_000, 40  # binaries that are searched for a remnant's spin, and how many are kept
_TIMED = 25  # samples whose peaks give the offset between two time conventions


@dataclass(frozen=True)
class Signal:
    """An injection as bilby_pipe takes one. With `peak_time` in place of `geocent_time`, its peak is put there."""

    parameters: dict[str, float]
    arguments: dict[str, Any] = field(default_factory=dict)  # for the source model
    snr: float | None = None  # that it is scaled to, from the earliest start
    face_on: bool = False  # whether its peak is the one seen from the remnant's axis
    calibration: dict[str, tuple[Array, ...]] = field(default_factory=dict)  # by detector, as `Responses.row` gives it

    @property
    def source(self) -> Source:
        """Its peak time and sky position."""
        return Source.of(self.parameters, "peak_time" if "peak_time" in self.parameters else "geocent_time")

    def louder(self, factor: float) -> Signal:
        """The same signal with `factor` times the strain."""
        if is_full_signal(self.parameters):
            scaled = {"luminosity_distance": self.parameters["luminosity_distance"] / factor}
        else:
            scaled = signal_model(self.parameters | self.arguments).louder(self.parameters, factor)
        return replace(self, parameters=self.parameters | scaled)

    def _polarizations(self, interferometers: Any) -> tuple[Array, float]:
        """(2, samples) periodic h+ and hx, and the geocentric time of their first sample."""
        rate, duration, origin = interferometers.sampling_frequency, interferometers.duration, self.source.geocent_time
        if is_full_signal(self.parameters):
            binary = binaries.as_binary(self.parameters)
            origin -= (
                binaries.peak_delay(binary, self.arguments, self.face_on) if "peak_time" in self.parameters else 0.0
            )
            return binaries.polarizations(binary, rate, duration, self.arguments), origin
        band = {
            "minimum_frequency": max(ifo.minimum_frequency for ifo in interferometers),
            "maximum_frequency": min(ifo.maximum_frequency for ifo in interferometers),
        }
        spectra = ringdown_spectra(interferometers.frequency_array, self.parameters | self.arguments | band)
        return np.array([infft(spectra[name], rate) for name in ("plus", "cross")]), origin

    def strain(self, interferometers: Any) -> list[Array]:
        """What each detector records, at the times of its own strain."""
        (series, origin), source = self._polarizations(interferometers), self.source
        spectra = np.fft.rfft(series)
        frequencies = np.fft.rfftfreq(series.shape[1], 1 / interferometers.sampling_frequency)
        recorded = []
        for ifo in interferometers:
            antenna = np.array(source.antenna(ifo, self.parameters["psi"]))
            delay = origin - ifo.start_time + source.delay(ifo)
            error = Response(*self.calibration[ifo.name])(frequencies) if ifo.name in self.calibration else 1
            shifted = np.fft.irfft(antenna @ spectra * error * np.exp(-2j * np.pi * frequencies * delay))
            recorded.append(shifted[: len(ifo.time_array)])
        return recorded


Draw = Callable[[], Signal]  # with bilby's generator


def _placed(parameters: Mapping[str, Any], likelihood: RingdownLikelihood) -> dict[str, float]:
    """At the analysis's peak time, and at its sky position and polarisation unless the signal has its own."""
    source = likelihood.source
    angles = {"ra": source.ra, "dec": source.dec, "psi": likelihood.fixed.get("psi", random.rng.uniform(0, np.pi))}
    timeless = {name: float(value) for name, value in parameters.items() if name not in ("geocent_time", "peak_time")}
    return angles | timeless | {"peak_time" if is_full_signal(parameters) else "geocent_time": source.geocent_time}


def _from_table(signal: Signal, likelihood: RingdownLikelihood, row: Any = None, moved: bool = True) -> Signal:
    """In an average, the signal has one row's calibration, and is `moved` to that row's source."""
    solver = likelihood.solver
    if not isinstance(solver, ManySolvers):
        return signal
    sources, row = solver.cuts.sources, int(likelihood.draw_source()[SOURCE] if row is None else row)
    signal = replace(signal, calibration={name: each.row(row) for name, each in sources.calibration.items()})
    if not (moved and likelihood.placement.is_spread):
        return signal
    time = "peak_time" if is_full_signal(signal.parameters) else "geocent_time"
    columns = {time: "peak_time", "ra": "ra", "dec": "dec"} | ({"psi": "psi"} if solver.own_psi else {})
    parameters = signal.parameters | {name: float(sources.columns[own][row]) for name, own in columns.items()}
    if "start_delay" in parameters:  # the ringdown must already ring at every source's start
        arrivals, delay = solver.cuts.arrivals(), parameters["start_delay"]
        early = min(likelihood.settings.start_seconds - (arrivals[row] - arrivals).max() - delay, 0.0)
        carried = signal_model(parameters | signal.arguments).carried(parameters, early)
        parameters |= {name: float(value) for name, value in carried.items()} | {"start_delay": delay + early}
    return replace(signal, parameters=parameters)


def of_model(likelihood: RingdownLikelihood, sample: Mapping[str, Any]) -> Signal:
    """The likelihood's own ringdown at one point, from its start on."""
    model, whole = likelihood.model, {**likelihood.fixed, **sample}
    names = [name for name in (*model.names, *model.amplitude_names) if name in whole]
    parameters = {name: whole[name] for name in names} | {"start_delay": likelihood.settings.start_seconds}
    signal = Signal(_placed(parameters, likelihood), model.waveform_arguments(parameters))
    return _from_table(signal, likelihood, sample.get(SOURCE))


def from_posterior(likelihood: RingdownLikelihood, posterior: pd.DataFrame) -> Draw:
    """Ringdowns that fit the data."""
    return lambda: of_model(likelihood, posterior.iloc[random.rng.integers(len(posterior))].to_dict())


def from_prior(likelihood: RingdownLikelihood) -> Draw:
    """Ringdowns from the analysis's own prior, which it must recover with exact coverage."""
    return lambda: of_model(likelihood, likelihood.draw_from_prior())


def waveform_arguments(arguments: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Those of bilby_pipe's injection settings, and else those that the samples were made with."""
    from bilby_pipe.utils import convert_string_to_dict

    chosen = {"waveform_approximant": binaries.APPROXIMANT, "reference_frequency": 1.0 * arguments.reference_frequency}
    chosen |= {name: type(default)(stored[name]) for name, default in chosen.items() if name in stored}
    if named := arguments.injection_waveform_approximant:
        chosen["waveform_approximant"] = named
    if stored.get("waveform_approximant", named) == chosen["waveform_approximant"]:  # flags belong to one model
        chosen |= stored.get("waveform_flags", {})
    if "starting_frequency" in stored:
        chosen["minimum_frequency"] = stored["starting_frequency"]
    return chosen | (convert_string_to_dict(str(arguments.injection_waveform_arguments)) or {})


def from_population(path: Path, study: Study, likelihood: RingdownLikelihood) -> Draw:
    """From a bilby prior file of injection parameters: a ringdown's, or a binary's for full signals."""
    if not path.is_file():
        raise RingdownError(f"There is no population file {path}.")
    priors = RingdownPriorDict(filename=path)
    if is_full_signal(priors):
        from bilby.gw.prior import BBHPriorDict

        priors, arguments = BBHPriorDict(dict(priors)), waveform_arguments(study.arguments, {})
        return lambda: _from_table(Signal(_placed(PriorDict.sample(priors), likelihood), arguments), likelihood)
    delay = {"start_delay": min(likelihood.settings.start_seconds, 0.0)}
    arguments = assumed_arguments(priors, likelihood.model)
    return lambda: _from_table(Signal(_placed(delay | priors.sample(), likelihood), arguments), likelihood)


@cache
def _candidates() -> pd.DataFrame:
    """Binaries of unit mass with mass ratios from 1/4 to 1 and isotropic spins, with their remnants."""
    rng = np.random.default_rng(0)
    ratio, sizes = rng.uniform(0.25, 1, _CANDIDATES), rng.uniform(0, 0.99, (2, _CANDIDATES))
    columns = [1 / (1 + ratio), ratio / (1 + ratio), *sizes, *np.arccos(rng.uniform(-1, 1, (2, _CANDIDATES)))]
    table = dict(zip(INTRINSIC, columns, strict=True)) | {"phi_12": rng.uniform(0, 2 * np.pi, _CANDIDATES)}
    return pd.DataFrame(table | binaries.fitted_remnant(table))


def _completed(sample: Mapping[str, float], fit: Mapping[str, float]) -> dict[str, float]:
    """A binary with the sample's remnant, and whatever else it gives. The inclination is otherwise the `fit`'s."""
    rng = random.rng
    binary = dict(zip(["phi_12", "phi_jl", "phase"], rng.uniform(0, 2 * np.pi, 3), strict=True))
    binary |= {"theta_jn": fit.get("theta_jn", np.arccos(rng.uniform(-1, 1))), "luminosity_distance": 1000.0}
    if not set(INTRINSIC) <= set(sample):
        nearest = np.argpartition(np.abs(_candidates()["final_spin"].to_numpy() - sample["final_spin"]), _NEAREST)
        match = _candidates().iloc[nearest[rng.integers(_NEAREST)]]
        binary |= match[[*INTRINSIC, "phi_12"]].to_dict()
        binary |= {name: match[name] * sample["final_mass"] / match["final_mass"] for name in ("mass_1", "mass_2")}
        return binary
    return binary | {name: sample[name] for name in (*BINARY, "ra", "dec", "psi") if name in sample}


def _available(samples: pd.DataFrame, study: Study) -> dict[str, Any]:
    """The samples' waveform arguments, or a stand-in's if the file names a model that cannot be made here."""
    arguments = waveform_arguments(study.arguments, samples.attrs)
    if study.arguments.injection_waveform_approximant or "waveform_approximant" not in samples.attrs:
        return arguments
    mass = samples["final_mass"].median()
    plain = dict.fromkeys(BINARY, 0.0) | {"mass_1": 0.6 * mass, "mass_2": 0.45 * mass, "luminosity_distance": 1000.0}
    try:
        with binaries.quietly():
            binaries.peak_delay(plain, arguments)
    except RingdownError:
        logger.warning(f"{arguments['waveform_approximant']} cannot be made here, so {binaries.APPROXIMANT} stands in.")
        return binaries.stand_in(arguments)
    return arguments


def from_full_signal(
    samples: pd.DataFrame, study: Study, likelihood: RingdownLikelihood, fits: pd.DataFrame | None
) -> Draw:
    """Full signals from posterior samples. With the `fits` of a ringdown model, they stand for the event itself.

    Whole samples then keep their distance and their scatter in time, and are moved together so that their
    median peak reaches the first detector when the analysis's does. Others get the SNR of one of the fits.
    """
    arguments, source, first = _available(samples, study), likelihood.source, study.interferometers[0]
    whole = {*BINARY, "ra", "dec", "psi", "geocent_time"} <= set(samples)

    shift, face_on = 0.0, likelihood.settings.peak == FACE_ON
    if whole and fits is not None:
        timed = samples.sample(min(len(samples), _TIMED), random_state=0).to_dict("records")
        peak = "face_on_" * face_on + "peak_time"
        peaks = [Source.of(row | binaries.peak_and_remnant(row, **arguments), peak) for row in timed]
        shift = offset_of_median(peaks, source, first)

    def draw() -> Signal:
        sample = samples.iloc[random.rng.integers(len(samples))].to_dict()
        fit = {} if fits is None else fits.iloc[random.rng.integers(len(fits))].to_dict()
        parameters = _placed(_completed(sample, fit), likelihood)
        if whole and fit:
            del parameters["peak_time"]
            signal = Signal(parameters | {"geocent_time": sample["geocent_time"] + shift}, arguments)
            return _from_table(signal, likelihood, moved=False)
        if fit:
            parameters["peak_time"] += offset_of_median([Signal(parameters).source], source, first)
        return _from_table(
            Signal(parameters, arguments, fit.get("network_optimal_snr"), face_on), likelihood, fit.get(SOURCE)
        )

    return draw
