"""The package's exceptions."""

from collections.abc import Iterable
from difflib import get_close_matches


class RingdownError(ValueError):
    """Input that cannot be analysed. The message says why, and what to write instead."""


class NoiseCheckError(RingdownError):
    """The strain does not look like the noise that the PSD describes."""


class SamplingError(RuntimeError):
    """The sampler could not reach the asked accuracy. It returns no result."""


def suggestion(given: object, valid: Iterable[str], list_all: bool = True) -> str:
    """Name the valid spelling nearest to `given`, and list them all."""
    names = list(valid)
    nearest = get_close_matches(str(given).lower(), names, n=1, cutoff=0.4)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Choose from: {', '.join(names)}." if list_all else guess.strip()
