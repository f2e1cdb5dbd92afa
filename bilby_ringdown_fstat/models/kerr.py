"""The Kerr ringdown, and its no-hair deviations. With aligned polarisation,

    h+ = sum A Y+ exp(-t / tau) cos(2 pi f t + phi),      hx = sum A Yx exp(-t / tau) sin(2 pi f t + phi).

Split, the +m and -m parts of each mode have their own A and phi, and equal ones give the same waveform.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import kernels
from ..arrays import Array
from ..modes import Mode, parse_modes
from .base import POLARIZATIONS, Model
from .harmonics import harmonic_table
from .parameters import Columns
from .spectrum import spectrum_spline


def per_mode(modes: Iterable[object], *quantities: str) -> list[str]:
    """Names such as amplitude_220, phase_220, amplitude_200, phase_200."""
    return [f"{quantity}_{mode}" for mode in modes for quantity in quantities]


def modes_named_in(parameters: Iterable[str], quantity: str = "amplitude") -> tuple[Mode, ...]:
    """The modes that have an `amplitude_*`, or the like, among the parameters."""
    labels = [match[1] for name in parameters if (match := re.fullmatch(rf"{quantity}_(\d{{3,}})", str(name)))]
    return parse_modes(labels) if labels else ()


class KerrModel(Model):
    """A sum of quasinormal modes with free amplitudes.

    Parameters
    ----------
    modes : the modes of the signal.
    antenna : (detectors, 2), F+ and Fx at psi = 0.
    split : whether +m and -m are separate terms, labelled `220` and `2m20`.
    """

    def __init__(self, modes: tuple[Mode, ...], antenna: Array = POLARIZATIONS, split: bool = False) -> None:
        self.modes = modes
        self.labels = [label for mode in modes for label in (str(mode), mode.mirror_label)[: 1 + split]]
        deviations = per_mode(self.labels, "delta_frequency", "delta_damping_time")
        self.names = ["final_mass", "final_spin", "theta_jn", "psi", *deviations]
        self.amplitude_names = per_mode(self.labels, "amplitude", "phase")
        self.defaults = dict.fromkeys(deviations, 0.0)
        self._splines = np.repeat([spectrum_spline(mode) for mode in modes], 1 + split, axis=0)
        self._harmonics = harmonic_table(modes, split)
        self._antenna = np.ascontiguousarray(antenna, dtype=float)

    def __call__(self, values: Array) -> tuple[Array, Array]:
        return kernels.kerr_modes(values, self._splines, self._harmonics, self._antenna)

    def frequencies(self, parameters: Mapping[str, Any]) -> Array:
        """omega = 2 pi f + i / tau, with the parameters' shape and then an axis of terms."""
        values, shape = Columns(self.names, {**self.defaults, "theta_jn": 0.0, "psi": 0.0})(parameters)
        return self(values)[0].reshape(*shape, len(self.labels))

    def spectrum(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Each mode's frequency (Hz) and damping time (s), by name."""
        spectrum = {}
        for label, omega in zip(self.labels, np.moveaxis(self.frequencies(parameters), -1, 0), strict=True):
            spectrum[f"frequency_{label}"] = omega.real / (2 * np.pi)
            spectrum[f"damping_time_{label}"] = 1 / omega.imag
        return spectrum
