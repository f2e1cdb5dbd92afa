"""The Kerr ringdown, its deviations, and damped sinusoids. With aligned polarisation and spherical harmonics,

    h+ = sum A Y+ exp(-t / tau) cos(2 pi f t + phi),      hx = sum A Yx exp(-t / tau) sin(2 pi f t + phi).

With generic polarisation, a mode's +m part has Y+ = Yx = 1, its -m part Y+ = -Yx = 1, and each its own A and phi.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import kernels
from ..arrays import Array
from ..modes import Mode, per_mode
from .base import POLARIZATIONS, Model
from .harmonics import harmonic_table
from .parameters import Columns
from .spectrum import spectrum_spline
from .user_spectrum import UserSpectrum

_UNUSED = {"no mass": 1.0, "no spin": 0.0, "no inclination": 0.0}  # columns that no user writes


class KerrModel(Model):
    """A sum of modes with free amplitudes.

    Parameters
    ----------
    modes : the modes of the signal.
    antenna : (detectors, 2), F+ and Fx at psi = 0.
    polarization : `aligned`, `generic`, or `split`: aligned, but with +m and -m as separate terms.
    harmonics : `spherical` or `spheroidal`.
    spectrum : the dotted path of a user's function that changes the Kerr spectrum.
    """

    def __init__(
        self,
        modes: tuple[Mode, ...],
        antenna: Array = POLARIZATIONS,
        polarization: str = "aligned",
        harmonics: str = "spherical",
        spectrum: str | None = None,
    ) -> None:
        self.modes, self._generic = modes, polarization == "generic"
        self.term_modes = [
            mode for mode in modes for _ in range(2 if mode.sinusoid or polarization != "aligned" else 1)
        ]
        self.labels = [
            label for mode in modes for label in (str(mode), mode.mirror_label)[: self.term_modes.count(mode)]
        ]
        kerr = [mode for mode in modes if not mode.sinusoid]
        inclined = bool(kerr) and not self._generic
        self.names = [*(["final_mass", "final_spin"] if kerr else ["no mass", "no spin"])]
        self.names += ["theta_jn" if inclined else "no inclination", "psi"]
        for mode in self.term_modes:
            self.names += [
                f"{'' if mode.sinusoid else 'delta_'}{name}_{mode}" for name in ("frequency", "damping_time")
            ]
        self.amplitude_names = per_mode(self.labels, "amplitude", "phase")
        self.defaults = _UNUSED | dict.fromkeys(per_mode(kerr, "delta_frequency", "delta_damping_time"), 0.0)
        self.defaults |= {} if inclined else {"psi": 0.0}
        self.user_spectrum = UserSpectrum(spectrum) if spectrum and kerr else None
        if self.user_spectrum:
            self.names += self.user_spectrum.names
            self.defaults |= self.user_spectrum.defaults
        self._splines = np.array([spectrum_spline(mode) for mode in self.term_modes])
        self._free = np.array([mode.sinusoid > 0 for mode in self.term_modes])
        self._harmonics = harmonic_table(modes, polarization, harmonics == "spheroidal")
        self._antenna = np.ascontiguousarray(antenna, dtype=float)

    def __call__(self, values: Array) -> tuple[Array, Array]:
        omega, response = kernels.kerr_modes(values, self._splines, self._free, self._harmonics, self._antenna)
        if self.user_spectrum:
            own = values[:, 4 + 2 * len(self.labels) : len(self.names)].T
            for mode in (mode for mode in self.modes if not mode.sinusoid):
                terms = self.terms_of(mode)
                omega[:, terms] = self.user_spectrum(mode, omega[:, terms.start], own)[:, None]
        return omega, response

    def frequencies(self, parameters: Mapping[str, Any]) -> Array:
        """omega = 2 pi f + i / tau, with the parameters' shape and then an axis of terms."""
        values, shape = Columns(self.names, {**self.defaults, "theta_jn": 0.0, "psi": 0.0})(parameters)
        return self(values)[0].reshape(*shape, len(self.labels))

    def spectrum(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Each Kerr term's frequency (Hz) and damping time (s), by name. A generic mode's are given once."""
        spectrum = {}
        omegas = np.moveaxis(self.frequencies(parameters), -1, 0)
        for label, mode, omega in zip(self.labels, self.term_modes, omegas, strict=True):
            if not mode.sinusoid and not (self._generic and label == mode.mirror_label):
                spectrum[f"frequency_{label}"] = omega.real / (2 * np.pi)
                spectrum[f"damping_time_{label}"] = 1 / omega.imag
        return spectrum

    def ellipses(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """For each mode with free polarisation, the ellipse that (h+, hx) traces: its long axis, shape and angle."""
        found = {}
        for mode in (mode for mode in self.modes if self._generic or mode.sinusoid):
            names = per_mode([mode, mode.mirror_label], "amplitude", "phase")
            own, own_phase, mirror, mirror_phase = (np.asarray(parameters[name]) for name in names)
            found[f"total_amplitude_{mode}"] = own + mirror
            found[f"ellipticity_{mode}"] = (own - mirror) / (own + mirror + 1e-300)
            found[f"angle_{mode}"] = (own_phase - mirror_phase) / 2 % np.pi
        return found
