"""Mode labels: `221` is l = 2, m = 2, n = 1; `220r` is retrograde, `220x220` quadratic, and `ds1` a damped sinusoid."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .errors import RingdownError

MAX_DEGREE = 7
MAX_OVERTONE = 7
MAX_MODES = 12
_LABEL = r"\dm?\d\d(?:r|x\dm?\d\d)?|dsm?\d+"
_QUANTITIES = (
    r"amplitude(?:_ratio|_scale|_quantile)?|phase|(?:delta_)?(?:frequency|damping_time)(?:_gap)?"
    r"|total_amplitude|ellipticity|angle|snr"
)


@dataclass(frozen=True)
class Mode:
    """A mode, standing for both its +m and -m parts. A quadratic one has its parents' summed indices."""

    degree: int = 0
    order: int = 0
    overtone: int = 0
    retrograde: bool = False
    parents: tuple[Mode, ...] = ()
    sinusoid: int = 0  # its number, if its frequency and damping time are free

    def _label(self, sign: str) -> str:
        if self.sinusoid:
            return f"ds{sign}{self.sinusoid}"
        if self.parents:
            return "x".join(parent._label(sign) for parent in self.parents)
        return f"{self.degree}{sign}{self.order}{self.overtone}{'r' * self.retrograde}"

    def __str__(self) -> str:
        return self._label("")

    @property
    def mirror_label(self) -> str:
        """The label of its -m part alone, such as `2m20`."""
        return self._label("m")


def _place(mode: Mode) -> tuple[object, ...]:
    return mode.sinusoid, len(mode.parents), mode.degree, -mode.order, mode.overtone, mode.retrograde, str(mode)


def parse_mode(label: str) -> Mode:
    """Read one label such as `220`."""
    if re.fullmatch(r"ds[1-9][0-9]?", label):
        return Mode(sinusoid=int(label[2:]))
    if re.fullmatch(r"[0-9]{3}x[0-9]{3}", label):
        one, other = sorted(map(parse_mode, label.split("x")), key=_place)
        return Mode(
            one.degree + other.degree, one.order + other.order, one.overtone + other.overtone, False, (one, other)
        )
    if not re.fullmatch(r"[0-9]{3}r?", label):
        raise RingdownError(
            f"modes: '{label}' is not a mode. Write three digits, l, m and n, for each, as in [220, 221] or 220+221. "
            "220r is retrograde, 220x220 quadratic, and ds1, ds2, ... are damped sinusoids."
        )
    mode = Mode(int(label[0]), int(label[1]), int(label[2]), label.endswith("r"))
    if not 2 <= mode.degree <= MAX_DEGREE or mode.order > mode.degree or mode.overtone > MAX_OVERTONE:
        raise RingdownError(
            f"modes: there is no mode {label}. The digits are l, m and n, with "
            f"2 <= l <= {MAX_DEGREE}, m <= l and n <= {MAX_OVERTONE}; the fundamental is 220."
        )
    if mode.retrograde and mode.order == 0:
        raise RingdownError(f"modes: with m = 0, {label} is the same mode as {label[:3]}. Write that.")
    return mode


def parse_modes(given: object) -> tuple[Mode, ...]:
    """Read a list of labels or of (l, m, n), one of them, or `220+200`. The order given does not matter."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    text = re.sub("['\"]", "", f"[{', '.join(map(str, items))}]".lower())
    words = re.findall(r"[^\s,+\[\]()]+", re.sub(r"[\[(]\s*(\d),\s*(\d),\s*(\d)\s*[\])]", r" \1\2\3 ", text))
    for word in filter(re.compile("[0-9]{6}").fullmatch, words):
        first, second = word[:3], word[3:]
        raise RingdownError(
            f"modes: {word} could be two modes or one. Write {first}+{second} for the two, or {first}x{second} for "
            "the quadratic mode. (bilby_pipe deletes any space between them.)"
        )
    # bilby_pipe deletes spaces, so `220 221 222` arrives as one number.
    one = r"[0-9]{3}(?:r|x[0-9]{3})?|ds[1-9]"
    runs = [re.findall(one, word) if re.fullmatch(f"(?:{one})+", word) else [word] for word in words]
    modes = [parse_mode(label) for run in runs for label in run]
    if not 1 <= len(modes) <= MAX_MODES:
        raise RingdownError(f"modes: {len(modes)} given. List 1 to {MAX_MODES}, as in [220, 221].")
    for mode in modes:
        if modes.count(mode) > 1:
            raise RingdownError(f"modes: {mode} is repeated. List each mode once.")
    return tuple(sorted(modes, key=_place))


def join_modes(modes: Iterable[Mode]) -> str:
    """The name of a combination, such as `220+200`."""
    return "+".join(map(str, modes))


def mode_of(name: str) -> str | None:
    """The mode that a parameter belongs to, if any: `220` for `amplitude_220` and for `phase_2m20`."""
    match = re.fullmatch(f"(?:{_QUANTITIES})_({_LABEL})", name)
    return match and match[1].replace("m", "")


def per_mode(modes: Iterable[object], *quantities: str) -> list[str]:
    """Names such as amplitude_220, phase_220, amplitude_200, phase_200."""
    return [f"{quantity}_{mode}" for mode in modes for quantity in quantities]


def modes_named_in(parameters: Iterable[str], quantity: str = "amplitude") -> tuple[Mode, ...]:
    """The modes that have an `amplitude_*`, or the like, among the parameters."""
    pattern = re.compile(rf"{quantity}_({_LABEL}|\d{{4,}})")
    labels = {match[1].replace("m", "") for name in parameters if (match := pattern.fullmatch(str(name)))}
    return parse_modes(labels) if labels else ()


def is_ringdown(injection: Iterable[str]) -> bool:
    """Whether an injection's parameters are a ringdown's, and not a full signal's: with a mode's phase, or a start."""
    return any(name == "start_delay" or str(name).startswith("phase_") for name in injection)
