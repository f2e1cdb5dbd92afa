"""The template of arXiv:2512.05193: a binary's masses and spins set its ringdown, except for the phases."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from bilby.core.prior import DeltaFunction, Normal, Prior, Sine, Uniform

from .. import kernels
from ..arrays import Array
from ..errors import RingdownError
from ..modes import Mode, join_modes, per_mode
from ..settings import Settings
from .base import DISTANCE, Model
from .kerr import KerrModel
from .points import Layout, Points
from .priors import check_names, is_flat_from_zero, require_priors, require_range, uniform_angle
from .surrogate import (
    ALIGNED_SPINS,
    ASYMMETRIES,
    FITS,
    PRECESSING_SPINS,
    QUANTITIES,
    Surrogate,
    binary_columns,
    has_aligned_spins,
    load_surrogate,
)
from .variants import MEANS, SPINS, TEMPLATE_MODES

LATENTS = tuple(f"latent_{name}" for name in FITS + ASYMMETRIES)
_REQUIRED = {
    "total_mass": "Uniform(100, 500)",
    "mass_ratio": "PowerLaw(-2, 0.1, 1)",
    "luminosity_distance": "PowerLaw(2, 100, 10000)",
}
_SMALLEST_RATIO = 0.05  # twice as far as the simulations reach
_FEWEST_REMEMBERED = 100  # points


@lru_cache(maxsize=32)
def _remembered(surrogate: Surrogate, count: int, table: bytes) -> Array:
    """For binaries and any latents after them. A sampler asks for their frequencies, and then for their likelihood."""
    binaries, latents = np.hsplit(np.frombuffer(table).reshape(count, -1), [len(binary_columns(False))])
    return surrogate(binaries.copy(), latents if latents.size else None)


def _split(settings: Settings) -> Settings:
    """Those of the Kerr model that has the template's modes, with +m and -m apart."""
    return Settings(settings.modes, settings.start, settings.reference_mass, polarization="split")


