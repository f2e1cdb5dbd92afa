"""Priors that reach a mode's amplitude through other parameters: a ratio, or the scale of Gaussian quadratures."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..models.kerr import KerrModel


class AmplitudeCoordinates:
    """Converts between `amplitude_*` and what is sampled in its place.

    `amplitude_ratio_330` is over the first mode's amplitude. With `amplitude_scale_220`, the cosine and sine amplitudes
    are Gaussian, as in the `ringdown` package, and `amplitude_quantile_220` is the amplitude's place in that prior.
    """

    def __init__(self, model: KerrModel, priors: Mapping[str, Any]) -> None:
        self._first = f"amplitude_{model.labels[0]}"
        self._ratios = [label for label in model.labels if f"amplitude_{label}" not in priors]
        self.scales: dict[str, tuple[str, float]] = {}  # by label: the scale's name, and the quadratures' share of it
        if f"amplitude_scale_{model.modes[0]}" in priors:
            self._ratios = []
            for label, mode in zip(model.labels, model.term_modes, strict=True):
                self.scales[label] = f"amplitude_scale_{mode}", model.term_modes.count(mode) ** -0.5
        self.direct = not self._ratios and not self.scales

    def amplitudes(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Those that the `parameters` give indirectly."""
        found = {}
        for label in self._ratios:
            if f"amplitude_ratio_{label}" in parameters:
                found[f"amplitude_{label}"] = parameters[f"amplitude_ratio_{label}"] * parameters[self._first]
        for label, (scale, share) in self.scales.items():
            if f"amplitude_quantile_{label}" in parameters:
                tail = np.maximum(1 - parameters[f"amplitude_quantile_{label}"], 1e-300)
                found[f"amplitude_{label}"] = share * parameters[scale] * np.sqrt(-2 * np.log(tail))
        return found

    def sampled(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The ratios and quantiles of given amplitudes."""
        found = {
            f"amplitude_ratio_{label}": parameters[f"amplitude_{label}"] / parameters[self._first]
            for label in self._ratios
        }
        for label, (scale, share) in self.scales.items():
            relative = parameters[f"amplitude_{label}"] / (share * parameters[scale])
            found[f"amplitude_quantile_{label}"] = -np.expm1(-0.5 * relative**2)
        return found
