"""The table of sources over which an analysis is averaged, and every source's cut of the data."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import RingdownError
from ..storage import digest, sent_file
from ..tables import numbers, read_text_table
from .calibration import Response, Responses
from .geometry import Source, View, median_source
from .noise_check import NoiseCheck
from .segment import Segment
from .stretch import Stretch, restored_stretch

SOURCE = "source"  # the parameter that says which row
FACE_ON_TIME = "face_on_peak_time"
MAX_SOURCES = 10_000
LONGEST_SPAN = 0.25  # seconds between the earliest peak and the latest
_REQUIRED, _OPTIONAL = ("peak_time", "ra", "dec"), ("psi", "redshift")


@dataclass(frozen=True, eq=False)
class Sources:
    """Equally likely rows. Each has its own draw of the `calibration` of the detectors that have one."""

    columns: Mapping[str, Array]
    calibration: Mapping[str, Responses] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns["peak_time"])

    def __getitem__(self, row: int) -> Source:
        return Source(*(float(self.columns[name][row]) for name in _REQUIRED))

    def median(self, place: Any) -> int:
        """The row that reaches the place at the median time."""
        return median_source([self[row] for row in range(len(self))], place)

    @cached_property
    def identity(self) -> str:
        """A hash of the values, to fewer digits than processors disagree on."""
        curves = {name: np.round([each.log_amplitudes, each.phases], 6) for name, each in self.calibration.items()}
        return digest([{name: np.round(column, 6) for name, column in self.columns.items()}, curves])

    def describe(self) -> dict[str, Any]:
        """What a result stores."""
        return {"table": dict(self.columns), "calibration": {n: asdict(each) for n, each in self.calibration.items()}}

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Sources:
        """From `describe`."""
        calibration = {name: Responses(**each) for name, each in stored.get("calibration", {}).items()}
        return cls({name: np.atleast_1d(column) for name, column in stored["table"].items()}, calibration)


def _checked(table: Any, face_on: bool) -> dict[str, Array]:
    if face_on and FACE_ON_TIME in table:
        table = table.assign(peak_time=table[FACE_ON_TIME])
    if "peak_time" not in table:
        coalescence = " geocent_time is a waveform's own origin, and no peak." * ("geocent_time" in table)
        raise RingdownError(f"it has no column peak_time.{coalescence} `bilby_ringdown init` writes such a table")
    for name in _REQUIRED:
        if name not in table:
            raise RingdownError(f"it has no column {name}")
    for name in {"weight", "weights", "log_weight", "log_weights"} & set(table):
        raise RingdownError(f"its rows count equally, so resample them by their {name}, and remove that column")
    if not 0 < len(table) <= MAX_SOURCES:
        raise RingdownError(f"it has {len(table)} rows. Keep a random few hundred, and at most {MAX_SOURCES}")
    columns = {name: numbers(table[name]).to_numpy() for name in (*_REQUIRED, *_OPTIONAL) if name in table}
    for name, limit in (("ra", 2 * np.pi), ("dec", np.pi / 2), ("psi", 2 * np.pi)):
        if name in columns and (outside := np.abs(columns[name]) > limit + 1e-3).any():
            raise RingdownError(f"row {outside.argmax() + 1} has {columns[name][outside][0]:g} for {name}: use radians")
    times = columns["peak_time"]
    if len(times) > 1 and (np.abs(np.round(times, 2) - times) < 1e-6).all():
        raise RingdownError("its peak times have under three decimals, as when a spreadsheet rounds them. Write five")
    if np.ptp(times) > LONGEST_SPAN:
        raise RingdownError(f"its peak times span {np.ptp(times):.3g} s, and one event's span under {LONGEST_SPAN:g} s")
    if (columns.get("redshift", times) < 0).any():
        raise RingdownError("it has a negative redshift")
    return columns


def read_sources(path: Path, face_on: bool = False) -> dict[str, Array]:
    """The columns of the table that the setting `sources` names. With `face_on`, any such times are the peaks."""
    if not (found := sent_file(path)).is_file():
        raise RingdownError(f"sources: there is no file {path}.")
    try:
        return _checked(read_text_table(found, ["peak_time", "ra", "dec"]), face_on)
    except ValueError as error:
        raise RingdownError(f"sources: cannot use {path}: {str(error).strip()}.") from None


@dataclass(frozen=True, eq=False)
class Cuts:
    """Every source's segments from one start. They are made when asked for, since each is as large as a stretch."""

    sources: Sources
    typical: int  # the row that reaches the first detector at the median time, and whose noise was checked
    stretches: Sequence[Stretch]
    views: Array  # (sources, detectors, the fields of `View`)
    count: int
    checks: Sequence[NoiseCheck]

    def __getitem__(self, row: int) -> list[Segment]:
        segments = []
        for stretch, view, check in zip(self.stretches, self.views[row].tolist(), self.checks, strict=True):
            if stretch.name in self.sources.calibration:
                stretch = stretch.corrected(Response(*self.sources.calibration[stretch.name].row(row)))
            segments.append(stretch.cut(View(*view), self.count, check))
        return segments

    def arrivals(self) -> Array:
        """(sources, detectors): seconds by which the peak comes after the typical source's."""
        positions = self.views[..., View._fields.index("position")]
        return np.asarray((positions - positions[self.typical]) / self.stretches[0].rate)

    def features(self, omega: float) -> Array:
        """(sources, features), which are near each other if a mode of this angular frequency is seen alike.

        They are its phase in each detector, and the detectors' responses to a circular wave, up to one factor.
        """
        _, _, _, plus, cross = np.moveaxis(self.views, -1, 0)
        responses = (plus + 1j * cross) * (plus - 1j * cross)[:, :1] / np.sum(plus**2 + cross**2, axis=1)[:, None]
        return np.hstack([omega * self.arrivals(), 2 * responses.real, 2 * responses.imag])

    def describe(self) -> dict[str, Any]:
        """What a result stores, beside the typical source's segments. docs/results.md lists it."""
        stretches = {
            stretch.name: stretch.describe() | {"views": self.views[:, index].copy()}
            for index, stretch in enumerate(self.stretches)
        }
        return self.sources.describe() | {"typical": self.typical, "stretches": stretches}

    @classmethod
    def restored(cls, stored: Mapping[str, Any], typical: Sequence[Segment]) -> Cuts:
        """From `describe`, and the typical source's segments."""
        each = [dict(stored["stretches"][segment.name]) for segment in typical]
        views = np.stack([own.pop("views") for own in each], axis=1)
        stretches = [restored_stretch(one.name, one.rate, own) for one, own in zip(typical, each, strict=True)]
        checks = [segment.noise for segment in typical]
        return cls(Sources.restored(stored), int(stored["typical"]), stretches, views, typical[0].count, checks)
