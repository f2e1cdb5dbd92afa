"""The `ringdown` dict: parsed and checked once, then frozen."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from .errors import RingdownError, suggestion
from .modes import Mode, join_modes, parse_modes
from .user_code import local_file

SOLAR_MASS_SECONDS = 4.925490947641267e-06  # G M_sun / c^3, LAL's value
BAND_EDGE: Literal["minimum_frequency"] = "minimum_frequency"
MEASURED: Literal["measured"] = "measured"
WAVEFORM = "waveform"  # the model of the setting of that name
FACE_ON = "face-on"  # the peak of the 22 mode alone, from which the post-merger template counts time
_PAPERS = {"duration": 0.4, "out_of_band": 10.0}  # the defaults under the papers' conditioning
_ONE_SIDED = ("noise_memory", "use_psd", "distrust_below", "noise_half")
EXAMPLE = "extra-likelihood-kwargs = {ringdown: {modes: [220, 200], start: 12M, reference_mass: 298}}"


@dataclass(frozen=True)
class Settings:
    """What to analyse and how. docs/settings.md describes each field."""

    modes: tuple[Mode, ...] = ()
    start: str = ""
    reference_mass: float | None = None
    duration: float | None = None  # `auto`
    first_sample: str = "midpoint"
    highpass: float | Literal["minimum_frequency"] | None = BAND_EDGE
    out_of_band: float | Literal["measured"] | None = MEASURED
    noise_memory: float | None = None  # `auto`
    use_psd: bool = True
    distrust_below: float | None = None
    noise_half: int | None = None
    statistic: str = "marginal"
    solver: str = "fast"
    model: str = "kerr"
    polarization: str = "aligned"
    harmonics: str = "spherical"
    spectrum: str | None = None
    waveform: str | None = None
    sinusoid_order: str = "frequency"
    surrogate: str | None = None
    surrogate_uncertainty: bool = True
    noise_check: bool = True
    sources: str | None = None
    peak: str = "observed"

    @classmethod
    def parse(cls, given: object, **defaults: Any) -> Settings:
        """Read a dict as a user or bilby_pipe gives it. A study's may leave `modes` and `start` to the command line."""
        if isinstance(given, Settings):
            return given
        if not isinstance(given, Mapping):
            raise RingdownError(
                f"The `ringdown` settings must be a dict, not {given!r}. Check its spelling, as in: {EXAMPLE}"
            )
        values: dict[str, Any] = {}
        for name, value in given.items():
            key = str(name).replace("-", "_")
            if key not in _PARSERS:
                raise RingdownError(f"Unknown ringdown setting '{name}'. {suggestion(key, _PARSERS)}")
            if key in values:
                raise RingdownError(f"The ringdown setting '{key}' is given twice.")
            unread = key == "modes" and _text_or_none(WAVEFORM, given.get(WAVEFORM))
            values[key] = () if unread else _PARSERS[key](key, value)
        settings = cls(**defaults | _conditioning(values | _own_waveform(values, defaults)))
        if (settings.polarization, settings.harmonics) == ("generic", "spheroidal"):
            raise RingdownError(
                "With polarization: generic, the free amplitudes absorb the harmonics. Remove harmonics."
            )
        return settings

    def of_one_analysis(self, **changes: Any) -> Settings:
        """These settings with the `changes`, once they are known to name the modes and a start that can be read."""
        settings = replace(self, **changes)
        for key in ("start",) if settings.waveform else ("modes", "start"):
            if not getattr(settings, key):
                raise RingdownError(f"The ringdown setting '{key}' is required, as in: {EXAMPLE}")
        delay_seconds(settings.start, settings.reference_mass)
        return settings

    @property
    def start_seconds(self) -> float:
        """Seconds from the peak to the start of the analysis."""
        return delay_seconds(self.start, self.reference_mass)

    @property
    def one_sided(self) -> bool:
        """Whether the conditioning is the default, and not the papers'."""
        return self.out_of_band == MEASURED

    def files(self) -> list[Path]:
        """The user's files that the settings name, which a cluster job needs."""
        files = [
            self.sources,
            self.surrogate,
            local_file(self.spectrum or ""),
            local_file(self.waveform or ""),
            local_file(self.model),
        ]
        return [Path(file) for file in files if file]

    def as_dict(self) -> dict[str, Any]:
        """Plain values that every result format stores, and that `parse` reads back."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values["modes"] = join_modes(self.modes)
        values |= {key: "auto" for key in ("duration", "noise_memory") if values[key] is None}
        unused = ("highpass",) if self.one_sided else _ONE_SIDED
        return {key: "None" if value is None else value for key, value in values.items() if key not in unused}


def _own_waveform(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a `waveform` implies."""
    if not values.get(WAVEFORM):
        return {}
    if {**defaults, **values}.get("model", "kerr") not in ("kerr", WAVEFORM):
        raise RingdownError(
            "A waveform is a model of its own. Use TruncatedTimeDomainLikelihood, and remove any model."
        )
    if not values.get("duration"):
        raise RingdownError("A waveform needs duration: the seconds after the start that it lasts, such as 0.2.")
    return {"model": WAVEFORM, "solver": "plain"}


