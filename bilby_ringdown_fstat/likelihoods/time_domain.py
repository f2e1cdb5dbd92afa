"""The likelihood with sampled amplitudes."""

from typing import Any

import numpy as np
from bilby.core.prior import ConditionalPriorDict, Uniform

from ..errors import RingdownError
from ..modes import per_mode
from .base import RingdownLikelihood
from .collapsed import Collapsed
from .integrals import AmplitudeIntegral, integral_for


class TruncatedTimeDomainLikelihood(RingdownLikelihood):
    """A sum of modes, with each one's amplitude and phase sampled. See `RingdownLikelihood`."""

    def collapsed(self, priors: Any) -> Collapsed | None:
        """The marginal, unless the amplitudes' priors cannot be integrated, or may be tied to other parameters."""
        # A subclass may have made the likelihood depend on the amplitudes in another way.
        plain = type(self) is TruncatedTimeDomainLikelihood and not isinstance(priors, ConditionalPriorDict)
        if not (plain and self.model.amplitude_names and self._constraints_spare(priors, self.model.amplitude_names)):
            return None
        try:
            integral = integral_for(priors, self.model.labels, self.coordinates)
        except RingdownError, KeyError:
            return None
        return Collapsed(self.solver, integral, self.coordinates, self.fixed)

    def guide(self, priors: Any) -> Collapsed | None:
        """The marginal under flat priors of the same extent, if every amplitude and phase is sampled freely."""
        if not self.model.amplitude_names or self.coordinates.scales or isinstance(priors, ConditionalPriorDict):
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
        try:
            integral = AmplitudeIntegral(flat, self.model.labels)
        except RingdownError:  # there are too many amplitudes to integrate
            return None
        return Collapsed(self.solver, integral, self.coordinates, self.fixed)
