"""The likelihoods of a binary's masses and spins."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.prior import ConditionalPriorDict
from bilby.core.utils import logger

from ..models.base import DISTANCE
from .base import RingdownLikelihood
from .collapsed import Collapsed
from .distance_phase import DistanceAndPhase

_WARNED_SHARE = 0.25


class _BinaryLikelihood(RingdownLikelihood):
    def collapsed(self, priors: Any) -> Collapsed | None:
        """The marginal over the distance and a phase, unless something else may depend on them."""
        plain = type(self).log_likelihood_ratio is RingdownLikelihood.log_likelihood_ratio
        if not plain or isinstance(priors, ConditionalPriorDict) or self.model.common_turn is None:
            return None
        if not self._constraints_spare(priors, [DISTANCE]):
            return None
        collapsed = DistanceAndPhase(self.solver, self.model.common_turn, priors, self.fixed)
        return collapsed if collapsed.integrated else None


class PostMergerRingdownLikelihood(_BinaryLikelihood):
    """Five modes fitted to IMRPhenomTHM, with no-hair deviations. See `RingdownLikelihood` and docs/postmerger.md."""

    default_model = "postmerger"


class PrecessingRingdownLikelihood(_BinaryLikelihood):
    """The template of arXiv:2512.05193, for precessing or aligned spins. See `RingdownLikelihood`."""

    default_model = "precessing"

    def derived(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        derived = super().derived(parameters, rng)
        outside = np.asarray(derived.get("outside_training_range", 0.0))
        if outside.size > 1:
            log = logger.warning if outside.mean() > _WARNED_SHARE else logger.info
            log(f"{outside.mean():.0%} of the posterior lies outside the range of the surrogate's simulations.")
        return derived
