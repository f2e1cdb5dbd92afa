"""The detectors' data, conditioned once and then cut for any source and start."""

import copy
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import NoiseCheckError, RingdownError
from ..settings import Settings
from ..storage import digest
from . import calibration
from .centred import CentredDetector
from .geometry import Source, View
from .noise_check import first_gap
from .one_sided import OneSidedDetector, Surroundings
from .recording import MAX_SAMPLES, MIN_SAMPLES, Recording, sample_count
from .segment import Segment
from .sources import Cuts, Sources

# The settings that it depends on.
CONDITIONING = (
    "duration",
    "first_sample",
    "highpass",
    "out_of_band",
    "noise_memory",
    "use_psd",
    "distrust_below",
    "noise_half",
)
_COMPARED = 256  # samples, of two detectors
_SHORTEST = 0.1  # seconds, for duration: auto


def _rounded(values: Array, bits: int = 24) -> bytes:
    """Without the last digits, which differ between the processors of a cluster."""
    power = int(np.frexp(np.abs(values).max(initial=0))[1])
    return np.append(np.rint(np.ldexp(values, bits - power)), power).astype(np.int64).tobytes()


def _all_but_the_segment(recording: Recording) -> list[Any]:
    ifo, given = recording.interferometer, recording.interferometer.power_spectral_density
    arrays = [np.nan_to_num(recording.surroundings()[1]), ifo.vertex, ifo.detector_tensor]
    if recording.has_psd(ifo):
        arrays += [given.frequency_array, np.log(np.clip(np.nan_to_num(given.psd_array), 1e-100, 1))]
    notches = [(notch.minimum_frequency, notch.maximum_frequency) for notch in ifo.strain_data.notch_list]
    numbers = [
        ifo.start_time,
        recording.rate,
        ifo.minimum_frequency,
        ifo.maximum_frequency,
        round(recording.lateness, 9),
    ]
    return [ifo.name, numbers, notches, *(_rounded(np.ravel(array)) for array in arrays)]


