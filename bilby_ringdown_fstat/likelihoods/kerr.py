"""What the two likelihoods with free amplitudes share: the Kerr model and its priors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.prior import Constraint, Prior, Sine

from ..arrays import Array
from ..errors import RingdownError
from ..labels import latex_label
from ..models.kerr import KerrModel
from ..models.spectrum import dimensionless_frequency, max_spin
from ..modes import Mode
from ..settings import SOLAR_MASS_SECONDS
from .base import RingdownLikelihood
from .priors import check_names, labelled, require_priors, require_range, spread_over, uniform_angle


class KerrLikelihood(RingdownLikelihood):
    """A `RingdownLikelihood` of the remnant's mass and spin, and each mode's amplitude and phase."""

    model: KerrModel

    def _complete(self, stated: dict[str, Prior]) -> dict[str, Prior]:
        modes, model = self.settings.modes, KerrModel(self.settings.modes)
        if self.settings.surrogate or not self.settings.surrogate_uncertainty:
            raise RingdownError(
                "surrogate and surrogate_uncertainty are for PrecessingRingdownLikelihood. Remove them."
            )
        check_names(stated, modes, [*model.names, *model.amplitude_names, "amplitude"])
        require_priors(stated, {"final_mass": "Uniform(100, 500)", "final_spin": "Uniform(0, 0.99)"})
        defaults = {"theta_jn": Sine(), "psi": uniform_angle(np.pi)}
        for mode in modes:
            name = f"amplitude_{mode}"
            if name not in stated:
                if isinstance(stated.get("amplitude"), Constraint | None):
                    raise RingdownError(
                        f"{name} has no prior, and the evidence depends on it. State one for every mode, "
                        "in strain, such as amplitude: Uniform(0, 5e-19)."
                    )
                defaults[name] = labelled(name, stated["amplitude"])
                defaults[name].latex_label = latex_label(name)
            defaults[f"phase_{mode}"] = uniform_angle(2 * np.pi)
        priors = {name: prior for name, prior in stated.items() if name != "amplitude"}
        priors |= {name: prior for name, prior in defaults.items() if name not in stated}
        _check_ranges(priors, modes)
        return priors

    def _make_model(self, priors: Mapping[str, Prior], antenna: Array) -> KerrModel:
        return KerrModel(self.settings.modes, antenna)

    def _prior_frequencies(self, priors: Mapping[str, Prior]) -> list[Any]:
        quantiles = (np.arange(48) + 0.5) / 48
        masses = np.reshape(spread_over(priors["final_mass"], quantiles), (-1, 1, 1)) * SOLAR_MASS_SECONDS
        spins = np.atleast_1d(spread_over(priors["final_spin"], quantiles))
        frequencies = []
        for mode in self.settings.modes:
            deviation = priors.get(f"delta_frequency_{mode}")
            stretch = 1 if deviation is None else 1 + np.reshape(spread_over(deviation, quantiles), (-1, 1))
            frequencies.append(stretch * dimensionless_frequency(mode, spins) / (2 * np.pi * masses))
        return frequencies

    def derived(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        return self.model.spectrum(parameters)


def _check_ranges(priors: Mapping[str, Prior], modes: tuple[Mode, ...]) -> None:
    require_range(priors, ["final_mass"], 0, np.inf, "it is a mass")
    require_range(priors, ["theta_jn"], 0, np.pi + 0.01, "it is a polar angle in radians")
    for mode in modes:
        require_range(priors, ["final_spin"], 0, max_spin(mode), f"the tables for mode {mode} end there")
        require_range(priors, [f"amplitude_{mode}"], 0, np.inf, "the phase carries the sign")
        deviations = [f"delta_frequency_{mode}", f"delta_damping_time_{mode}"]
        require_range(priors, deviations, -1, np.inf, "the Kerr value is multiplied by 1 + delta")
