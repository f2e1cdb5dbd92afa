"""The source models and waveform generator, for injections through bilby and bilby_pipe."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.utils import nfft
from bilby.gw.waveform_generator import WaveformGenerator

from ..arrays import Array
from ..errors import RingdownError, suggestion
from ..models.base import Model
from ..models.lead_in import LEAD_IN, with_lead_in
from ..models.parameters import Columns
from ..models.precessing import PrecessingModel
from ..models.spectrum import max_spin
from ..models.surrogate import load_surrogate
from ..modes import Mode, modes_named_in
from .injections import free_amplitude_model, is_binary_ringdown

_DEFAULT_MINIMUM_FREQUENCY = 20.0  # Hz, that of bilby's and bilby_pipe's interferometers


def _modes(parameters: Mapping[str, Any], quantity: str) -> tuple[Mode, ...]:
    modes = modes_named_in(parameters, quantity)
    if not modes:
        raise RingdownError(
            f"The injection has no {quantity}_220 or the like. Give one for each mode, and use "
            "injection-waveform-generator = bilby_ringdown_fstat.RingdownWaveformGenerator: stock generators drop them."
        )
    return modes


def _check_names(model: Model, parameters: Mapping[str, Any], prefixes: tuple[str, ...]) -> None:
    """A name with one of the `prefixes` can only be meant for the model. Others are bilby's."""
    valid = list(dict.fromkeys([*model.names, *model.amplitude_names, "start_delay"]))
    for name in parameters:
        if name.startswith((*prefixes, "phase_", "delta_f", "delta_d", "start")) and name not in valid:
            raise RingdownError(f"Unknown injection parameter '{name}'. {suggestion(name, valid, list_all=False)}")
    for name in valid:
        if name not in {*parameters, *model.defaults, "psi", "start_delay"}:
            raise RingdownError(f"The injection needs a value for {name}.")


