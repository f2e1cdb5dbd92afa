"""An injection's parameters: which model they describe, and their values in a posterior's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..likelihoods.base import RingdownLikelihood
from ..models.kerr import KerrModel
from ..models.parameters import Columns
from ..models.precessing import PrecessingModel
from ..models.surrogate import load_surrogate
from ..modes import Mode, modes_named_in


def _has_mirror_phases(signal: Mapping[str, Any]) -> bool:
    return any(f"phase_{mode.mirror_label}" in signal for mode in modes_named_in(signal, "phase") if not mode.sinusoid)


def is_binary_ringdown(signal: Mapping[str, Any]) -> bool:
    """Whether these are parameters of the precessing template."""
    return _has_mirror_phases(signal) and ("total_mass" in signal or not modes_named_in(signal))


def free_amplitude_model(modes: tuple[Mode, ...], signal: Mapping[str, Any]) -> KerrModel:
    """The model of a signal with its own amplitudes. It may hold the waveform arguments `harmonics` and `spectrum`."""
    polarization = "split" if is_binary_ringdown(signal) else "generic" if _has_mirror_phases(signal) else "aligned"
    harmonics, spectrum = signal.get("harmonics", "spherical"), signal.get("spectrum")
    return KerrModel(modes, polarization=polarization, harmonics=harmonics, spectrum=spectrum)


def described(signal: Any) -> dict[str, Any]:
    """What can be added to an injection without a likelihood, which is how bilby first passes it."""
    modes, added = modes_named_in(signal, "phase"), {}
    if modes and "final_mass" in signal:
        added = KerrModel(modes).spectrum(signal)
    elif is_binary_ringdown(signal):
        derived = PrecessingModel(modes, signal, 0.0, load_surrogate(signal.get("surrogate"))).derived(signal)
        added = {name: derived[name] for name in ("final_mass", "final_spin")}
    # Unless it says otherwise, it starts at the peak.
    return added | ({"start_delay": signal.get("start_delay", 0.0)} if modes and "geocent_time" in signal else {})


def _in_circular_parts(signal: Mapping[str, Any], model: KerrModel, likelihood: Any) -> dict[str, float]:
    """The amplitudes and phases of each mode that the likelihood gives a free polarisation, at its own psi."""
    values = Columns(model.names + model.amplitude_names, {"psi": 0.0, **model.defaults})(signal)[0]
    amplitudes, phases = values[0, len(model.names) :].reshape(-1, 2).T
    phasors = model(values)[1][0] * amplitudes * np.exp(1j * phases)
    found: dict[str, float] = {}
    turn = np.exp(2j * likelihood.fixed.get("psi", signal.get("psi", 0.0)))
    for mode in model.modes:
        if likelihood.model.term_modes.count(mode) == 2:
            plus, cross = phasors[:, model.terms_of(mode)].sum(axis=1)
            for label, part in ((mode, (plus + 1j * cross) / turn), (mode.mirror_label, (plus - 1j * cross) * turn)):
                found |= {f"amplitude_{label}": abs(part) / 2, f"phase_{label}": np.angle(part) % (2 * np.pi)}
    return found


def as_analysed(signal: Mapping[str, Any], likelihood: RingdownLikelihood) -> tuple[dict[str, Any], bool]:
    """What to add to an injection, carried to the likelihood's start; and whether its model is the likelihood's."""
    modes, start = modes_named_in(signal, "phase"), likelihood.settings.start_seconds
    if not modes:
        return {}, False  # a full signal
    delay, binary, added = signal.get("start_delay", start), is_binary_ringdown(signal), {}
    whole, theory = {**likelihood.fixed, **signal}, getattr(likelihood.model, "user_spectrum", None)
    if binary:
        surrogate = getattr(likelihood.model, "surrogate", None) or load_surrogate(None)
        added = PrecessingModel(modes, signal, delay, surrogate).derived(whole)
    arguments = {"harmonics": likelihood.settings.harmonics}
    if theory and set(theory.names) <= set(whole):
        arguments |= likelihood.settings.waveform_arguments()
    model, whole = free_amplitude_model(modes, {**arguments, **signal}), whole | added
    for label, omega in zip(model.labels, np.moveaxis(model.frequencies(whole), -1, 0), strict=True):
        added[f"amplitude_{label}"] = whole[f"amplitude_{label}"] * np.exp(-omega.imag * (start - delay))
        added[f"phase_{label}"] = (whole[f"phase_{label}"] + omega.real * (start - delay)) % (2 * np.pi)
    added |= model.spectrum(whole) | {"start_delay": start}
    if np.ndim(added[f"phase_{modes[0]}"]) == 0:
        added |= _in_circular_parts(whole | added, model, likelihood)
    first = f"amplitude_{model.labels[0]}"
    for label in model.labels[1:]:
        if f"amplitude_ratio_{label}" in {*added, *likelihood.priors}:
            added[f"amplitude_ratio_{label}"] = added[f"amplitude_{label}"] / added[first]
    same = modes == likelihood.settings.modes and binary == isinstance(likelihood.model, PrecessingModel)
    same &= {*likelihood.model.names, *likelihood.model.amplitude_names} <= {*whole, *added}
    if same and isinstance(likelihood.model, KerrModel):
        same = len(model.labels) <= len(likelihood.model.labels)
        added |= likelihood.model.ellipses(whole | added)
        added |= {"psi": likelihood.fixed["psi"]} if likelihood.settings.polarization == "generic" else {}
    return added, same
