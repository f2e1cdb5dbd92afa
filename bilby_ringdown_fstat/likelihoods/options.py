"""Options that bilby_pipe offers every likelihood, and that a ringdown cannot honour."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from bilby.gw.detector.calibration import Recalibrate

from ..errors import RingdownError
from ..settings import EXAMPLE, SETTING_NAMES

Init = TypeVar("Init", bound=Callable[..., None])

REFUSED = {
    "time_marginalization": "the peak time is fixed, since it decides which samples are analysed",
    "phase_marginalization": "each mode has its own phase, and FStatisticLikelihood integrates them all out",
    "distance_marginalization": "amplitudes are strain, and FStatisticLikelihood integrates them out",
    "calibration_marginalization": "calibration is not modelled",
    "calibration_lookup_table": "calibration is not modelled",
}
_UNUSED = ("waveform_generator", "reference_frame", "jitter_time")  # the model, ra and dec make them moot


def catches_options(init: Init) -> Init:
    """Name in the signature each keyword that `refuse_options` checks: bilby_pipe drops all others silently."""
    signature = inspect.signature(init)
    *named, rest = signature.parameters.values()
    caught = [inspect.Parameter(name, named[-1].kind, default=None) for name in (*REFUSED, *SETTING_NAMES)]
    init.__signature__ = signature.replace(parameters=[*named, *caught, rest])  # type: ignore[attr-defined]
    return init


def refuse_options(options: Mapping[str, Any], interferometers: Iterable[Any]) -> None:
    """Raise for any option that would otherwise be ignored."""
    for name, value in options.items():
        if name in SETTING_NAMES:
            raise RingdownError(f"'{name}' belongs inside the `ringdown` dict, as in: {EXAMPLE}")
        if name in REFUSED and value:
            raise RingdownError(f"{name} ({name.replace('_', '-')}) cannot be used: {REFUSED[name]}. Remove it.")
        if name not in REFUSED and name not in _UNUSED:
            raise RingdownError(f"Unknown likelihood argument '{name}'. Settings go in the `ringdown` dict.")
    for interferometer in interferometers:
        if type(interferometer.calibration_model) is not Recalibrate:
            raise RingdownError(f"{interferometer.name}: calibration is not modelled. Remove calibration-model.")
