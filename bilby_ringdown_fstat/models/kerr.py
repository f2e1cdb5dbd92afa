"""The Kerr ringdown with aligned polarisation, and its no-hair deviations.

h+ = sum A Y+ exp(-t / tau) cos(2 pi f t + phi),      hx = sum A Yx exp(-t / tau) sin(2 pi f t + phi)
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import kernels
from ..arrays import Array
from ..modes import Mode, parse_modes
from .harmonics import harmonic_table
from .parameters import Columns
from .spectrum import spectrum_spline

POLARIZATIONS = np.eye(2)  # two ideal detectors, which at psi = 0 record h+ and hx


def per_mode(modes: tuple[Mode, ...], *quantities: str) -> list[str]:
    """Names such as amplitude_220, phase_220, amplitude_200, phase_200."""
    return [f"{quantity}_{mode}" for mode in modes for quantity in quantities]


def modes_named_in(parameters: Iterable[str]) -> tuple[Mode, ...]:
    """The modes that have an `amplitude_*` among the parameters."""
    labels = [match[1] for name in parameters if (match := re.fullmatch(r"amplitude_(\d+)", str(name)))]
    return parse_modes(labels) if labels else ()


class KerrModel:
    """Parameters to complex frequencies and detector responses.

    Parameters
    ----------
    modes : the modes of the signal.
    antenna : (detectors, 2), F+ and Fx at psi = 0.
    """

    def __init__(self, modes: tuple[Mode, ...], antenna: Array = POLARIZATIONS) -> None:
        self.modes = modes
        self.deviations = per_mode(modes, "delta_frequency", "delta_damping_time")
        self.names = ["final_mass", "final_spin", "theta_jn", "psi", *self.deviations]
        self.amplitude_names = per_mode(modes, "amplitude", "phase")
        self.defaults = dict.fromkeys(self.deviations, 0.0)
        self._splines = np.array([spectrum_spline(mode) for mode in modes])
        self._harmonics = harmonic_table(modes)
        self._antenna = np.ascontiguousarray(antenna, dtype=float)

    def __call__(self, values: Array) -> tuple[Array, Array]:
        """omega (points, modes) and response (points, detectors, modes), from columns in the order of `names`."""
        return kernels.kerr_modes(values, self._splines, self._harmonics, self._antenna)

    def frequencies(self, parameters: Mapping[str, Any]) -> Array:
        """omega = 2 pi f + i / tau, with the parameters' shape and then an axis of modes."""
        values, shape = Columns(self.names, {**self.defaults, "theta_jn": 0.0, "psi": 0.0})(parameters)
        return self(values)[0].reshape(*shape, len(self.modes))

    def spectrum(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Each mode's frequency (Hz) and damping time (s), by name."""
        spectrum = {}
        for mode, omega in zip(self.modes, np.moveaxis(self.frequencies(parameters), -1, 0), strict=True):
            spectrum[f"frequency_{mode}"] = omega.real / (2 * np.pi)
            spectrum[f"damping_time_{mode}"] = 1 / omega.imag
        return spectrum

    def strain(self, parameters: Mapping[str, Any], times: Array) -> Array:
        """(..., detectors, times) strain. `times` is in seconds after the start: (times,) or (detectors, times)."""
        values, shape = Columns(self.names + self.amplitude_names, self.defaults)(parameters)
        omega, response = self(values)
        amplitudes = values[:, len(self.names) :: 2] * np.exp(1j * values[:, len(self.names) + 1 :: 2])
        strain = sum(
            ((amplitudes[:, k, None] * response[..., k])[..., None] * np.exp(1j * omega[:, k, None, None] * times)).real
            for k in range(len(self.modes))
        )
        return np.reshape(strain, (*shape, len(self._antenna), -1))
