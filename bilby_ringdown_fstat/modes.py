"""Quasinormal mode labels: `221` is l = 2, m = 2, n = 1, the first overtone."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from .errors import RingdownError

MAX_DEGREE = 7
MAX_OVERTONE = 7
MAX_MODES = 12


class Mode(NamedTuple):
    """A prograde mode, standing for both its +m and -m parts."""

    degree: int
    order: int
    overtone: int

    def __str__(self) -> str:
        return f"{self.degree}{self.order}{self.overtone}"

    @property
    def mirror_label(self) -> str:
        """The label of its -m part alone, such as `2m20`."""
        return f"{self.degree}m{self.order}{self.overtone}"


def parse_mode(label: str) -> Mode:
    """Read one label such as `220`."""
    if re.fullmatch(r"[0-9]{3}(r|x[0-9]{3})", label):
        raise RingdownError(f"Mode '{label}': retrograde and quadratic modes are not available.")
    if not re.fullmatch(r"[0-9]{3}", label):
        raise RingdownError(
            f"modes: '{label}' is not a mode. Write three digits, l, m and n, for each, as in [220, 221] or 220+221."
        )
    mode = Mode(*map(int, label))
    if not 2 <= mode.degree <= MAX_DEGREE or mode.order > mode.degree or mode.overtone > MAX_OVERTONE:
        raise RingdownError(
            f"modes: there is no mode {label}. The digits are l, m and n, with "
            f"2 <= l <= {MAX_DEGREE}, m <= l and n <= {MAX_OVERTONE}; the fundamental is 220."
        )
    return mode


def parse_modes(given: object) -> tuple[Mode, ...]:
    """Read a list, one label, or `220+200`. The order given does not matter."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str | Mode) else [given]
    text = " ".join(map(str, items))
    # bilby_pipe deletes spaces, so `220 200` arrives as the number 220200.
    text = re.sub(r"\b(?:[0-9]{3}){2,}\b", lambda run: " ".join(re.findall("...", run[0])), text)
    modes = [parse_mode(label) for label in re.findall(r"[^\s,+\[\]()'\"]+", text)]
    if not 1 <= len(modes) <= MAX_MODES:
        raise RingdownError(f"modes: {len(modes)} given. List 1 to {MAX_MODES}, as in [220, 221].")
    for mode in modes:
        if modes.count(mode) > 1:
            raise RingdownError(f"modes: {mode} is repeated. List each mode once.")
    return tuple(sorted(modes, key=lambda mode: (mode.degree, -mode.order, mode.overtone)))


def join_modes(modes: Iterable[Mode]) -> str:
    """The name of a combination, such as `220+200`."""
    return "+".join(map(str, modes))


def mode_of(name: str) -> str | None:
    """The mode that a parameter belongs to, if any: `220` for `amplitude_220` and for `phase_2m20`."""
    match = re.fullmatch(r"(?:amplitude(?:_ratio)?|phase|(?:delta_)?(?:frequency|damping_time))_(\d)m?(\d\d)", name)
    return match and match[1] + match[2]
