"""The likelihood with sampled amplitudes."""

from typing import Any

import numpy as np
from bilby.core.prior import ConditionalPriorDict, Uniform

from ..errors import RingdownError
from .amplitudes import AmplitudeIntegral
from .collapsed import Collapsed
from .kerr import KerrLikelihood


class TruncatedTimeDomainLikelihood(KerrLikelihood):
    """ln L = B.s - B.M.B / 2, with each mode's amplitude and phase sampled. See `RingdownLikelihood`."""

    def collapsed(self, priors: Any) -> Collapsed | None:
        """The marginal, unless the amplitudes' priors cannot be integrated, or may be tied to other parameters."""
        tied = priors.constraint_keys or isinstance(priors, ConditionalPriorDict)
        # A subclass may have changed the likelihood itself.
        if tied or type(self) is not TruncatedTimeDomainLikelihood or set(self.model.amplitude_names) - set(priors):
            return None
        try:
            return Collapsed(self.model, self.network, AmplitudeIntegral(priors, self.settings.modes), self.fixed)
        except RingdownError:
            return None

    def guide(self, priors: Any) -> Collapsed | None:
        """The marginal under flat priors of the same extent, if every amplitude and phase is sampled freely."""
        if isinstance(priors, ConditionalPriorDict) or set(self.model.amplitude_names) - set(priors.non_fixed_keys):
            return None
        lowest = {name: np.nan_to_num(priors[name].minimum, neginf=0) for name in self.model.amplitude_names[1::2]}
        flat = {name: Uniform(phase, phase + 2 * np.pi) for name, phase in lowest.items()}
        flat |= {
            name: Uniform(priors[name].minimum, priors[name].rescale(0.9999))
            for name in self.model.amplitude_names[::2]
        }
        return Collapsed(self.model, self.network, AmplitudeIntegral(flat, self.settings.modes), self.fixed)
