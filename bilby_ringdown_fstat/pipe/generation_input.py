"""The class for `generation-input-class`."""

from typing import Any

import numpy as np
from bilby.core.prior import DeltaFunction
from bilby.core.utils import logger
from bilby.gw.detector import get_empty_interferometer
from bilby_pipe.data_generation import DataGenerationInput

from ..arrays import Array
from .binaries import is_full_signal, peak_and_remnant


class RingdownGenerationInput(DataGenerationInput):
    """bilby_pipe's data generation, which also points the analysis at an injection."""

    def create_data(self, args: Any) -> None:
        super().create_data(args)
        if self.injection_parameters:
            self._aim_at(self.injection_parameters)

    def _aim_at(self, injection: dict[str, Any]) -> None:
        """The peak time and sky position that the priors do not fix become the injection's."""
        source = {name: injection[name] for name in ("ra", "dec")}
        peak = injection["geocent_time"]
        if is_full_signal(injection):
            injection |= peak_and_remnant(injection, **self.get_injection_waveform_arguments())
            peak = injection["peak_time"]
        if self.time_parameter != "geocent_time":
            peak += get_empty_interferometer(self.time_reference).time_delay_from_geocenter(*source.values(), peak)
        for name, value in (source | {self.time_parameter: peak}).items():
            if not isinstance(self.priors.get(name), DeltaFunction):
                logger.info(f"Fixing {name} at the injection's {value}.")
                self.priors[name] = DeltaFunction(float(value), name=name)

    def stretch(self, detector: str, start: float, end: float) -> tuple[float, Array]:
        """The first sample's time and the strain between two GPS times, read and resampled as the segment is."""
        series = self._get_data(detector, self.get_channel_type(detector), start, end)
        return float(series.t0.value), np.asarray(series.value, dtype=float)