def _conditioning(values: dict[str, Any]) -> dict[str, Any]:
    """Naming `highpass`, or a level for `out_of_band`, chooses the papers' conditioning, which has its own defaults."""
    if "highpass" in values and values.get("out_of_band") == MEASURED:
        raise RingdownError("out_of_band: measured uses no high-pass. Remove highpass, or give out_of_band a number.")
    if "highpass" not in values and values.get("out_of_band", MEASURED) == MEASURED:
        return values
    for key in values.keys() & _ONE_SIDED:
        raise RingdownError(f"{key} belongs to the default conditioning. Remove it, or highpass and out_of_band.")
    return _PAPERS | values | {"duration": values.get("duration") or _PAPERS["duration"]}


def split_delay(text: str) -> tuple[float, str]:
    """The number and unit (`M`, `ms` or `s`) of a delay such as `12M`."""
    match = re.fullmatch(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(M|ms|s)?", text.strip())
    if match is None or not math.isfinite(float(match[1])):
        raise RingdownError(
            f"start: cannot read '{text}'. Write a delay after the peak: 12M, 6ms or a number of seconds."
        )
    return float(match[1]), match[2] or "s"


def delay_seconds(text: str, reference_mass: float | None) -> float:
    """A delay such as `12M`, in seconds."""
    value, unit = split_delay(text)
    if unit != "M":
        return value * (1e-3 if unit == "ms" else 1.0)
    if reference_mass is None:
        raise RingdownError(
            f"start: {text} needs reference_mass, the redshifted mass in solar masses that sets the unit M."
        )
    return value * reference_mass * SOLAR_MASS_SECONDS


def _positive(key: str, value: Any) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise RingdownError(f"{key} must be a positive number, not {value!r}.")
    return number


def _positive_or_none(key: str, value: Any) -> float | None:
    return None if str(value).lower() == "none" else _positive(key, value)


def _text_or_none(key: str, value: Any) -> str | None:
    return None if str(value).lower() == "none" else str(value)


def _highpass(key: str, value: Any) -> float | str | None:
    return BAND_EDGE if str(value).replace("-", "_") == BAND_EDGE else _positive_or_none(key, value)


def _positive_or_auto(key: str, value: Any) -> float | None:
    return None if str(value).lower() == "auto" else _positive(key, value)


def _whole_number_or_none(key: str, value: Any) -> int | None:
    number = _positive_or_none(key, value)
    return None if number is None else math.ceil(number)


def _out_of_band(key: str, value: Any) -> float | str | None:
    if str(value).lower() == MEASURED:
        return MEASURED
    level = _positive_or_none(key, value)
    if level is not None and level < 1:
        raise RingdownError(
            f"out_of_band: {value} would trust filtered-out frequencies more than the band. "
            "Use 1 or more (the papers' value is 10), None, or measured."
        )
    return level


def _choice(*choices: str) -> Callable[[str, Any], str]:
    def parse(key: str, value: Any) -> str:
        if str(value).lower() not in choices:
            raise RingdownError(f"{key}: '{value}' is not available. {suggestion(value, choices)}")
        return str(value).lower()

    return parse


def _boolean(key: str, value: Any) -> bool:
    return _choice("true", "false")(key, value) == "true"


_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    "modes": lambda _, value: parse_modes(value),
    "start": lambda _, value: str(value),
    "reference_mass": _positive_or_none,
    "duration": _positive_or_auto,
    "first_sample": _choice("midpoint", "exact", "nearest", "before", "after"),
    "highpass": _highpass,
    "out_of_band": _out_of_band,
    "noise_memory": _positive_or_auto,
    "use_psd": _boolean,
    "distrust_below": _positive_or_none,
    "noise_half": _whole_number_or_none,
    "statistic": _choice("marginal", "profile"),
    "solver": _choice("fast", "plain"),
    "model": lambda _, value: str(value),
    "polarization": _choice("aligned", "generic"),
    "harmonics": _choice("spherical", "spheroidal"),
    "spectrum": _text_or_none,
    "waveform": _text_or_none,
    "sinusoid_order": _choice("frequency", "damping_time"),
    "surrogate": _text_or_none,
    "surrogate_uncertainty": _boolean,
    "noise_check": _boolean,
    "peak": lambda key, value: _choice("observed", FACE_ON)(key, str(value).replace("_", "-")),
    "sources": _text_or_none,
}
SETTING_NAMES = tuple(_PARSERS)
