"""The likelihood with sampled amplitudes."""

from typing import Any

from bilby.core.prior import ConditionalPriorDict, Prior

from .. import kernels
from ..arrays import Array
from ..errors import RingdownError
from .amplitudes import AmplitudeIntegral
from .base import RingdownLikelihood
from .collapsed import Collapsed


class TruncatedTimeDomainLikelihood(RingdownLikelihood):
    """ln L = B.s - B.M.B / 2, with each mode's amplitude and phase sampled. See `RingdownLikelihood`."""

    def _choose_sampled(self, priors: dict[str, Prior]) -> dict[str, Prior]:
        if self.settings.statistic != "marginal":
            raise RingdownError(f"statistic: {self.settings.statistic} is for FStatisticLikelihood. Remove it here.")
        return priors

    def _statistic(self, products: Array, values: Array) -> Array:
        return kernels.log_likelihood_ratios(products, values)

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