def _polarizations(model: Model, frequencies: Array, parameters: Mapping[str, Any]) -> dict[str, Array]:
    if len(frequencies) < 9 or frequencies[0] != 0 or np.ptp(np.diff(frequencies)) > 1e-6:
        raise RingdownError("A ringdown source model needs evenly spaced frequencies from 0 to the Nyquist frequency.")
    parameters = {**parameters, "psi": 0.0}
    rate, size = 2 * frequencies[-1], 2 * (len(frequencies) - 1)
    band = (
        parameters.get("minimum_frequency", _DEFAULT_MINIMUM_FREQUENCY) or 0.0,
        min(parameters.get("maximum_frequency") or np.inf, rate / 2),
    )
    omegas, response = model(Columns(model.names, model.defaults)(parameters)[0])
    if not (np.isfinite(omegas).all() and np.isfinite(response).all()):
        raise RingdownError(
            "The injection needs positive masses and distance, a mass_ratio of at most 1, and spins below 1."
        )
    for mode, omega in zip(model.term_modes, omegas[0], strict=True):
        if omega.real > np.pi * rate:
            raise RingdownError(
                f"The injected mode {mode}, at {omega.real / 2 / np.pi:.0f} Hz, is above the Nyquist frequency. "
                "Raise sampling-frequency."
            )
    delay = np.exp(-2j * np.pi * frequencies * parameters.get("start_delay", 0.0))
    length, highest = min(round(LEAD_IN * rate), size // 4), np.abs(omegas).max() / (2 * np.pi)
    return {
        name: nfft(with_lead_in(strain, length, rate, band, highest), rate)[0] * delay
        for name, strain in zip(("plus", "cross"), model.strain(parameters, np.arange(size) / rate), strict=True)
    }


def kerr_ringdown(frequency_array: Array, **parameters: Any) -> dict[str, Array]:
    """The plus and cross polarisations of a Kerr ringdown, on bilby's frequency array.

    Parameters
    ----------
    final_mass, final_spin, theta_jn : the remnant.
    amplitude_220, phase_220, ... : each mode, at the start. These decide which modes there are.
    amplitude_2m20, phase_2m20, ... : for generic polarisation, which needs no theta_jn.
    frequency_ds1, damping_time_ds1, amplitude_ds1, amplitude_dsm1, ... : a damped sinusoid.
    harmonics, spectrum : optional, as in the likelihood's settings; and then the spectrum's own parameters.
    delta_frequency_220, delta_damping_time_220, ... : optional no-hair deviations.
    start_delay : seconds from `geocent_time` to the start; 0 by default.
    minimum_frequency, maximum_frequency : the detectors' band, 20 Hz to the Nyquist frequency by default.
        Before the start comes a lead-in that keeps the signal inside it (models/lead_in.py).
    """
    model = free_amplitude_model(_modes(parameters, "amplitude"), parameters)
    if parameters.get("harmonics", "spherical") not in ("spherical", "spheroidal"):
        raise RingdownError(f"The injection's harmonics are spherical or spheroidal, not {parameters['harmonics']!r}.")
    _check_names(model, parameters, ("amplitude", "final_"))
    limit = min(map(max_spin, model.modes))
    if not 0 <= parameters.get("final_spin", 0) <= limit:
        raise RingdownError(f"The injection needs a final_spin from 0 to {limit}.")
    return _polarizations(model, frequency_array, parameters)


def precessing_ringdown(frequency_array: Array, **parameters: Any) -> dict[str, Array]:
    """The plus and cross polarisations of a binary's ringdown, on bilby's frequency array.

    Parameters
    ----------
    total_mass, mass_ratio, luminosity_distance : the binary, with a redshifted mass, in solar masses and Mpc.
    a_1, a_2, tilt_1, tilt_2, phi_12 or chi_1, chi_2 : its spins at the ISCO.
    theta_jn or iota : the inclination of the remnant's spin, or of the orbit.
    phase_220, phase_2m20, phase_210, ... : at the start. These decide which of the three modes there are.
    latent_final_mass, ... : optional errors of the fits, in standard deviations.
    surrogate : optionally, a file from `bilby_ringdown train`.
    start_delay, minimum_frequency, maximum_frequency : as for `kerr_ringdown`. `geocent_time` is the peak.
    """
    # bilby's conversion turns aligned spins into sizes and tilts, and keeps both.
    given = set(parameters) - ({"a_1"} if "chi_1" in parameters and "phi_12" not in parameters else set())
    surrogate = load_surrogate(parameters.get("surrogate"))
    model = PrecessingModel(_modes(parameters, "phase"), given, parameters.get("start_delay", 0.0), surrogate)
    _check_names(model, parameters, ("amplitude", "latent"))
    return _polarizations(model, frequency_array, parameters)


def either_ringdown(frequency_array: Array, **parameters: Any) -> dict[str, Array]:
    """`precessing_ringdown` or `kerr_ringdown`, whichever the parameters are for."""
    return (precessing_ringdown if is_binary_ringdown(parameters) else kerr_ringdown)(frequency_array, **parameters)


class RingdownWaveformGenerator(WaveformGenerator):
    """A bilby waveform generator that passes on every mode's parameters, whichever modes there are.

    Unless a source model is given, it is `precessing_ringdown` if there is a `total_mass` and a `phase_2m20`, and
    else `kerr_ringdown`. As everywhere in bilby, the first sample of `time_domain_strain` is at `geocent_time`,
    and earlier times wrap round to the end.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if len(args) < 4:
            given = kwargs.get("frequency_domain_source_model")
            # bilby_pipe passes its binary black hole model when the ini file names none.
            if given is None or given.__module__ == "bilby.gw.source":
                kwargs["frequency_domain_source_model"] = either_ringdown
        super().__init__(*args, **kwargs)

    def _format_parameters(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        converted, _ = self.parameter_conversion(dict(parameters))
        return {**converted, **self.waveform_arguments}
