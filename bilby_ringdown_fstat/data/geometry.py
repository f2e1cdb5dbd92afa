"""Where and when: a source's delay from the geocentre, and the antenna patterns. Nothing else works these out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from bilby.gw.detector import get_empty_interferometer

GEOCENTRE = "geocent"
_named = cache(get_empty_interferometer)


@dataclass(frozen=True)
class Source:
    """A peak time at the geocentre (GPS seconds) and a sky position (radians).

    A `place` is one of bilby's interferometers, the name of one, or `geocent`.
    """

    geocent_time: float
    ra: float
    dec: float

    @classmethod
    def of(cls, parameters: Mapping[str, Any], time: str = "geocent_time") -> Source:
        """From a sample or an injection, with the geocentric time that has this name."""
        return cls(float(parameters[time]), float(parameters["ra"]), float(parameters["dec"]))

    @classmethod
    def reaching(cls, place: Any, time: float, ra: float, dec: float) -> Source:
        """The source whose peak is at the `place` at this `time`."""
        return cls(time - cls(time, ra, dec).delay(place), ra, dec)

    def delay(self, place: Any) -> float:
        """Seconds from the geocentre to the place."""
        if isinstance(place, str):
            return 0.0 if place == GEOCENTRE else self.delay(_named(place))
        return float(place.time_delay_from_geocenter(self.ra, self.dec, self.geocent_time))

    def arrival(self, place: Any, since: float = 0.0) -> float:
        """Seconds from the GPS time `since` to the peak at the place. A nearby `since` keeps more digits."""
        return float(self.geocent_time - since + self.delay(place))

    def antenna(self, interferometer: Any, psi: float = 0.0) -> tuple[float, float]:
        """F+ and Fx."""
        where = (self.ra, self.dec, self.geocent_time, psi)
        return interferometer.antenna_response(*where, "plus"), interferometer.antenna_response(*where, "cross")

    def as_parameters(self, time_name: str) -> dict[str, float]:
        """Under the names of the priors, with the time as `geocent_time`, or `H1_time` and the like."""
        return {time_name: self.arrival(time_name.removesuffix("_time")), "ra": self.ra, "dec": self.dec}


class View(NamedTuple):
    """How one detector sees the start of one source's analysis."""

    position: float  # of the start, in samples of the recording
    first: float  # of the first sample, likewise
    start_time: float  # GPS seconds
    plus: float  # the antenna patterns at psi = 0
    cross: float


def median_source(sources: Sequence[Source], place: Any) -> int:
    """Which of the sources reaches the place at the median time."""
    return int(np.argsort([source.arrival(place) for source in sources])[len(sources) // 2])


def offset_of_median(sources: Sequence[Source], target: Source, place: Any) -> float:
    """Seconds by which to move all the `sources`, so that their median reaches the place when the `target` does."""
    since = target.geocent_time
    return target.arrival(place, since) - sources[median_source(sources, place)].arrival(place, since)
