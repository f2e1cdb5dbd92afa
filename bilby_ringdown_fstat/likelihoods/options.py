"""Options that bilby_pipe offers every likelihood, and that a ringdown cannot honour."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ..errors import RingdownError
from ..settings import EXAMPLE, SETTING_NAMES

REFUSED = {
    "time_marginalization": "the peak time decides which samples are analysed, so `sources` averages over it",
    "phase_marginalization": "ringdown_batch integrates out the phases that it can by itself",
    "distance_marginalization": "ringdown_batch integrates out free amplitudes, or the post-merger distance, by itself",
}
# The model, ra and dec make the first three moot, and a calibration model is always averaged over.
_UNUSED = ("waveform_generator", "reference_frame", "jitter_time", "calibration_marginalization")


def catches_options[Init: Callable[..., None]](init: Init) -> Init:
    """Name in the signature each keyword that `refuse_options` checks: bilby_pipe drops all others silently."""
    signature = inspect.signature(init)
    *named, rest = signature.parameters.values()
    caught = [inspect.Parameter(name, named[-1].kind, default=None) for name in (*REFUSED, *SETTING_NAMES)]
    init.__signature__ = signature.replace(parameters=[*named, *caught, rest])  # type: ignore[attr-defined]
    return init


def refuse_options(options: Mapping[str, Any]) -> None:
    """Raise for any option that would otherwise be ignored."""
    for name, value in options.items():
        if name in SETTING_NAMES:
            raise RingdownError(f"'{name}' belongs inside the `ringdown` dict, as in: {EXAMPLE}")
        if name in REFUSED and value:
            raise RingdownError(f"{name} ({name.replace('_', '-')}) cannot be used: {REFUSED[name]}. Remove it.")
        if name not in REFUSED and name not in _UNUSED:
            raise RingdownError(f"Unknown likelihood argument '{name}'. Settings go in the `ringdown` dict.")
