"""The likelihood of a binary's masses and spins, through fits to simulations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.prior import DeltaFunction, Normal, Prior, Sine
from bilby.core.utils import logger

from ..arrays import Array
from ..errors import RingdownError
from ..models.kerr import KerrModel
from ..models.precessing import LATENTS, MODES, PrecessingModel
from ..models.surrogate import ALIGNED_SPINS, FITS, PRECESSING_SPINS, load_surrogate
from ..modes import per_mode
from .base import RingdownLikelihood
from .priors import check_names, require_priors, require_range, spread_over, uniform_angle

_REQUIRED = {
    "total_mass": "Uniform(100, 500)",
    "mass_ratio": "PowerLaw(-2, 0.1, 1)",
    "luminosity_distance": "PowerLaw(2, 100, 10000)",
}
_SMALLEST_RATIO = 0.05  # twice as far as the simulations reach
_WARNED_SHARE = 0.25


class PrecessingRingdownLikelihood(RingdownLikelihood):
    """The template of arXiv:2512.05193, for precessing or aligned spins. See `RingdownLikelihood`."""

    model: PrecessingModel
    default_modes = MODES

    def _complete(self, stated: dict[str, Prior]) -> dict[str, Prior]:
        if (self.settings.polarization, self.settings.harmonics, self.settings.spectrum) != (
            "aligned",
            "spherical",
            None,
        ):
            raise RingdownError(
                "The simulations set the precessing template's polarization, harmonics and spectrum. Remove them."
            )
        phases = per_mode(KerrModel(self.settings.modes, polarization="split").labels, "phase")
        latents = LATENTS if self.settings.surrogate_uncertainty else []
        spins = [*PRECESSING_SPINS, *ALIGNED_SPINS]
        check_names(stated, self.settings.modes, [*_REQUIRED, *spins, "theta_jn", "iota", "psi", *phases, *latents])
        aligned = any(name in stated for name in ALIGNED_SPINS)
        if aligned and any(name in stated for name in PRECESSING_SPINS):
            raise RingdownError(f"Give priors for {', '.join(PRECESSING_SPINS)} or for chi_1 and chi_2, not both.")
        if "iota" in stated and "theta_jn" in stated:
            raise RingdownError("Give a prior for theta_jn or for iota, not both.")
        sizes = (
            dict.fromkeys(ALIGNED_SPINS, "Uniform(-0.99, 0.99)")
            if aligned
            else dict.fromkeys(spins[:2], "Uniform(0, 0.99)")
        )
        require_priors(stated, _REQUIRED | sizes)

        defaults = {} if aligned else {"tilt_1": Sine(), "tilt_2": Sine(), "phi_12": uniform_angle(2 * np.pi)}
        defaults |= {} if "iota" in stated else {"theta_jn": Sine()}
        defaults |= {name: uniform_angle(2 * np.pi) for name in phases}
        # Free phases absorb psi exactly, so sampling it as well would change nothing.
        defaults["psi"] = uniform_angle(np.pi) if any(name in stated for name in phases) else DeltaFunction(0.0)
        defaults |= {name: Normal(0, 1) for name in (latents[: len(FITS)] if aligned else latents)}
        priors = stated | {name: prior for name, prior in defaults.items() if name not in stated}
        require_range(priors, ["total_mass", "luminosity_distance"], 0, np.inf, "it cannot be negative")
        require_range(priors, ["mass_ratio"], _SMALLEST_RATIO, 1, "it is m2 / m1, and the simulations end at 0.1")
        require_range(priors, ["a_1", "a_2"], 0, 1, "it is a spin's size")
        require_range(priors, ALIGNED_SPINS, -1, 1, "it is a spin")
        require_range(
            priors, ["tilt_1", "tilt_2", "theta_jn", "iota"], 0, np.pi + 0.01, "it is a polar angle in radians"
        )
        return priors

    def _make_model(self, priors: Mapping[str, Prior], antenna: Array) -> PrecessingModel:
        surrogate = load_surrogate(self.settings.surrogate)
        return PrecessingModel(self.settings.modes, priors, self.settings.start_seconds, surrogate, antenna)

    def _prior_frequencies(self, priors: Mapping[str, Prior]) -> list[Any]:
        rng = np.random.default_rng(0)
        draws = {name: spread_over(priors[name], rng.random(500)) for name in self.model.names if name in priors}
        derived = self.model.derived(draws)
        return [derived[f"frequency_{mode}"] for mode in self.settings.modes]

    def _describe(self, priors: Mapping[str, Prior]) -> dict[str, Any]:
        return super()._describe(priors) | {"surrogate_hash": self.model.surrogate.digest()}

    def derived(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        derived = self.model.derived(parameters)
        outside = derived["outside_training_range"]
        if np.size(outside) > 1:
            log = logger.warning if outside.mean() > _WARNED_SHARE else logger.info
            log(f"{outside.mean():.0%} of the posterior lies outside the range of the surrogate's simulations.")
        return derived
