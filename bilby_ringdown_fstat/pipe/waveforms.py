"""The source model and waveform generator, for injections through bilby and bilby_pipe."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.utils import nfft
from bilby.gw.waveform_generator import WaveformGenerator

from ..arrays import Array
from ..errors import RingdownError, suggestion
from ..models.kerr import KerrModel, modes_named_in
from ..models.lead_in import LEAD_IN, with_lead_in
from ..models.spectrum import max_spin

_DEFAULT_MINIMUM_FREQUENCY = 20.0  # Hz, that of bilby's and bilby_pipe's interferometers


def _model(parameters: Mapping[str, Any]) -> KerrModel:
    modes = modes_named_in(parameters)
    if not modes:
        raise RingdownError(
            "kerr_ringdown got no amplitude_220 or the like. Give each mode's amplitude_* and phase_*, and use "
            "injection-waveform-generator = bilby_ringdown_fstat.RingdownWaveformGenerator: stock generators drop them."
        )
    model = KerrModel(modes)
    valid = model.names + model.amplitude_names + ["start_delay"]
    for name in parameters:
        if name.startswith(("amplitude", "phase_", "delta_f", "delta_d", "start", "final_")) and name not in valid:
            raise RingdownError(f"Unknown injection parameter '{name}'. {suggestion(name, valid)}")
    for name in ("final_mass", "final_spin", "theta_jn", *model.amplitude_names):
        if name not in parameters:
            raise RingdownError(f"The injection needs a value for {name}.")
    limit = min(map(max_spin, modes))
    if not (parameters["final_mass"] > 0 and 0 <= parameters["final_spin"] <= limit):
        raise RingdownError(f"The injection needs a positive final_mass, and a final_spin from 0 to {limit}.")
    return model


def kerr_ringdown(frequency_array: Array, **parameters: Any) -> dict[str, Array]:
    """The plus and cross polarisations of a Kerr ringdown, on bilby's frequency array.

    Parameters
    ----------
    final_mass, final_spin, theta_jn : the remnant.
    amplitude_220, phase_220, ... : each mode, at the start. These decide which modes there are.
    delta_frequency_220, delta_damping_time_220, ... : optional no-hair deviations.
    start_delay : seconds from `geocent_time` to the start; 0 by default.
    minimum_frequency, maximum_frequency : the detectors' band, 20 Hz to the Nyquist frequency by default.
        Before the start comes a lead-in that keeps the signal inside it (models/lead_in.py).
    """
    if len(frequency_array) < 9 or frequency_array[0] != 0 or np.ptp(np.diff(frequency_array)) > 1e-6:
        raise RingdownError("kerr_ringdown needs evenly spaced frequencies from 0 to the Nyquist frequency.")
    model = _model(parameters)
    rate, size = 2 * frequency_array[-1], 2 * (len(frequency_array) - 1)
    band = (
        parameters.get("minimum_frequency", _DEFAULT_MINIMUM_FREQUENCY) or 0.0,
        min(parameters.get("maximum_frequency") or np.inf, rate / 2),
    )
    omegas = model.frequencies(parameters)
    for mode, omega in zip(model.modes, omegas, strict=True):
        if omega.real > np.pi * rate:
            raise RingdownError(
                f"The injected mode {mode}, at {omega.real / 2 / np.pi:.0f} Hz, is above the Nyquist frequency. "
                "Raise sampling-frequency."
            )
    polarizations = model.strain({**parameters, "psi": 0.0}, np.arange(size) / rate)
    delay = np.exp(-2j * np.pi * frequency_array * parameters.get("start_delay", 0.0))
    length, highest = min(round(LEAD_IN * rate), size // 4), np.abs(omegas).max() / (2 * np.pi)
    return {
        name: nfft(with_lead_in(strain, length, rate, band, highest), rate)[0] * delay
        for name, strain in zip(("plus", "cross"), polarizations, strict=True)
    }


class RingdownWaveformGenerator(WaveformGenerator):
    """A bilby waveform generator that passes on every mode's parameters, whichever modes there are.

    The source model is `kerr_ringdown` unless another is given. As everywhere in bilby, the first sample
    of `time_domain_strain` is at `geocent_time`, and earlier times wrap round to the end.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if len(args) < 4:
            given = kwargs.get("frequency_domain_source_model")
            # bilby_pipe passes its binary black hole model when the ini file names none.
            if given is None or given.__module__ == "bilby.gw.source":
                kwargs["frequency_domain_source_model"] = kerr_ringdown
        super().__init__(*args, **kwargs)

    def _format_parameters(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        converted, _ = self.parameter_conversion(dict(parameters))
        return {**converted, **self.waveform_arguments}