class PrecessingModel(Model):
    """The 220, 210 and 330 modes, or some of them, with +m and -m excited as in simulations.

    The names that are `given` choose between `chi_1` and `a_1`, and between `iota` and `theta_jn`.
    """

    default_modes = TEMPLATE_MODES
    own_settings = ("surrogate", "surrogate_uncertainty")
    exchangeable = False  # each mode has its own size

    def __init__(self, settings: Settings, given: Collection[str] = ()) -> None:
        super().__init__(settings, given)
        if set(self.modes) - set(TEMPLATE_MODES):
            raise RingdownError(
                f"The precessing template has the modes {join_modes(TEMPLATE_MODES)}, not {join_modes(self.modes)}."
            )
        self._surrogate, self._start = load_surrogate(settings.surrogate), settings.start_seconds
        self._parts = KerrModel(_split(settings))
        self.term_modes, self.labels = list(self.modes), list(map(str, self.modes))
        self._aligned, self._tilted = has_aligned_spins(given), "iota" in given
        self._phases = per_mode(self._parts.labels, "phase")
        self.common_turn = tuple(self._phases), np.ones(len(self.modes), int)
        viewing = ["total_mass", DISTANCE, "iota" if self._tilted else "theta_jn", "psi"]
        self._inputs = (*binary_columns(self._aligned), *viewing, *self._phases)
        self._latents = LATENTS if settings.surrogate_uncertainty else ()
        self._binary = (*binary_columns(self._aligned), *self._latents)
        self.names, self.defaults = [*filter(None, self._inputs), *self._latents], dict.fromkeys(self._latents, 0.0)
        self._unit = np.tile([[1.0, 0.0]], len(self.modes))
        self._fitted = np.array([QUANTITIES.index(f"amplitude_{label}") for label in self._parts.labels])

    def _evaluate(self, points: Points) -> tuple[Array, Array, tuple[Array, Array, Array]]:
        inputs = points.table(self._inputs)
        if points.count < _FEWEST_REMEMBERED:
            quantities = self._surrogate(inputs, points.table(self._latents) if self._latents else None)
        else:
            quantities = _remembered(self._surrogate, points.count, points.table(self._binary).tobytes())
        remnants = kernels.remnants(inputs, quantities, self._tilted, len(self._fitted))
        omega, polarizations = self._parts.from_table(remnants)
        excited = kernels.excite(inputs, quantities, omega, polarizations, self._fitted, self._start)
        return quantities, remnants, excited

    def terms(self, points: Points) -> tuple[Array, Array]:
        return self._evaluate(points)[2][:2]

    def amplitudes(self, points: Points) -> Array:
        """The polarisations hold the whole excitation, so every term has A = 1 and phi = 0."""
        return self._unit.repeat(points.count, 0)

    def _any_view(self) -> Layout:
        """Nor on the phases. Without a distance, the amplitudes are NaN."""
        return self.layout(dict.fromkeys(["theta_jn", "psi", *self._phases], 0.0) | {DISTANCE: np.nan})

    def complete_priors(self, stated: dict[str, Prior]) -> dict[str, Prior]:
        spins, phases, aligned = [*PRECESSING_SPINS, *ALIGNED_SPINS], self._phases, self._aligned
        check_names(stated, self.modes, [*_REQUIRED, *spins, "theta_jn", "iota", "psi", *phases, *self._latents])
        if stated.keys() & ALIGNED_SPINS and stated.keys() & PRECESSING_SPINS:
            raise RingdownError(f"Give priors for {', '.join(PRECESSING_SPINS)} or for chi_1 and chi_2, not both.")
        if "iota" in stated and "theta_jn" in stated:
            raise RingdownError("Give a prior for theta_jn or for iota, not both.")
        sizes = dict.fromkeys(spins[:2], "Uniform(0, 0.99)")
        if stated.keys() & ALIGNED_SPINS:
            sizes = dict.fromkeys(ALIGNED_SPINS, "Uniform(-0.99, 0.99)")
        require_priors(stated, _REQUIRED | sizes)

        defaults = {} if aligned else {"tilt_1": Sine(), "tilt_2": Sine(), "phi_12": uniform_angle(2 * np.pi)}
        defaults |= {} if self._tilted else {"theta_jn": Sine()}
        defaults |= {name: uniform_angle(2 * np.pi) for name in phases}
        # Free phases absorb psi exactly, so sampling it as well would change nothing.
        defaults["psi"] = uniform_angle(np.pi) if any(name in stated for name in phases) else DeltaFunction(0.0)
        defaults |= {name: Normal(0, 1) for name in (self._latents[: len(FITS)] if aligned else self._latents)}
        priors = stated | {name: prior for name, prior in defaults.items() if name not in stated}
        require_range(priors, ["total_mass", "luminosity_distance"], 0, np.inf, "it cannot be negative")
        require_range(priors, ["mass_ratio"], _SMALLEST_RATIO, 1, "it is m2 / m1, and the simulations end at 0.1")
        require_range(priors, ["a_1", "a_2"], 0, 1, "it is a spin's size")
        require_range(priors, ALIGNED_SPINS, -1, 1, "it is a spin")
        angles = ["tilt_1", "tilt_2", "theta_jn", "iota"]
        require_range(priors, angles, 0, np.pi + 0.01, "it is a polar angle in radians")
        return priors

    def _spins(self, points: Points) -> dict[str, Array]:
        """The binary's other coordinates."""
        ratio, found = points["mass_ratio"], {}
        found["mass_1"], found["mass_2"] = (
            points["total_mass"] / (1 + ratio),
            points["total_mass"] * ratio / (1 + ratio),
        )
        sizes = [points[f"{'chi' if self._aligned else 'a'}_{body}"] for body in "12"]
        tilts = [0 * ratio if self._aligned else points[f"tilt_{body}"] for body in "12"]
        along, across = sizes * np.cos(tilts), np.abs(sizes * np.sin(tilts))
        found |= {"chi_1": along[0], "chi_2": along[1], "chi_1_in_plane": across[0], "chi_2_in_plane": across[1]}
        found["chi_eff"] = (along[0] + ratio * along[1]) / (1 + ratio)
        found["chi_p"] = np.maximum(across[0], ratio * (4 * ratio + 3) / (4 + 3 * ratio) * across[1])
        return found

    def _generated(self, points: Points) -> dict[str, Array]:
        """The remnant, amplitudes at the start and their ratios, the binary's other coordinates, and the spectrum."""
        quantities, remnants, (omega, _, amplitudes) = self._evaluate(points)
        (mass, spin, inclination, *_), tilt = remnants.T, quantities[:, QUANTITIES.index("final_spin_tilt")]
        found = {"final_mass": mass, "final_spin": spin, "final_spin_tilt": tilt}
        found |= {"theta_jn": inclination} if self._tilted else {}
        labels = self._parts.labels
        found |= dict(zip(per_mode(labels, "amplitude"), amplitudes.T, strict=True))
        for label in labels[1:] if "amplitude_220" in found else ():
            found[f"amplitude_ratio_{label}"] = found[f"amplitude_{label}"] / found["amplitude_220"]
        found |= self._spins(points)
        found["outside_training_range"] = self._surrogate.is_outside(points.table(self._inputs), tilt).astype(float)
        for label, own in zip(labels, np.repeat(omega.T, 2, axis=0), strict=True):
            found |= {f"frequency_{label}": own.real / (2 * np.pi), f"damping_time_{label}": 1 / own.imag}
        return found

    @classmethod
    def of_signal(cls, signal: Mapping[str, Any], settings: Settings) -> Self:
        # bilby's conversion turns aligned spins into sizes and tilts, and keeps both.
        return cls(settings, signal.keys() - ({"a_1"} if "chi_1" in signal and "phi_12" not in signal else set()))

    def carried(self, signal: Mapping[str, Any], seconds: float) -> dict[str, Any]:
        turns = np.repeat(np.moveaxis(self.frequencies(signal).real * seconds, -1, 0), 2, axis=0)
        return {name: (signal[name] + turn) % (2 * np.pi) for name, turn in zip(self._phases, turns, strict=True)}

    def louder(self, signal: Mapping[str, Any], factor: float) -> dict[str, Any]:
        return {"luminosity_distance": signal["luminosity_distance"] / factor}

    @classmethod
    def variant(cls, given: Collection[str], settings: Settings) -> tuple[str, ...]:
        return ("aligned" if "chi_1" in given else "precessing", *[MEANS] * (not settings.surrogate_uncertainty))

    @classmethod
    def with_standing(cls, words: tuple[str, ...], standing: Collection[str], modes: tuple[Mode, ...]) -> set[str]:
        chosen = set(words) & set(SPINS)
        if len(chosen) > 1 or ("precessing" in chosen and "precessing" not in standing):
            raise RingdownError(
                f"The model {'+'.join(words)} needs one choice of spins, and for `precessing` an ini file with "
                "priors for a_1 and a_2."
            )
        if others := set(words) - {*SPINS, MEANS}:
            raise RingdownError(f"The precessing template has no {', '.join(sorted(others))}.")
        return {*words, *(word for word in standing if not (chosen and word in SPINS))}

    @classmethod
    def apply_variant(cls, words: tuple[str, ...], priors: dict[str, Prior], settings: Settings) -> Settings:
        unused = list(LATENTS) if MEANS in words else []
        if "aligned" in words and "a_1" in priors:
            # The model that is nested in the precessing one: the same sizes, pointing either way along the axis.
            for aligned, name in zip(ALIGNED_SPINS, PRECESSING_SPINS, strict=False):
                if not is_flat_from_zero(priors.get(name)):
                    raise RingdownError(
                        f"`aligned` needs {name} to be uniform from 0. Or give chi_1 and chi_2 in the ini file."
                    )
                priors[aligned] = Uniform(-priors[name].maximum, priors[name].maximum)
            unused += PRECESSING_SPINS
        for name in priors.keys() & unused:
            del priors[name]
        return replace(settings, surrogate_uncertainty=MEANS not in words)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"surrogate_hash": self._surrogate.digest()}

    @classmethod
    def restored(cls, settings: Settings, given: Collection[str]) -> Model:
        """The posterior holds each part's amplitude, so the surrogate's file is not needed."""
        return KerrModel.restored(_split(settings), given)
