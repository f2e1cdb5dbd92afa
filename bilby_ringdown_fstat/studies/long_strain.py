"""Strain around the event, from wherever the ini file gets its own."""

import copy
from glob import glob
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import RingdownError
from .ini import reading

MAX_SECONDS = 65536
_FETCHED = 512.0  # seconds on each side, where no files say how much there is


def _extent(inputs: Any, detector: str) -> tuple[float, float]:
    """The GPS times that a detector's files cover."""
    from gwpy.timeseries import TimeSeries

    source = (inputs.data_dict or {}).get(detector)
    if source is None or inputs.get_channel_type(detector) == "GWOSC":
        return inputs.trigger_time - _FETCHED, inputs.trigger_time + _FETCHED
    files = sorted(source if isinstance(source, list) else glob(source) or [source])
    frames = files[0].endswith(".gwf")
    channel = [f"{detector}:{inputs.get_channel_type(detector)}"] if frames else []
    options = {"format": inputs.data_format} if inputs.data_format else {}
    spans = [TimeSeries.read(file, *channel, **options).span for file in {files[0], files[-1]}]
    return float(min(span[0] for span in spans)), float(max(span[1] for span in spans))


def long_strain(arguments: Any, span: tuple[float, float] | None) -> dict[str, tuple[float, Array]]:
    """Each detector's first sample time and strain, over `span` in seconds from the trigger time.

    Without a `span`, it is all that the detectors' files share.
    """
    from ..pipe.generation_input import RingdownGenerationInput

    if arguments.gaussian_noise or arguments.zero_noise:
        raise RingdownError("The ini file simulates its noise, so there is no longer stretch of strain to read.")
    with reading():
        inputs = RingdownGenerationInput(copy.copy(arguments), [], create_data=False)
        if span is None:
            starts, ends = zip(*(_extent(inputs, detector) for detector in inputs.detectors), strict=True)
            start, end = np.ceil(max(starts)), np.floor(min(ends))
        else:
            start, end = np.ceil(inputs.trigger_time + span[0]), np.floor(inputs.trigger_time + span[1])
        if not 0 < end - start <= MAX_SECONDS:
            raise RingdownError(
                f"The stretch from {start:.0f} to {end:.0f} must last 1 to {MAX_SECONDS} s. Set --span."
            )
        return {detector: inputs.stretch(detector, start, end) for detector in inputs.detectors}
