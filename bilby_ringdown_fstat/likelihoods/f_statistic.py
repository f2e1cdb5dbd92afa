"""The likelihood with amplitudes and phases integrated out, or maximised."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.prior import Constraint, Prior
from bilby.core.utils import logger

from .. import kernels
from ..arrays import Array
from ..modes import per_mode
from .amplitudes import integral_for
from .collapsed import Collapsed
from .kerr import KerrLikelihood


class FStatisticLikelihood(KerrLikelihood):
    """The exact marginal over the amplitudes, or with `statistic: profile` the maximum. See `RingdownLikelihood`."""

    def _choose_sampled(self, priors: dict[str, Prior]) -> dict[str, Prior]:
        self._integral = integral_for(priors, self.model.labels, self.coordinates)
        if self.settings.statistic == "profile":
            logger.warning(
                "With statistic: profile, a stock sampler's evidence is partial, and no use in a Bayes factor. "
                "bilby_ringdown_fstat.full_log_bayes_factor(result) gives the full one."
            )
        integrated = per_mode(self.model.labels, "amplitude", "amplitude_quantile", "phase")
        return {
            name: prior for name, prior in priors.items() if name not in integrated or isinstance(prior, Constraint)
        }

    def _last_columns(self) -> list[str]:
        return self._integral.names

    def _statistic(self, products: Array, values: Array) -> Array:
        if self.settings.statistic == "profile":
            return kernels.log_profiles(products)
        return self._integral.log_marginal(products, values)

    def collapsed(self, priors: Any = None) -> Collapsed:
        """The marginal, under the amplitude priors that this likelihood was built with."""
        return Collapsed(self.model, self.network, self._integral, self.coordinates, self.fixed)

    def derived(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        """The spectrum, and amplitudes and phases drawn from their posterior given the other parameters.

        With the profile, also give `log_marginal_over_profile`, from which the full evidence follows.
        """
        collapsed = self.collapsed()
        drawn = collapsed.draw(parameters, rng)
        if self.settings.statistic == "profile":
            marginal = collapsed.log_likelihood_ratio(parameters)
            drawn["log_marginal_over_profile"] = marginal - self.log_likelihood_ratio(parameters)
        return super().derived({**parameters, **drawn}, rng) | drawn
