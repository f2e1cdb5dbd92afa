"""The samples that are analysed in each detector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bilby.core.utils import infft, logger

from ..arrays import Array
from ..errors import NoiseCheckError, RingdownError
from ..settings import BAND_EDGE, Settings
from . import filters
from .covariance import Covariance, covariance
from .noise_check import NoiseCheck, check_noise, first_gap
from .psd import noise_spectrum

MIN_SAMPLES, MAX_SAMPLES = 8, 65536
_SURROUNDINGS = 2.0  # seconds conditioned on each side of the segment, for the noise check
_RINGING = 0.25  # seconds after the peak in which a loud signal would spoil the noise check
_TIME_RESOLUTION = 5e-7  # seconds: GPS times in float64 are no finer


@dataclass(frozen=True)
class Source:
    """The fixed peak time at the geocentre (GPS seconds) and sky position (radians)."""

    geocent_time: float
    ra: float
    dec: float


@dataclass(frozen=True)
class Segment:
    """One detector's conditioned strain from the start time on, and its noise."""

    name: str
    rate: float
    strain: Array
    covariance: Covariance
    antenna: tuple[float, float]  # F+ and Fx at psi = 0
    start_time: float  # GPS seconds
    offset: float  # seconds from the start time to the first sample
    band: tuple[float, float]  # Hz, in which the PSD is the given one
    noise: NoiseCheck


def _arrival(interferometer: Any, source: Source) -> float:
    """Seconds from the first sample of the strain to a source's peak."""
    delay = interferometer.time_delay_from_geocenter(source.ra, source.dec, source.geocent_time)
    return float(source.geocent_time - interferometer.start_time + delay)


def _injection_error(interferometer: Any) -> float:
    """Seconds by which bilby misplaced an injection into time-domain strain.

    It rounds the arrival time to a whole sample, differently in each detector, which biases a loud
    signal. Noise is stationary, so reading the strain that much later undoes it exactly.
    """
    injected = interferometer.meta_data.get("parameters")
    if injected is None:
        return 0.0
    rate = interferometer.sampling_frequency
    strain, size = interferometer.time_domain_strain, np.abs(np.fft.rfft(interferometer.time_domain_strain))
    outside = size[~interferometer.frequency_mask]
    masked = outside.size > 0 and outside.max() < 1e-10 * size.max()
    if masked or np.array_equal(strain, infft(interferometer.frequency_domain_strain, rate)):
        return 0.0  # injected in the frequency domain, at the exact time
    arrival = _arrival(interferometer, Source(injected["geocent_time"], injected["ra"], injected["dec"]))
    error = float(round(arrival * rate) / rate - arrival)
    logger.info(f"{interferometer.name}: undoing the {1e3 * error:+.3f} ms by which the injection was rounded.")
    return error


def _first_index(position: float, rate: float, rule: str) -> int:
    if rule in ("exact", "nearest") or abs(position - round(position)) < _TIME_RESOLUTION * rate:
        return round(position)
    return math.floor(position) if rule == "before" else math.ceil(position)


def _sample_count(settings: Settings, rate: float) -> int:
    count = int(settings.duration * rate + 1e-9)
    if not MIN_SAMPLES <= count <= MAX_SAMPLES:
        raise RingdownError(
            f"duration: {settings.duration:g} s at {rate:g} Hz is {count} samples. It is in seconds, and must "
            f"give {MIN_SAMPLES} to {MAX_SAMPLES}."
        )
    return count


def _check_room(interferometer: Any, start_time: float, index: int, count: int, edge: int) -> None:
    length, rate = len(interferometer.time_domain_strain), interferometer.sampling_frequency
    if edge <= index <= length - edge - count:
        return
    first = interferometer.start_time
    place = "outside the data" if not 0 <= index <= length - count else "inside the filters' corrupted edge"
    raise RingdownError(
        f"{interferometer.name}: the {count / rate:.3f} s from the start time, {start_time:.4f}, reach {place}. "
        f"The strain runs from {first:.4f} to {first + length / rate:.4f}, and filtering spoils {edge / rate:.3f} s "
        "at each end. Check the peak time and the unit of `start` (a bare number is seconds), or change "
        "trigger-time, duration and post-trigger-duration."
    )


def _segment(interferometer: Any, source: Source, settings: Settings) -> Segment:
    name, rate = interferometer.name, float(interferometer.sampling_frequency)
    count = _sample_count(settings, rate)
    cutoff = interferometer.minimum_frequency if settings.highpass == BAND_EDGE else settings.highpass
    spectrum = noise_spectrum(interferometer, settings, cutoff)  # first, since a bad PSD spoils simulated strain too
    strain = np.asarray(interferometer.time_domain_strain, dtype=float)
    if not np.isfinite(strain).all():
        time = interferometer.start_time + np.isfinite(strain).argmin() / rate
        raise RingdownError(f"{name}: the strain is NaN or infinite at {time:.3f}. Use a stretch without gaps.")

    start = _arrival(interferometer, source) + settings.start_seconds
    position = (start + _injection_error(interferometer)) * rate
    index = _first_index(position, rate, settings.first_sample)
    exact = settings.first_sample == "exact"
    edge = (filters.highpass_reach(rate) if cutoff else 0) + (filters.SHIFT_REACH if exact else 0)
    _check_room(interferometer, interferometer.start_time + start, index, count, edge)

    margin = edge + round(_SURROUNDINGS * rate)
    first = max(index - margin, 0)
    strain = strain[first : index + count + margin]
    index -= first + edge
    if cutoff:
        strain = filters.highpass(strain, rate, cutoff)
    fraction = position - first - edge - index
    if exact:
        strain = filters.shift(strain, fraction)
    quiet_from = index + max(count, round((_RINGING - min(settings.start_seconds, 0)) * rate))
    plus, cross = (
        interferometer.antenna_response(source.ra, source.dec, source.geocent_time, 0.0, polarization)
        for polarization in ("plus", "cross")
    )
    return Segment(
        name=name,
        rate=rate,
        strain=strain[index : index + count].copy(),
        covariance=covariance(spectrum.autocovariance()[:count], name),
        antenna=(plus, cross),
        start_time=float(interferometer.start_time + start),
        offset=0.0 if exact else -fraction / rate,
        band=tuple(spectrum.frequencies[spectrum.in_band][[0, -1]]),
        noise=check_noise(name, strain, rate, spectrum, quiet_from),
    )


def condition(interferometers: Sequence[Any], source: Source, settings: Settings) -> list[Segment]:
    """Check, filter and cut each interferometer's strain. The interferometers are left as they were."""
    rates = {interferometer.name: interferometer.sampling_frequency for interferometer in interferometers}
    if len(rates) != len(interferometers) or len(set(rates.values())) != 1 or None in rates.values():
        found = [(ifo.name, ifo.sampling_frequency) for ifo in interferometers]
        raise RingdownError(f"Give one or more different detectors with strain at one sampling rate, not {found}.")
    segments = [_segment(interferometer, source, settings) for interferometer in interferometers]
    # Zeros are a gap in real data, but are how a noise-free simulation begins and ends.
    if not all(segment.noise.noise_free for segment in segments):
        for interferometer in interferometers:
            gap = first_gap(interferometer.time_domain_strain)
            if gap is not None:
                time = interferometer.start_time + gap / interferometer.sampling_frequency
                raise NoiseCheckError(
                    f"{interferometer.name}: the strain has a run of zeros from {time:.3f}. "
                    "Use a stretch without gaps or gates."
                )
    for segment in segments:
        segment.noise.enforce(segment.name, refuse=settings.noise_check)
    return segments
