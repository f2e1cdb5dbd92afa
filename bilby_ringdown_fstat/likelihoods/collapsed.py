"""A Kerr likelihood with its amplitudes and phases integrated out, and the way back to them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.network import Network
from ..models.kerr import KerrModel
from ..models.parameters import Columns, chunks
from .amplitudes import AmplitudeIntegral


class Collapsed:
    """The F-statistic is built on this, and `ringdown_batch` samples the time-domain likelihood through it."""

    def __init__(
        self, model: KerrModel, network: Network, amplitudes: AmplitudeIntegral, fixed: Mapping[str, float]
    ) -> None:
        self._model, self._network, self._amplitudes = model, network, amplitudes
        self._columns = Columns(model.names, fixed)
        self.integrated = model.amplitude_names

    def _each_chunk(self, parameters: Mapping[str, Any], function: Any) -> Array:
        values, shape = self._columns(parameters)
        found = np.concatenate([function(self._network.products(*self._model(chunk))) for chunk in chunks(values)])
        return found.reshape(*shape, *found.shape[1:])

    def log_likelihood_ratio(self, parameters: Mapping[str, Any]) -> Array:
        """The marginal."""
        return self._each_chunk(parameters, self._amplitudes.log_marginal)

    def draw(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        """Amplitudes and phases from their posterior, given the other parameters."""
        drawn = self._each_chunk(parameters, lambda products: self._amplitudes.draw(products, rng))
        return dict(zip(self.integrated, np.moveaxis(drawn, -1, 0), strict=True))
