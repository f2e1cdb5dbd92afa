"""The classes for `generation-input-class`."""

from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from bilby.core.prior import DeltaFunction
from bilby.core.utils import logger
from bilby.gw.detector import get_empty_interferometer
from bilby_pipe.data_generation import DataGenerationInput
from gwpy.timeseries import TimeSeries

from ..arrays import Array
from ..data.welch import estimate_psd
from ..errors import RingdownError
from ..settings import Settings
from .binaries import is_full_signal, peak_and_remnant

MAX_SECONDS = 16384
_FETCHED = (-512.0, 512.0)  # seconds from the trigger, where no files say how much there is
_SETTLING = 1.0  # seconds after the trigger that belong to the event

Span = tuple[float, float]


class RingdownGenerationInput(DataGenerationInput):
    """bilby_pipe's data generation, which also points the analysis at an injection and reads the strain around."""

    def create_data(self, args: Any) -> None:
        super().create_data(args)
        if self.injection_parameters:
            self._aim_at(self.injection_parameters)

    def _aim_at(self, injection: dict[str, Any]) -> None:
        """The peak time and sky position that the priors do not fix become the injection's."""
        source = {name: injection[name] for name in ("ra", "dec")}
        peak = injection["geocent_time"]
        if is_full_signal(injection):
            injection |= peak_and_remnant(injection, **self.get_injection_waveform_arguments())
            peak = injection["peak_time"]
        if self.time_parameter != "geocent_time":
            peak += get_empty_interferometer(self.time_reference).time_delay_from_geocenter(*source.values(), peak)
        for name, value in (source | {self.time_parameter: peak}).items():
            if not isinstance(self.priors.get(name), DeltaFunction):
                logger.info(f"Fixing {name} at the injection's {value}.")
                self.priors[name] = DeltaFunction(float(value), name=name)

    def _extent(self, detector: str, otherwise: Span) -> Span:
        """The seconds from the trigger that a detector's files cover, up to the most that is read."""
        source = (self.data_dict or {}).get(detector)
        if source is None or self.get_channel_type(detector) == "GWOSC":
            return otherwise
        files = sorted(source if isinstance(source, list) else glob(source) or [source])
        channel = [f"{detector}:{self.get_channel_type(detector)}"] if files[0].endswith(".gwf") else []
        options = {"format": self.data_format} if self.data_format else {}
        spans = np.array([TimeSeries.read(file, *channel, **options).span for file in {files[0], files[-1]}], float)
        start, end = np.clip(
            np.array([spans.min(), spans.max()]) - self.trigger_time, -MAX_SECONDS / 2, MAX_SECONDS / 2
        )
        return start, end

    def long_strain(self, span: Span | None, otherwise: Span = _FETCHED) -> dict[str, tuple[float, Array]]:
        """Each detector's first sample time and strain, read and resampled as the segment is.

        `span` is in seconds from the trigger. By default it is all that the files share, or without files `otherwise`.
        """
        if self.gaussian_noise or self.zero_noise:
            raise RingdownError("The ini file simulates its noise, so there is no longer stretch of strain to read.")
        starts, ends = zip(
            *([span] if span else (self._extent(name, otherwise) for name in self.detectors)), strict=True
        )
        start, end = np.ceil(self.trigger_time + max(starts) - 1e-6), np.floor(self.trigger_time + min(ends) + 1e-6)
        if not 0 < end - start <= MAX_SECONDS:
            raise RingdownError(f"The stretch from {start:.0f} to {end:.0f} must last 1 to {MAX_SECONDS} s.")
        series = {name: self._get_data(name, self.get_channel_type(name), start, end) for name in self.detectors}
        return {name: (float(each.t0.value), np.asarray(each.value, dtype=float)) for name, each in series.items()}

    def write_psds(
        self, paths: dict[str, Path], span: Span | None, segment: float | None, otherwise: Span = _FETCHED
    ) -> dict[str, float]:
        """Estimate each detector's PSD from `long_strain` without the event. Returns the seconds that each used."""
        settings = Settings.parse({**self.extra_likelihood_kwargs.get("ringdown", {}), "modes": 220, "start": 0})
        rate, used = self.sampling_frequency, {}
        for name, (start, strain) in self.long_strain(span, otherwise).items():
            event = np.array([self.start_time, self.trigger_time + _SETTLING])
            first, last = np.clip(np.round((event - start) * rate).astype(int), 0, len(strain))
            cutoff = settings.highpass if isinstance(settings.highpass, float) else self.minimum_frequency_dict[name]
            stretches = [strain[:first], strain[last:]]
            *columns, used[name] = estimate_psd(name, stretches, rate, cutoff, settings.duration, segment)
            np.savetxt(paths[name], np.transpose(columns))
        return used


class LongPSDGenerationInput(RingdownGenerationInput):
    """The same, with the PSDs of `bilby_ringdown psd` in place of bilby_pipe's estimate."""

    psd_dict: Any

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
