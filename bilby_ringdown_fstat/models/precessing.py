"""The template of arXiv:2512.05193: a binary's masses and spins set its ringdown, except for the phases."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import kernels
from ..arrays import Array
from ..errors import RingdownError
from ..modes import Mode, join_modes, parse_modes, per_mode
from .base import POLARIZATIONS, Model
from .kerr import KerrModel
from .parameters import Columns, chunks
from .surrogate import ASYMMETRIES, FITS, QUANTITIES, Surrogate, binary_columns

MODES = parse_modes("220+210+330")
LATENTS = [f"latent_{name}" for name in FITS + ASYMMETRIES]


class PrecessingModel(Model):
    """The 220, 210 and 330 modes, or some of them, with +m and -m excited as in simulations.

    Parameters
    ----------
    given : the names of the parameters that will be given. They choose between `chi_1` and `a_1`, and between
        `iota` and `theta_jn`. If they include a latent variable, the fits' errors are applied.
    start : seconds from the peak to the time that amplitudes and phases refer to.
    """

    def __init__(
        self, modes: tuple[Mode, ...], given: Any, start: float, surrogate: Surrogate, antenna: Array = POLARIZATIONS
    ) -> None:
        if set(modes) - set(MODES):
            raise RingdownError(f"The precessing template has the modes {join_modes(MODES)}, not {join_modes(modes)}.")
        self.modes, self.surrogate, self._start = modes, surrogate, start
        self.kerr = KerrModel(modes, antenna, "split")
        self.term_modes = list(modes)
        self.aligned, self._tilted = "a_1" not in given and "chi_1" in given, "iota" in given
        binary, self.defaults = binary_columns(self.aligned)
        viewing = ["total_mass", "luminosity_distance", "iota" if self._tilted else "theta_jn", "psi"]
        self.names = [*binary, *viewing, *per_mode(self.kerr.labels, "phase")]
        self._latents = None
        if any(name in given for name in LATENTS):
            self._latents = slice(len(self.names), len(self.names) + len(LATENTS))
            self.names += LATENTS
            self.defaults |= dict.fromkeys(LATENTS, 0.0)
        # The responses hold the whole excitation, so every term has A = 1 and phi = 0.
        self.amplitude_names = ["unit amplitude", "zero phase"] * len(modes)
        self.defaults |= {"unit amplitude": 1.0, "zero phase": 0.0}
        self._columns = np.array([QUANTITIES.index(f"amplitude_{label}") for label in self.kerr.labels])

    def _evaluate(self, values: Array) -> tuple[Array, Array, tuple[Array, Array, Array]]:
        quantities = self.surrogate(values, None if self._latents is None else values[:, self._latents])
        remnants = kernels.remnants(values, quantities, self._tilted, len(self._columns))
        omega, response = self.kerr(remnants)
        return quantities, remnants, kernels.excite(values, quantities, omega, response, self._columns, self._start)

    def __call__(self, values: Array) -> tuple[Array, Array]:
        return self._evaluate(values)[2][:2]

    def _derive(self, values: Array) -> dict[str, Array]:
        quantities, remnants, (_, _, amplitudes) = self._evaluate(values)
        found = {"final_mass": remnants[:, 0], "final_spin": remnants[:, 1], "final_spin_tilt": quantities[:, 2]}
        if self._tilted:
            found["theta_jn"] = remnants[:, 2]
        found |= dict(zip(per_mode(self.kerr.labels, "amplitude"), amplitudes.T, strict=True))
        if "amplitude_220" in found:
            ratios = amplitudes[:, 1:] / amplitudes[:, :1]
            found |= dict(zip(per_mode(self.kerr.labels[1:], "amplitude_ratio"), ratios.T, strict=True))
        ratio, total = values[:, 0], values[:, self.names.index("total_mass")]
        along, across = values[:, 1:3] * np.cos(values[:, 3:5]), np.abs(values[:, 1:3] * np.sin(values[:, 3:5]))
        found |= {"mass_1": total / (1 + ratio), "mass_2": total * ratio / (1 + ratio)}
        found |= {
            "chi_1": along[:, 0],
            "chi_2": along[:, 1],
            "chi_1_in_plane": across[:, 0],
            "chi_2_in_plane": across[:, 1],
        }
        found["chi_eff"] = (along[:, 0] + ratio * along[:, 1]) / (1 + ratio)
        found["chi_p"] = np.maximum(across[:, 0], ratio * (4 * ratio + 3) / (4 + 3 * ratio) * across[:, 1])
        found["outside_training_range"] = self.surrogate.is_outside(values, quantities[:, 2]).astype(float)
        return found | self.kerr.spectrum({name: found[name] for name in ("final_mass", "final_spin")})

    def derived(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The remnant, amplitudes at the start and their ratios, the spectrum, and the binary's other coordinates."""
        values, shape = Columns(self.names, {"psi": 0.0, **self.defaults})(parameters)
        parts = [self._derive(chunk) for chunk in chunks(values)]
        return {name: np.concatenate([part[name] for part in parts]).reshape(shape)[()] for name in parts[0]}
