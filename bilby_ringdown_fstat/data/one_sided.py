"""The default conditioning: strain is whitened once, by a filter that reads only later samples, and then cut."""

import copy
import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from bilby.core.utils import logger, random
from scipy import ndimage

from ..arrays import Array
from ..settings import Settings
from . import whitening
from .bursts import FRAME, spectrogram
from .emptied import falling_away
from .geometry import Source, View
from .given_psd import stated_band
from .measured import Measurement, measure
from .noise_check import RINGING, STRETCH, UNCHECKED, check_noise, contains_noise
from .noise_model import LONGEST_MEMORY, NoiseModel, assumed_noise, measured_noise, too_little_strain
from .recording import Recording, is_band_limited, sample_count
from .segment import Segment
from .stretch import WhitenedStretch

EVENT = (-1.0, 0.5)  # seconds from the peak that are not noise
_LATEST_START = 0.25  # seconds after the peak, for which the filter's length leaves room
_GUARDED = RINGING + STRETCH + FRAME  # seconds after the peak in which a burst outside the band raises the noise
_BURST = 14.0  # the power in one pixel of the spectrogram that noise reaches once in a million
_ROUNDS = 6


class Surroundings:
    """What is known of one detector's noise before any setting is applied, so that variations of a study share it."""

    def __init__(self, interferometer: Any, source: Source) -> None:
        self._interferometer, self._source = interferometer, source

    @cached_property
    def measurement(self) -> Measurement | None:
        recording = Recording.of(self._interferometer)
        runs = recording.away_from(self._source.arrival(self._interferometer) + np.array(EVENT))
        return measure(runs, recording.rate, self._interferometer.minimum_frequency)


def _is_noise_free(recording: Recording, noise: NoiseModel) -> bool:
    """Judged on the strain as a short filter roughly whitens it."""
    return not contains_noise(whitening.filtered(recording.strain, noise.filter), recording.rate, noise)


class OneSidedDetector:
    """One detector's whitened strain, and a noise model that other strain may share."""

    def __init__(self, surroundings: Surroundings, interferometer: Any, settings: Settings, source: Source) -> None:
        self._settings, rate = settings, interferometer.sampling_frequency
        seconds = 0.0 if settings.duration is None else sample_count(settings.duration, rate) / rate
        has_psd = Recording.has_psd(interferometer)
        rough = assumed_noise(interferometer, Settings(), FRAME / 2) if has_psd else None  # a bad PSD is named first
        recording = Recording.of(interferometer)
        self._peak = round(recording.position(source, 0.0))
        wanted = _LATEST_START + max(seconds, RINGING + STRETCH)
        recording = recording.extended(
            self._peak + round((wanted + LONGEST_MEMORY + whitening.PREFILTER_SECONDS) * rate)
        )
        # Where strain is short, the filter and the analysed samples share what follows the peak.
        room = (len(recording.strain) - whitening.ADVANCE_TAPS - self._peak) / rate
        longest = max(math.floor(8 * min(max(room - wanted, room / 2), room - seconds - FRAME / 4)) / 8, 1 / 16)
        self.noise_free = rough is not None and _is_noise_free(recording, rough)
        simulated = self.noise_free or (has_psd and is_band_limited(interferometer))
        if not simulated and (measurement := surroundings.measurement):
            trusted = has_psd and settings.use_psd
            noise = measured_noise(interferometer, settings, longest, measurement, trusted, recording.injection_cut)
        elif has_psd:
            noise = assumed_noise(interferometer, settings, longest)
        else:
            raise too_little_strain(recording.name, 0)
        self.recording, self.noise = recording, noise
        self._whiten()
        self._guard()

    def _whiten(self) -> None:
        self._whitened = whitening.filtered(self.recording.strain, self.noise.filter)

    def _guard(self) -> None:
        """Outside the band, raise the noise until the strain after the peak is no louder than it."""
        (low, high), rate = stated_band(self.recording.interferometer), self.recording.rate
        for _ in range(_ROUNDS if self._peak >= 0 else 0):
            _, bins, power = spectrogram(self._whitened[self._peak : self._peak + round(_GUARDED * rate)], rate)
            loudest = power.max(axis=0, initial=0) * ((bins < low) | (bins > high))
            if loudest.max() < _BURST:
                return
            logger.info(f"{self.recording.name}: raising the noise over a burst at {bins[loudest.argmax()]:g} Hz.")
            # To ten times the burst's power, so that what is left of it is well inside the noise.
            rise = ndimage.maximum_filter1d(np.log(np.where(loudest < _BURST, 1, 10 * loudest)), 3)
            frequencies = self.noise.frequencies
            outside = np.maximum(falling_away(frequencies, low), frequencies > high)
            self.noise = self.noise.raised(np.exp(np.interp(frequencies, bins, rise) * outside))
            self._whiten()

    def with_strain(self, strain: Array, real: bool) -> OneSidedDetector:
        """Other strain under the same noise model. If it is `real`, bursts outside the band are guarded against."""
        other = copy.copy(self)
        other.recording, other.noise_free = self.recording.with_strain(strain), not real
        other._whiten()
        if real:
            other._guard()
        return other

    def with_simulated_noise(self, signal: Array, chosen: tuple[int, Array] | None = None) -> OneSidedDetector:
        """Whitened Gaussian noise is white, so it is added after the filter. `chosen` gives it from some index on."""
        other = self.with_strain(signal, real=False)
        noise = random.rng.standard_normal(len(other._whitened))
        if chosen:
            first, samples = chosen
            noise[first : first + len(samples)] = samples
        other._whitened, other.noise_free = other._whitened + noise, False
        return other

    @property
    def highest_frequency(self) -> float:
        """Above it, the strain holds no signal."""
        return self.noise.whole.highest

    def available(self, source: Source, start: float) -> int:
        """The most whitened samples that an analysis could read."""
        return len(self._whitened) - whitening.ADVANCE_TAPS - math.ceil(self.recording.position(source, start)) - 1

    def stretch(self, start: float) -> WhitenedStretch:
        """For analyses from `start` seconds after a peak."""
        recording, noise = self.recording, self.noise
        return WhitenedStretch(
            *(recording.name, recording.rate, noise.band, self._whitened, 0),
            filter=noise.filter,
            checked=round((RINGING + STRETCH - min(start, 0)) * recording.rate),
            fixed_duration=self._settings.duration is not None,
            measured_seconds=noise.seconds,
            whole_from=float(noise.whole.band[0]),
        )

    def check_room(self, view: View, count: int, margin: float = 0.0) -> None:
        """Refuse a cut that the strain cannot hold. Whitened strain may be taken as zero in the `margin` beyond it."""
        self.recording.check_room(math.floor(view.first), count, 0, len(self.noise.filter) - 1 + whitening.ADVANCE_TAPS)

    def cut(self, view: View, start: float, count: int) -> Segment:
        """So many samples from `start` seconds after a peak, with the noise after them checked."""
        rate, segment = self.recording.rate, self.stretch(start).cut(view, count, UNCHECKED)
        after_peak = segment.series[segment.before + round(-min(start, 0) * rate) :]
        return replace(segment, noise=check_noise(after_peak, round(RINGING * rate), rate, self.noise, self.noise_free))
