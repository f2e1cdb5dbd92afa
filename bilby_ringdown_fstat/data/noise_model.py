"""The noise of the one-sided conditioning: the user's PSD where it can be trusted, and the strain's own elsewhere."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from bilby.core.utils import logger
from scipy import ndimage, signal

from ..arrays import Array
from ..errors import RingdownError
from ..settings import Settings
from . import whitening
from .emptied import NOTCH, Emptied, cut_off, falling_away, smooth_floor
from .given_psd import given_table, outside_notches, stated_band
from .measured import MEMORIES, Measurement
from .padded_psd import NoiseSpectrum

LONGEST_MEMORY = MEMORIES[-1]
_FEWEST_SECONDS = 2.0  # of strain away from the event, to do without a PSD
_ROLL_OFF = 0.875  # of a given PSD's last frequency, above which it shows the filter that its strain was resampled with
_WIDEST_RANGE = 1e20
_DISTRUST = 100.0  # ten times the ASD


@dataclass(frozen=True, eq=False)
class NoiseModel(NoiseSpectrum):
    """`in_band` marks where the noise check should find unit power: the given PSD's band, or else all that is whole."""

    prefilter: Array
    memory: float  # seconds that the filter reads, beyond the prefilter's
    whole: Emptied
    seconds: float  # of strain that was measured, or 0

    @cached_property
    def filter(self) -> Array:
        """The whitening filter's taps."""
        rate, flattened = 2 * self.frequencies[-1], self.psd * whitening.gain(self.prefilter, self.frequencies)
        return np.asarray(
            signal.fftconvolve(self.prefilter, whitening.predictor(flattened, rate, round(self.memory * rate)))
        )

    def raised(self, factor: Array) -> NoiseModel:
        """With the PSD multiplied by this at each frequency."""
        return replace(self, psd=self.psd * factor, in_band=self.in_band & (factor < 1.1))


def _given_psd(interferometer: Any, frequencies: Array) -> tuple[Array, tuple[float, float]]:
    """The PSD on the grid, held level past its ends; and the part of the stated band in which it has values."""
    name, (table, values), (low, high) = interferometer.name, given_table(interferometer), stated_band(interferometer)
    usable = np.isfinite(values) & (values > 0)
    if usable.sum() > 1:
        low, high = max(low, table[usable][0]), min(high, table[usable][-1])
    if usable.sum() < 2 or not low < high:
        raise RingdownError(
            f"{name}: the PSD has no positive values from minimum-frequency to maximum-frequency. It runs from "
            f"{table[0]:g} to {table[-1]:g} Hz."
        )
    if (holes := ~usable & (table > low) & (table < high)).any():
        raise RingdownError(
            f"{name}: the PSD is {values[holes][0]:g} at {table[holes][0]:g} Hz, inside the band. If it was estimated "
            "from strain, look there for NaNs or zeros."
        )
    table, values = table[usable], values[usable]
    finer = int(frequencies[1] / np.median(np.diff(table)))  # then a narrow line could fall between the grid's points
    values = ndimage.convolve1d(values, np.full(finer, 1 / finer), mode="nearest") if finer > 1 else values
    return np.interp(frequencies, table, values), (low, high)


def _distrusting(model: NoiseModel, settings: Settings) -> NoiseModel:
    if settings.distrust_below is None:
        return model
    return model.raised(_DISTRUST ** falling_away(model.frequencies, settings.distrust_below))


