"""What the two likelihoods with free amplitudes share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.prior import Prior

from ..arrays import Array
from ..errors import RingdownError
from ..models.base import POLARIZATIONS
from ..models.kerr import KerrModel
from ..models.spectrum import dimensionless_frequency
from ..settings import SOLAR_MASS_SECONDS
from .base import RingdownLikelihood
from .coordinates import AmplitudeCoordinates
from .kerr_priors import complete_priors
from .priors import spread_over


class KerrLikelihood(RingdownLikelihood):
    """A `RingdownLikelihood` of the remnant's mass and spin, and each mode's amplitude and phase."""

    model: KerrModel

    def _complete(self, stated: dict[str, Prior]) -> dict[str, Prior]:
        if self.settings.surrogate or not self.settings.surrogate_uncertainty:
            raise RingdownError(
                "surrogate and surrogate_uncertainty are for PrecessingRingdownLikelihood. Remove them."
            )
        self.model = self._make_model(stated, POLARIZATIONS)
        priors = complete_priors(stated, self.model, self.settings.sinusoid_order)
        self.coordinates = AmplitudeCoordinates(self.model, priors)
        if self.model.user_spectrum:  # so that a faulty function shows now
            names = [name for name in self.model.names if name in priors]
            self.model.frequencies({name: spread_over(priors[name], np.array([0.3, 0.5, 0.7])) for name in names})
        return priors

    def _make_model(self, priors: Mapping[str, Prior], antenna: Array) -> KerrModel:
        settings = self.settings
        return KerrModel(settings.modes, antenna, settings.polarization, settings.harmonics, settings.spectrum)

    def _prior_frequencies(self, priors: Mapping[str, Prior]) -> list[Any]:
        quantiles = (np.arange(48) + 0.5) / 48
        frequencies = []
        for mode in self.settings.modes:
            if mode.sinusoid:
                frequencies.append(spread_over(priors[f"frequency_{mode}"], quantiles))
                continue
            masses = np.reshape(spread_over(priors["final_mass"], quantiles), (-1, 1, 1)) * SOLAR_MASS_SECONDS
            spins = np.atleast_1d(spread_over(priors["final_spin"], quantiles))
            deviation = priors.get(f"delta_frequency_{mode}")
            stretch = 1 if deviation is None else 1 + np.reshape(spread_over(deviation, quantiles), (-1, 1))
            frequencies.append(stretch * dimensionless_frequency(mode, spins) / (2 * np.pi * masses))
        return frequencies

    def _describe(self, priors: Mapping[str, Prior]) -> dict[str, Any]:
        described, own = super()._describe(priors), self.model.user_spectrum
        if own:
            extra = [name for name in own.names if name not in ("final_mass", "final_spin")]
            described |= {"spectrum_hash": own.digest(), "spectrum_parameters": " ".join(extra) or "none"}
        return described

    def draw_from_prior(self) -> dict[str, Any]:
        point = super().draw_from_prior()
        return point | self.coordinates.amplitudes(point)

    def derived(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        amplitudes = self.coordinates.amplitudes(parameters)
        return amplitudes | self.model.spectrum(parameters) | self.model.ellipses({**parameters, **amplitudes})
