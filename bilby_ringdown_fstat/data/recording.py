"""One detector's strain as it was given, and the checks that do not depend on the conditioning."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from bilby.core.utils import infft, logger

from ..arrays import Array
from ..errors import RingdownError
from ..modes import is_ringdown
from .bursts import unbroken
from .geometry import Source, View

MIN_SAMPLES, MAX_SAMPLES = 8, 65536
# In an interferometer's meta_data: the `strain` around its segment, from `start_time`; and whether it `has_psd`.
SURROUNDINGS = "surrounding_strain"
_SPOILED = 48  # samples at each end of strain that was cropped and then resampled
_TIME_RESOLUTION = 5e-7  # seconds: GPS times in float64 are no finer


def sample_count(duration: float, rate: float) -> int:
    """How many samples are analysed."""
    count = int(duration * rate + 1e-9)
    if not MIN_SAMPLES <= count <= MAX_SAMPLES:
        raise RingdownError(
            f"duration: {duration:g} s at {rate:g} Hz is {count} samples. It is in seconds, and must "
            f"give {MIN_SAMPLES} to {MAX_SAMPLES}."
        )
    return count


def is_band_limited(interferometer: Any) -> bool:
    """Whether the strain is periodic with nothing outside the band, as bilby simulates it."""
    size = np.abs(np.fft.rfft(interferometer.time_domain_strain))
    outside = size[~interferometer.frequency_mask]
    return bool(outside.size > 0 and outside.max() <= 1e-10 * size.max())


def _injection_error(interferometer: Any) -> float:
    """Seconds by which bilby misplaced an injection into time-domain strain.

    It rounds the arrival time to a whole sample, differently in each detector, which biases a loud
    signal. Noise is stationary, so reading the strain that much later undoes it exactly.
    """
    injected, rate = interferometer.meta_data.get("parameters"), interferometer.sampling_frequency
    if injected is None or is_band_limited(interferometer):
        return 0.0
    if np.array_equal(interferometer.time_domain_strain, infft(interferometer.frequency_domain_strain, rate)):
        return 0.0  # injected in the frequency domain, at the exact time
    arrival = Source.of(injected).arrival(interferometer, interferometer.start_time)
    error = float(round(arrival * rate) / rate - arrival)
    logger.info(f"{interferometer.name}: undoing the {1e3 * error:+.3f} ms by which the injection was rounded.")
    return error


@dataclass(frozen=True, eq=False)
class Recording:
    """The `interferometer` gives the geometry, band and PSD. The `strain` is on its times, but may be a trial's."""

    interferometer: Any
    strain: Array
    lateness: float = 0.0  # seconds by which a signal in the strain comes after its stated time

    @classmethod
    def of(cls, interferometer: Any) -> Recording:
        """Its own strain."""
        strain = np.asarray(interferometer.time_domain_strain, dtype=float)
        if not np.isfinite(strain).all():
            time = interferometer.start_time + np.isfinite(strain).argmin() / interferometer.sampling_frequency
            raise RingdownError(
                f"{interferometer.name}: the strain is NaN or infinite at {time:.3f}. Use a stretch without gaps."
            )
        return cls(interferometer, strain, _injection_error(interferometer))

    @staticmethod
    def has_psd(interferometer: Any) -> bool:
        """Whether the user gave it one."""
        stated = interferometer.meta_data.get(SURROUNDINGS, {}).get("has_psd", True)
        return stated and interferometer.power_spectral_density is not None

    def with_strain(self, strain: Array) -> Recording:
        """Other samples at the same times. A signal may end early."""
        return replace(self, strain=np.pad(strain, (0, len(self.strain) - len(strain))), lateness=0.0)

    def surroundings(self) -> tuple[float, Array]:
        """The first time and samples of all the strain that there is, with NaN in gaps. It holds no injection."""
        around = self.interferometer.meta_data.get(SURROUNDINGS)
        return (around["start_time"], around["strain"]) if around else (self.start_time, self.strain)

    def extended(self, length: int) -> Recording:
        """With the strain that follows the segment, up to this length in all or to a gap."""
        start_time, strain = self.surroundings()
        first = (self.start_time - start_time) * self.rate
        if abs(first - round(first)) > 0.01 or first < 0:  # it was resampled on another grid
            return self
        following = strain[round(first) + len(self.strain) : round(first) + length]
        following = following[: np.append(np.isfinite(following), False).argmin()]
        return replace(self, strain=np.append(self.strain, following))

    def away_from(self, span: Array) -> list[Array]:
        """The unbroken stretches of the surroundings, outside this span of GPS times."""
        start_time, strain = self.surroundings()
        first, last = np.clip(np.round((span - start_time) * self.rate), 0, len(strain)).astype(int)
        return unbroken(strain[_SPOILED:first]) + unbroken(strain[last:-_SPOILED])

    @property
    def injection_cut(self) -> float:
        """bilby begins a full signal at the band's edge. Our ringdowns have a lead-in that makes that harmless."""
        injected = self.interferometer.meta_data.get("parameters")
        return self.interferometer.minimum_frequency if injected and not is_ringdown(injected) else 0.0

    @property
    def name(self) -> str:
        return str(self.interferometer.name)

    @property
    def rate(self) -> float:
        return float(self.interferometer.sampling_frequency)

    @property
    def start_time(self) -> float:
        return float(self.interferometer.start_time)

    def position(self, source: Source, start: float) -> float:
        """In samples, where the analysis starts: `start` seconds after the source's peak."""
        return (source.arrival(self.interferometer, self.start_time) + start + self.lateness) * self.rate

    def view(self, source: Source, start: float, rule: str) -> View:
        """Of an analysis from `start` seconds after the source's peak, with this setting of `first_sample`."""
        position, time = self.position(source, start), source.arrival(self.interferometer) + start
        return View(position, self._first_position(position, rule), time, *source.antenna(self.interferometer))

    def _first_position(self, position: float, rule: str) -> float:
        """Where the setting `first_sample` puts the first sample, for a start at this position."""
        if rule in ("midpoint", "exact"):
            return position + 0.5 * (rule == "midpoint")
        if rule == "nearest" or abs(position - round(position)) < _TIME_RESOLUTION * self.rate:
            return round(position)
        return math.floor(position) if rule == "before" else math.ceil(position)

    def check_room(self, position: float, count: int, before: int, after: int) -> None:
        """Refuse `count` samples from `position` unless filters can read that many more `before` and `after` them."""
        length, index, rate = len(self.strain), round(position), self.rate
        if before <= index <= length - after - count:
            return
        first = self.start_time
        place = "outside the data" if not 0 <= index <= length - count else "inside the filters' corrupted edge"
        raise RingdownError(
            f"{self.name}: the {count / rate:.3f} s from the start time, {first + position / rate:.4f}, reach {place}. "
            f"The strain runs from {first:.4f} to {first + length / rate:.4f}, and filtering spoils {before / rate:.3f}"
            f" s at its start and {after / rate:.3f} s at its end. Check the peak time and the unit of `start` (a bare "
            "number is seconds), or change trigger-time, duration and post-trigger-duration."
        )
