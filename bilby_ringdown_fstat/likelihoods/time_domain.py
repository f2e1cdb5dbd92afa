"""The likelihood with sampled amplitudes."""

from typing import Any

from bilby.core.prior import ConditionalPriorDict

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