class ConditionedData:
    """Checked and filtered strain, with each detector's noise model. The `interferometers` are left as they were.

    The `event` says which strain is not noise. Any source within some tens of milliseconds of it may then be cut.
    `like` is the same strain under other settings, whose measurement of the noise is used again.
    """

    def __init__(
        self, interferometers: Sequence[Any], settings: Settings, event: Source, like: ConditionedData | None = None
    ) -> None:
        rates = {interferometer.name: interferometer.sampling_frequency for interferometer in interferometers}
        if len(rates) != len(interferometers) or len(set(rates.values())) != 1 or None in rates.values():
            found = [(ifo.name, ifo.sampling_frequency) for ifo in interferometers]
            raise RingdownError(f"Give one or more different detectors with strain at one sampling rate, not {found}.")
        self.interferometers, self._settings, self._event = interferometers, settings, event
        self._surroundings: list[Surroundings] = (
            like._surroundings if like else [Surroundings(ifo, event) for ifo in interferometers]
        )
        self.detectors: list[Any] = [
            OneSidedDetector(around, ifo, settings, event) if settings.one_sided else CentredDetector.of(ifo, settings)
            for around, ifo in zip(self._surroundings, interferometers, strict=True)
        ]
        self.rate = self.detectors[0].recording.rate
        self.highest_frequency = max(detector.highest_frequency for detector in self.detectors)
        self.measured = settings.one_sided and any(detector.noise.seconds for detector in self.detectors)
        self._setting = digest([_all_but_the_segment(detector.recording) for detector in self.detectors])
        self._refuse_gaps()
        self._refuse_twins()

    def under(self, settings: Settings) -> ConditionedData:
        """These data, if the settings ask for the conditioning that they have."""
        for name in CONDITIONING:
            if getattr(settings, name) != getattr(self._settings, name):
                raise RingdownError(f"The `data` were conditioned with another {name}. Leave out `data`.")
        return self

    def _refuse_twins(self) -> None:
        noisy = [detector.recording for detector in self.detectors if not detector.noise_free]
        for one, other in combinations(noisy, 2):
            if np.array_equal(one.strain[:_COMPARED], other.strain[:_COMPARED]):
                raise RingdownError(
                    f"{one.name} and {other.name} have the same strain, sample for sample, which two detectors never "
                    "do. Check that data-dict gives each its own file."
                )

    def _refuse_gaps(self) -> None:
        """Zeros are a gap in real data, but are how a noise-free simulation begins and ends."""
        if all(detector.noise_free for detector in self.detectors):
            return
        for recording in (detector.recording for detector in self.detectors):
            if (gap := first_gap(recording.strain)) is not None:
                time = recording.start_time + gap / self.rate
                raise NoiseCheckError(
                    f"{recording.name}: the strain has a run of zeros from {time:.3f}."
                    " Use a stretch without gaps or gates."
                )

    def _with(self, detectors: list[Any]) -> ConditionedData:
        other = copy.copy(self)
        other.detectors = detectors
        vars(other).pop("identity", None)
        return other

    def with_signal(self, strain: Sequence[Array]) -> ConditionedData:
        """A signal alone, at the same times and under the same noise models."""
        return self._with([own.with_strain(each, real=False) for own, each in zip(self.detectors, strain, strict=True)])

    def with_simulated_noise(self, strain: Sequence[Array]) -> ConditionedData:
        """The signal in Gaussian noise that follows the noise models, drawn with bilby's generator."""
        return self._with([own.with_simulated_noise(each) for own, each in zip(self.detectors, strain, strict=True)])

    def with_chosen_noise(self, strain: Sequence[Array], chosen: Sequence[tuple[int, Array]]) -> ConditionedData:
        """The same under the default conditioning, but for each detector's `chosen` whitened noise from an index on."""
        parts = zip(self.detectors, strain, chosen, strict=True)
        return self._with([own.with_simulated_noise(each, noise) for own, each, noise in parts])

    def with_real_strain(self, strain: Sequence[Array]) -> ConditionedData:
        """Strain from another time, checked as the event's was."""
        other = self._with([own.with_strain(each, real=True) for own, each in zip(self.detectors, strain, strict=True)])
        other._refuse_gaps()
        return other

    def _views(self, sources: Sequence[Source], start: float, ringing: float, margin: float = 0.0) -> tuple[Any, int]:
        """Each source's view in each detector, and the number of samples that all of them analyse."""
        if duration := self._settings.duration:
            count = sample_count(duration, self.rate)
        else:
            available = min(detector.available(source, start) for detector in self.detectors for source in sources)
            shortest = max(round(_SHORTEST * self.rate), MIN_SAMPLES)
            count = max(int(min(ringing * self.rate, available, MAX_SAMPLES)), shortest)
        rule = self._settings.first_sample
        views = [[detector.recording.view(source, start, rule) for detector in self.detectors] for source in sources]
        for row in views:
            for detector, view in zip(self.detectors, row, strict=True):
                detector.check_room(view, count, margin)
        return views, count

    def _checked(self, views: Sequence[View], start: float, count: int) -> list[Segment]:
        return [detector.cut(view, start, count) for detector, view in zip(self.detectors, views, strict=True)]

    def cut(self, source: Source, start: float, ringing: float = 1.0) -> list[Segment]:
        """Each detector's samples from `start` seconds after the source's peak.

        With duration: auto, they last for the seconds that the model is `ringing`, or as long as the strain allows.
        """
        (views,), count = self._views([source], start, ringing)
        return self._checked(views, start, count)

    def cut_all(self, sources: Sources, typical: int, start: float, ringing: float) -> Cuts:
        """The same for a table. The noise is checked after its `typical` row."""
        margin = calibration.REACH * bool(sources.calibration)
        views, count = self._views([sources[row] for row in range(len(sources))], start, ringing, margin)
        stretches = [
            detector.stretch(start).around(np.array([row[index].first for row in views]), count, 2 * margin)
            for index, detector in enumerate(self.detectors)
        ]
        checks = [segment.noise for segment in self._checked(views[typical], start, count)]
        return Cuts(sources, typical, stretches, np.array(views), count, checks)

    @cached_property
    def identity(self) -> str:
        """A hash of the strain and PSDs as they were given, which does not depend on a processor's rounding."""
        strains = [_rounded(detector.recording.strain) for detector in self.detectors]
        return digest([self._setting, strains, round(self._event.geocent_time, 4)])
