"""A Kerr likelihood with its amplitudes and phases integrated out, and the way back to them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.network import Network
from ..models.kerr import KerrModel
from ..models.parameters import Columns, chunks
from .amplitudes import Integral
from .coordinates import AmplitudeCoordinates


class Collapsed:
    """The F-statistic is built on this, and `ringdown_batch` samples the time-domain likelihood through it."""

    def __init__(
        self,
        model: KerrModel,
        network: Network,
        integral: Integral,
        coordinates: AmplitudeCoordinates,
        fixed: Mapping[str, float],
    ) -> None:
        self._model, self._network, self._integral, self._coordinates = model, network, integral, coordinates
        self._fixed, self._columns = fixed, Columns(model.names + integral.names, fixed)
        kinds = ("amplitude", "amplitude_ratio", "amplitude_quantile", "phase")
        self.integrated = [f"{kind}_{label}" for label in model.labels for kind in kinds]

    def _each_chunk(self, parameters: Mapping[str, Any], function: Any, *arguments: Any) -> Array:
        values, shape = self._columns(parameters)
        parts = [function(self._network.products(*self._model(chunk)), chunk, *arguments) for chunk in chunks(values)]
        return np.concatenate(parts).reshape(*shape, *parts[0].shape[1:])

    def log_likelihood_ratio(self, parameters: Mapping[str, Any]) -> Array:
        """The marginal."""
        return self._each_chunk(parameters, self._integral.log_marginal)

    def estimate(self, parameters: Mapping[str, Any]) -> Array:
        """The marginal to a fraction of a nat, at the least cost."""
        return self._each_chunk(parameters, self._integral.estimate)

    def draw(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        """Amplitudes and phases from their posterior given the other parameters, and what is sampled in their place."""
        columns = np.moveaxis(self._each_chunk(parameters, self._integral.draw, rng), -1, 0)
        drawn = dict(zip(self._model.amplitude_names, columns, strict=True))
        return drawn | self._coordinates.sampled({**self._fixed, **parameters, **drawn})
