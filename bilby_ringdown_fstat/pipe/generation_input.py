"""The classes for `generation-input-class`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from bilby.core.prior import DeltaFunction
from bilby.core.utils import logger
from bilby.gw.detector import PowerSpectralDensity
from bilby_pipe.utils import BilbyPipeError
from gwpy.timeseries import TimeSeries
from scipy import signal

from ..data.bursts import unbroken
from ..data.centred import highpass_cutoff
from ..data.geometry import Source
from ..data.recording import SURROUNDINGS
from ..data.welch import estimate_psd
from ..errors import RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..modes import is_ringdown
from ..settings import FACE_ON, Settings
from ..signals.binaries import is_full_signal, peak_and_remnant
from .precompiled import kernels_of, receive
from .strain_input import FETCHED, Span, StrainInput

_HIGHEST_RATE = 4096.0  # Hz, unless sampling-frequency asks for more
_USEFUL = (-128.0, 128.0)  # seconds from the trigger. Further off, the noise drifts by more than its estimate gains
_STAND_IN = "aLIGO_ZERO_DET_high_P_psd.txt"  # one of bilby's own. Naming it stops bilby_pipe from estimating a PSD
_SETTLING = 1.0  # seconds after the trigger that belong to the event


class RingdownGenerationInput(StrainInput):
    """bilby_pipe's data generation, which also reads the strain around the event, and aims at an injection.

    For the default conditioning, real strain keeps its own rate up to 4096 Hz, and needs no PSD.
    """

    sampling_frequency: float
    _around: dict[str, TimeSeries]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._around, self._without_psd = {}, list[str]()
        super().__init__(*arguments, **options)

    @property
    def settings(self) -> Settings:
        """The `ringdown` dict."""
        return Settings.parse(self.extra_likelihood_kwargs.get("ringdown", {}))

    def own_rate(self) -> float:
        """The lowest sampling rate of the detectors' files, or that at which a server is asked for the strain."""
        return min(map(self._rate_of, self.detectors))

    def _rate_of(self, detector: str) -> float:
        if not self._files(detector):
            return float((self.fetch_open_data_kwargs or {}).get("sample_rate", 16384))
        span = self.start_time, self.start_time + self.duration
        return float(self._get_data(detector, self.get_channel_type(detector), *span, False).sample_rate.value)

    def _spans(self) -> Iterator[Span]:
        """What to read around the event, and then what to settle for if that is not to be had."""
        slides = getattr(self, "timeslide_dict", {})
        extents = [np.subtract(self._extent(name, _USEFUL), slides.get(name, 0)) for name in self.detectors]
        starts, ends = np.transpose(extents)
        yield max(*starts, _USEFUL[0]), min(*ends, _USEFUL[1])
        segment = self.start_time - self.trigger_time
        yield segment + self.psd_start_time, segment + self.duration

    def _read_surroundings(self) -> None:
        rate = min(self.own_rate(), max(_HIGHEST_RATE, self.sampling_frequency))
        if rate != self.sampling_frequency:
            logger.info(f"Analysing the strain at {rate:g} Hz, in place of sampling-frequency.")
        self.sampling_frequency = rate
        for span in self._spans():
            try:
                found = self.long_strain(span)
            except (BilbyPipeError, ValueError) as error:
                logger.info(f"The strain from {span[0]:.0f} to {span[1]:.0f} s cannot be read: {error}")
            else:
                self._around = {
                    name: TimeSeries(strain, t0=t0, sample_rate=rate) for name, (t0, strain) in found.items()
                }
                return

    def _get_data(
        self, det: str, channel_type: str, start_time: float, end_time: float, *rest: Any, **options: Any
    ) -> Any:
        """The segment is cut from the surrounding strain if that has it, so that the two join without a seam."""
        around = self._around.get(det)
        if around is not None and not rest and not any(options.values()):
            first = int(np.floor((start_time - around.t0.value) * self.sampling_frequency))
            count = round((end_time - start_time) * self.sampling_frequency)
            if 0 <= first <= len(around) - count and np.isfinite(around.value[first : first + count]).all():
                return around[first : first + count].copy()
        return super()._get_data(det, channel_type, start_time, end_time, *rest, **options)

    def _set_psd_from_file(self, ifo: Any) -> None:
        """Without one, bilby gets a rough PSD for its plots and logs. The likelihood measures the noise for itself."""
        if ifo.name not in self._without_psd:
            super()._set_psd_from_file(ifo)
        elif runs := unbroken(self._around[ifo.name].value) if self._around else []:
            run, rate = max(runs, key=len), self.sampling_frequency
            frequencies, psd = signal.welch(run, rate, ("kaiser", 15), min(int(4 * rate), len(run)), average="median")
            ifo.power_spectral_density = PowerSpectralDensity(frequency_array=frequencies, psd_array=psd)

    def _create_with_surroundings(self, args: Any) -> None:
        self._read_surroundings()
        given = self.psd_dict or {}
        self._without_psd = [name for name in self.detectors if not given.get(name)]
        self.psd_dict = str({name: given.get(name) or _STAND_IN for name in self.detectors})
        super().create_data(args)
        for ifo in self.interferometers:
            around = self._around.get(ifo.name)
            start_time, strain = (
                (ifo.start_time, ifo.time_domain_strain) if around is None else (around.t0.value, around.value)
            )
            has_psd = ifo.name not in self._without_psd
            ifo.meta_data[SURROUNDINGS] = {"start_time": start_time, "strain": strain, "has_psd": has_psd}

    def create_data(self, args: Any) -> None:
        receive(Path(args.outdir))
        if self.settings.one_sided and not (self.gaussian_noise or self.zero_noise):
            self._create_with_surroundings(args)
        else:
            super().create_data(args)
        injection = self.injection_parameters
        if injection and "Ringdown" in str(args.injection_waveform_generator) and not is_ringdown(injection):
            for each in (injection, *(ifo.meta_data.get("parameters", {}) for ifo in self.interferometers)):
                each["start_delay"] = 0.0  # nothing else tells a template's or a user's waveform from a full signal
        if injection and not self.settings.sources:
            self._aim_at(injection)

    def build_calibration_lookups_if_needed(self) -> None:
        """None is. bilby_pipe would write one in the working folder, and read it back for any later analysis."""

    def save_data_dump(self) -> None:
        """It takes the compiled kernels to the analysis jobs. Its `meta_data` would put them in every result."""
        if isinstance(likelihood := self.likelihood, RingdownLikelihood):
            self.interferometers.ringdown_kernels = kernels_of(likelihood)
        super().save_data_dump()

    def _aim_at(self, injection: dict[str, Any]) -> None:
        """The peak time and sky position that the priors do not fix become the injection's."""
        source = Source.of(injection)
        if is_full_signal(injection):
            try:
                injection |= peak_and_remnant(injection, **self.get_injection_waveform_arguments())
                default = FACE_ON if "PostMerger" in self.likelihood_type else Settings.peak
                peak = Settings.parse(self.extra_likelihood_kwargs.get("ringdown", {}), peak=default).peak
                source = Source.of(injection, "face_on_" * (peak == FACE_ON) + "peak_time")
            except RingdownError as error:  # a model that is not LALSuite's
                if not isinstance(self.priors.get(self.time_parameter), DeltaFunction):
                    raise RingdownError(f"{error} Or fix {self.time_parameter} in the priors.") from None
        for name, value in source.as_parameters(self.time_parameter).items():
            if not isinstance(self.priors.get(name), DeltaFunction):
                logger.info(f"Fixing {name} at the injection's {value}.")
                self.priors[name] = DeltaFunction(float(value), name=name)

    def write_psds(
        self, paths: dict[str, Path], span: Span | None, segment: float | None, otherwise: Span = FETCHED
    ) -> dict[str, float]:
        """Estimate each detector's PSD from `long_strain` without the event. Returns the seconds that each used."""
        settings = self.settings
        rate, used = self.sampling_frequency, {}
        for name, (start, strain) in self.long_strain(span, otherwise).items():
            event = np.array([self.start_time, self.trigger_time + _SETTLING])
            first, last = np.clip(np.round((event - start) * rate).astype(int), 0, len(strain))
            lowest = self.minimum_frequency_dict[name]
            cutoff = highpass_cutoff(lowest, settings) or lowest
            stretches = [strain[:first], strain[last:]]
            *columns, used[name] = estimate_psd(name, stretches, rate, cutoff, settings.duration or 0.4, segment)
            np.savetxt(paths[name], np.transpose(columns))
        return used


class LongPSDGenerationInput(RingdownGenerationInput):
    """The same, with the PSDs of `bilby_ringdown psd` in place of bilby_pipe's estimate."""

    def create_data(self, args: Any) -> None:
        if self.psd_dict:
            raise RingdownError("LongPSDGenerationInput makes the PSDs. Remove it, or psd-dict.")
        # Where a server supplies the frames, a cluster job has only those of bilby_pipe's own stretch.
        start = self.start_time + self.psd_start_time - self.trigger_time
        with TemporaryDirectory() as folder:
            paths = {name: Path(folder, f"{name}.dat") for name in self.detectors}
            self.write_psds(paths, None, None, (start, start + self.psd_duration))
            self.psd_dict = str({name: str(path) for name, path in paths.items()})
            super().create_data(args)