def assumed_noise(interferometer: Any, settings: Settings, longest: float) -> NoiseModel:
    """For simulated strain, which holds the PSD's noise inside the band and nothing outside it.

    The filter reads at most `longest` seconds.
    """
    frequencies = whitening.frequency_grid(interferometer.sampling_frequency)
    psd, (low, high) = _given_psd(interferometer, frequencies)
    floor = smooth_floor(frequencies, psd)
    whole, kept = cut_off(frequencies, floor, low, high), outside_notches(interferometer, frequencies)
    psd = np.maximum(np.where((frequencies >= low) & (frequencies <= high), psd, 0), whole.lowest)
    psd = np.where(ndimage.minimum_filter1d(kept, 2 * whitening.GRID_SECONDS), psd, np.maximum(psd, NOTCH * floor))
    in_band = (frequencies >= whole.band[0]) & (frequencies <= whole.band[1]) & kept
    memory = settings.noise_memory or LONGEST_MEMORY / 2
    if not psd.max() < _WIDEST_RANGE * psd.min():
        raise RingdownError(
            f"{interferometer.name}: the PSD spans too many orders of magnitude from {low:g} to {high:g} Hz. Raise "
            "minimum-frequency."
        )
    steep = psd.max() > whitening.PREFILTER_RANGE * psd.min()
    prefilter = (
        whitening.prefilter(smooth_floor(frequencies, psd), 2 * frequencies[-1], longest / 4) if steep else [1.0]
    )
    model = NoiseModel(
        frequencies, psd, in_band, np.array(prefilter), min(memory, longest * (1 - steep / 4)), whole, 0.0
    )
    return _distrusting(model, settings)


def measured_noise(
    interferometer: Any, settings: Settings, longest: float, measurement: Measurement, has_psd: bool, cut_below: float
) -> NoiseModel:
    """For real strain. An injection in it may hold nothing below the frequency `cut_below`."""
    name, frequencies, whole = interferometer.name, measurement.frequencies, measurement.emptied
    longest = max(longest - whitening.PREFILTER_SECONDS, MEMORIES[0] / 2)
    low, high = stated_band(interferometer)
    if has_psd:
        memory = min(settings.noise_memory or LONGEST_MEMORY, longest)
        excess = measurement.expected_excess(memory)
    elif measurement.seconds < _FEWEST_SECONDS:
        raise too_little_strain(name, measurement.seconds)
    else:
        memory, excess = measurement.choose_memory(longest, settings.noise_memory)
    psd = measurement.psd(settings.noise_half) * (1 + excess * (1 if settings.noise_half is None else 2))
    in_band = frequencies >= low
    if has_psd:
        given, (low, high) = _given_psd(interferometer, frequencies)
        high = min(high, _ROLL_OFF * min(given_table(interferometer)[0][-1], frequencies[-1]))
        # A PSD of high-passed strain is too low just above its edge, so there the higher of the two stands.
        psd = np.where(falling_away(frequencies, low) > 0, np.maximum(psd, given * (frequencies >= low)), psd)
        in_band = (falling_away(frequencies, low) == 0) & (frequencies <= high)
        in_band &= outside_notches(interferometer, frequencies)
        psd = np.where(in_band, given, psd)
    if cut_below:
        cut = cut_off(frequencies, smooth_floor(frequencies, psd), cut_below, frequencies[-1])
        whole = replace(whole, lowest=np.maximum(whole.lowest, cut.lowest), band=(cut.band[0], whole.band[1]))
    in_band &= (frequencies >= whole.band[0]) & (frequencies <= whole.band[1])
    if not in_band.any():
        raise RingdownError(
            f"{name}: filters have left the strain whole only from {whole.band[0]:.0f} to {whole.band[1]:.0f} Hz, "
            "outside the band. Give strain that has not been filtered."
        )
    logger.info(
        f"{name}: the noise is measured on {measurement.seconds:.0f} s{', outside the band of the PSD' * has_psd}, "
        f"with a memory of {memory:g} s. The strain is whole from {whole.band[0]:.0f} to {whole.band[1]:.0f} Hz."
    )
    if whole.filters:
        logger.warning(
            f"{name}: the strain has been through {' and '.join(whole.filters)}. The noise model allows for that, "
            "but unfiltered strain would give more SNR."
        )
    psd = np.maximum(psd, whole.lowest)
    model = NoiseModel(frequencies, psd, in_band, measurement.prefilter, memory, whole, measurement.seconds)
    return _distrusting(model, settings)


def too_little_strain(name: str, seconds: float) -> RingdownError:
    """The refusal when there is neither a PSD nor the strain to do without one."""
    return RingdownError(
        f"{name}: there are {seconds:.1f} s of quiet strain away from the event, and measuring the noise takes "
        f"{_FEWEST_SECONDS:g} s. Give more strain, or a psd-dict."
    )
