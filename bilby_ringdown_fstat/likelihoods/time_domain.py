"""The likelihood with sampled amplitudes."""

from bilby.core.prior import Prior

from .. import kernels
from ..arrays import Array
from ..errors import RingdownError
from .base import RingdownLikelihood


class TruncatedTimeDomainLikelihood(RingdownLikelihood):
    """ln L = B.s - B.M.B / 2, with each mode's amplitude and phase sampled. See `RingdownLikelihood`."""

    def _choose_sampled(self, priors: dict[str, Prior]) -> dict[str, Prior]:
        if self.settings.statistic != "marginal":
            raise RingdownError(f"statistic: {self.settings.statistic} is for FStatisticLikelihood. Remove it here.")
        return priors

    def _statistic(self, products: Array, values: Array) -> Array:
        return kernels.log_likelihood_ratios(products, values)
