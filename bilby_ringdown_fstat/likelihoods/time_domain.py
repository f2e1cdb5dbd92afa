"""The likelihood with sampled amplitudes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.prior import ConditionalPriorDict, Uniform

from ..arrays import Array
from ..errors import RingdownError
from ..modes import per_mode
from .amplitudes import AmplitudeIntegral, integral_for
from .collapsed import Collapsed
from .kerr import KerrLikelihood


class TruncatedTimeDomainLikelihood(KerrLikelihood):
    """ln L = B.s - B.M.B / 2, with each mode's amplitude and phase sampled. See `RingdownLikelihood`."""

    def values(self, parameters: Mapping[str, Any]) -> tuple[Array, tuple[int, ...]]:
        if not self.coordinates.direct:
            parameters = {**parameters, **self.coordinates.amplitudes({**self.fixed, **parameters})}
        return self._columns(parameters)

    def collapsed(self, priors: Any) -> Collapsed | None:
        """The marginal, unless the amplitudes' priors cannot be integrated, or may be tied to other parameters."""
        own = priors.conversion_function == priors.default_conversion_function
        tied = [name for name in priors.constraint_keys if not (own and name.startswith(("frequency", "damping_time")))]
        # A subclass may have changed the likelihood itself.
        if tied or isinstance(priors, ConditionalPriorDict) or type(self) is not TruncatedTimeDomainLikelihood:
            return None
        try:
            integral = integral_for(priors, self.model.labels, self.coordinates)
        except (RingdownError, KeyError):
            return None
        return Collapsed(self.model, self.network, integral, self.coordinates, self.fixed)

    def guide(self, priors: Any) -> Collapsed | None:
        """The marginal under flat priors of the same extent, if every amplitude and phase is sampled freely."""
        if self.coordinates.scales or isinstance(priors, ConditionalPriorDict):
            return self.collapsed(priors)
        flat, free = {}, set(priors.non_fixed_keys)
        for label in self.model.labels:
            amplitude, ratio, phase = per_mode([label], "amplitude", "amplitude_ratio", "phase")
            if phase not in free or not free & {amplitude, ratio}:
                return None
            lowest = np.nan_to_num(priors[phase].minimum, neginf=0)
            flat[phase] = Uniform(lowest, lowest + 2 * np.pi)
            if amplitude in free:
                flat[amplitude] = Uniform(priors[amplitude].minimum, priors[amplitude].rescale(0.9999))
            else:
                flat[amplitude] = Uniform(
                    0, priors[ratio].rescale(0.9999) * flat[self.model.amplitude_names[0]].maximum
                )
        integral = AmplitudeIntegral(flat, self.model.labels)
        return Collapsed(self.model, self.network, integral, self.coordinates, self.fixed)
