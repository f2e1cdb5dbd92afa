"""The papers' conditioning: a centred high-pass, a PSD raised outside the band, and a segment of fixed length."""

from typing import Any

import numpy as np
from bilby.core.utils import infft

from ..arrays import Array
from ..settings import BAND_EDGE, Settings
from . import filters
from .geometry import View
from .noise_check import RINGING, check_noise, contains_noise, whitened_for_check
from .padded_psd import NoiseSpectrum, noise_spectrum
from .recording import Recording, sample_count
from .segment import Segment
from .stretch import FilteredStretch

_LONGEST_SIMULATION = 64.0  # seconds
_CHECKED = 2.0  # seconds after the segment that are kept for the noise check


def highpass_cutoff(minimum_frequency: float, settings: Settings) -> float | None:
    """In Hz, or None for no filter."""
    return minimum_frequency if settings.highpass == BAND_EDGE else settings.highpass


class CentredDetector:
    """One detector's high-passed strain, and a noise model that other strain may share."""

    def __init__(self, recording: Recording, settings: Settings, noise: NoiseSpectrum) -> None:
        self.recording, self.noise, self._settings = recording, noise, settings
        rate, cutoff = recording.rate, highpass_cutoff(recording.interferometer.minimum_frequency, settings)
        self._edge = filters.highpass_reach(rate) if cutoff else 0
        self._shifted = settings.first_sample in ("midpoint", "exact")
        self._filtered = filters.highpass(recording.strain, rate, cutoff) if cutoff else recording.strain
        whitened = whitened_for_check(recording.name, self._filtered, rate, noise)
        self.noise_free = not contains_noise(whitened, rate, noise)

    @classmethod
    def of(cls, interferometer: Any, settings: Settings) -> CentredDetector:
        """From its own strain and PSD."""
        sample_count(settings.duration or 0, interferometer.sampling_frequency)
        # The PSD first, since a bad one spoils simulated strain too.
        noise = noise_spectrum(interferometer, settings, highpass_cutoff(interferometer.minimum_frequency, settings))
        return cls(Recording.of(interferometer), settings, noise)

    def with_strain(self, strain: Array, real: bool) -> CentredDetector:
        """Other strain under the same noise model."""
        return CentredDetector(self.recording.with_strain(strain), self._settings, self.noise)

    def with_simulated_noise(self, signal: Array) -> CentredDetector:
        """In Gaussian noise that follows the PSD, as bilby simulates it."""
        interferometer, rate = self.recording.interferometer, self.recording.rate
        psd = interferometer.power_spectral_density
        # Long enough to sample the PSD on its own grid, or a narrow line would be missed or widened.
        resolving = min(1 / np.diff(np.unique(psd.frequency_array)).min(), _LONGEST_SIMULATION)
        spectrum, frequencies = psd.get_noise_realisation(rate, max(interferometer.duration, round(resolving)))
        band = (frequencies >= interferometer.minimum_frequency) & (frequencies <= interferometer.maximum_frequency)
        return self.with_strain(signal + infft(np.where(band, spectrum, 0), rate)[: len(signal)], real=False)

    @property
    def highest_frequency(self) -> float:
        """Above it, the strain holds no signal."""
        return self.recording.rate / 2

    def stretch(self, start: float) -> FilteredStretch:
        """For analyses from any `start`."""
        recording, noise = self.recording, self.noise
        shared = recording.name, recording.rate, noise.band, self._filtered, self._edge
        return FilteredStretch(*shared, noise.psd, noise.autocovariance, self._shifted)

    def check_room(self, view: View, count: int, margin: float = 0.0) -> None:
        """Refuse a cut that the strain cannot hold, with `margin` seconds on each side."""
        reach = self._edge + filters.SHIFT_REACH * self._shifted + round(margin * self.recording.rate)
        self.recording.check_room(round(view.first), count, reach, reach)

    def cut(self, view: View, start: float, count: int) -> Segment:
        """So many samples from `start` seconds after a peak, with the noise after them checked."""
        stretch, rate = self.stretch(start), self.recording.rate
        strain, peak = stretch.strain(view, count + round(_CHECKED * rate)), round(-min(start, 0) * rate)
        whitened = whitened_for_check(stretch.name, strain, rate, self.noise, len(self._filtered))
        quiet_from = max(count - peak, round(RINGING * rate))
        return stretch.cut(view, count, check_noise(whitened[peak:], quiet_from, rate, self.noise, self.noise_free))
