"""Is there precession? The Savage-Dickey ratio and the prior reweighting of arXiv:2512.05193."""

from typing import Any, NamedTuple

import numpy as np
from bilby.core.prior import Sine
from scipy import stats

from ..arrays import Array
from ..errors import RingdownError
from ..samplers.weights import effective_size

_FEWEST_NEARBY = 10


class SavageDickey(NamedTuple):
    """ln(aligned / precessing), its sampling error, and the effective number of samples that it rests on."""

    log_bayes_factor: float
    error: float
    effective_samples: float


class Reweighting(NamedTuple):
    """A weight for each posterior sample, summing to 1, and their effective number."""

    weights: Array
    effective_samples: float


def _independence(result: Any) -> float:
    """Effective samples for each row of the posterior."""
    return min(1.0, (result.meta_data or {}).get("effective_samples", np.inf) / len(result.posterior))


def savage_dickey(result: Any, bandwidth: float = 0.05) -> SavageDickey:
    """The Bayes factor for aligned spins, from a precessing result alone (the paper's Eq. 21).

    It is the posterior density over the prior's at the four corners cos(tilt) = +-1, by a Gaussian kernel of this
    `bandwidth` reflected at the edges. The aligned model is the one with chi_1 = +-a_1 and chi_2 = +-a_2.

    Raises
    ------
    RingdownError
        If the tilts' priors are not isotropic, or too few samples lie near the corners.
    """
    for name in ("tilt_1", "tilt_2"):
        prior = result.priors.get(name)
        if not isinstance(prior, Sine) or prior.minimum > 0.01 or prior.maximum < np.pi - 0.01:
            raise RingdownError(f"The Savage-Dickey ratio needs a precessing result with an isotropic {name}.")
    gaps = 1 - np.abs(np.cos(result.posterior[["tilt_1", "tilt_2"]].to_numpy()))
    terms = np.prod(2 * stats.norm.pdf(gaps, scale=bandwidth), axis=1)
    nearby = effective_size(terms + 1e-150) if terms.max() > 1e-3 / bandwidth**2 else 0.0
    if nearby < _FEWEST_NEARBY:
        raise RingdownError(
            f"Only {nearby:.0f} samples lie near aligned spins, too few for the Savage-Dickey ratio. "
            "Take the difference of the two models' log_bayes_factor, or ask for more effective_samples."
        )
    error = np.sqrt((1 / nearby - 1 / len(terms)) / _independence(result))
    return SavageDickey(float(np.log(terms.mean())), float(error), nearby * _independence(result))


def reweight_to_full_signal_priors(result: Any, component_masses: tuple[float, float] = (0, np.inf)) -> Reweighting:
    """Weights that give the priors of full-signal analyses (the paper's Appendix B), whichever were sampled.

    Those are uniform in the two masses, each within `component_masses`, and for aligned spins the distribution
    that isotropic spins of uniform size would have along the orbit's axis.

    Raises
    ------
    RingdownError
        If the result did not sample `total_mass` and `mass_ratio`, or no sample lies within the bounds.
    """
    posterior, priors, sampled = result.posterior, result.priors, result.search_parameter_keys
    if not {"total_mass", "mass_ratio"} <= set(sampled):
        raise RingdownError("Reweighting needs a result that sampled total_mass and mass_ratio.")
    total, ratio = posterior["total_mass"].to_numpy(), posterior["mass_ratio"].to_numpy()
    heavier = total / (1 + ratio)
    weights = total / (1 + ratio) ** 2 / (priors["total_mass"].prob(total) * priors["mass_ratio"].prob(ratio))
    weights *= (heavier * ratio >= component_masses[0]) & (heavier <= component_masses[1])
    for name in {"chi_1", "chi_2"} & set(sampled):
        spin, largest = posterior[name].to_numpy(), max(-priors[name].minimum, priors[name].maximum)
        weights *= -np.log(np.maximum(np.abs(spin) / largest, 1e-12)) / priors[name].prob(spin)
    if not weights.any():
        raise RingdownError(f"No sample has both masses from {component_masses[0]:g} to {component_masses[1]:g}.")
    return Reweighting(weights / weights.sum(), effective_size(weights) * _independence(result))
