"""The amplitude priors that can be integrated out, as the kernel takes them."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from bilby.core.prior import LogUniform, PowerLaw, Prior, Uniform
from scipy import special
from scipy.stats import qmc

from .. import kernels
from ..arrays import Array
from ..errors import RingdownError
from ..modes import Mode

EXPONENTS = (-4.0, 4.0)  # the power laws that benchmarks/marginal_accuracy.py checks
MAX_FALLING = 4  # modes with a negative exponent: the cost grows as the factorial
_BITS = 30
_OTHERWISE = "TruncatedTimeDomainLikelihood takes any prior."


@cache
def _sobol(dimensions: int) -> Array:
    """(dimensions, most points used) integers, a fifth of the way into their cells.

    The cells at the two ends of an axis, where weights change fastest, then make a two-point Gauss rule.
    """
    points = qmc.Sobol(dimensions, bits=_BITS, scramble=False).random(4096 if dimensions <= 12 else 32768).T
    shifts = ((np.arange(dimensions) * 27 + 7) % 64 + 0.2) / 64
    return np.ascontiguousarray((points * 2**_BITS).astype(np.int32) ^ (shifts[:, None] * 2**_BITS).astype(np.int32))


def _prior_row(name: str, prior: Prior) -> list[float]:
    """minimum / maximum, the exponent, the maximum, and ln of the density's normalisation."""
    # Exact types, because a subclass may have any density.
    if type(prior) not in (Uniform, LogUniform, PowerLaw) or not np.isfinite(prior.maximum):
        raise RingdownError(
            f"The F-statistic cannot integrate the {type(prior).__name__} prior of {name} accurately. "
            f"Use Uniform, LogUniform or PowerLaw, with a finite maximum. {_OTHERWISE}"
        )
    lower, exponent = prior.minimum / prior.maximum, float(getattr(prior, "alpha", 0))
    if not EXPONENTS[0] <= exponent <= EXPONENTS[1]:
        raise RingdownError(
            f"The F-statistic cannot integrate the PowerLaw prior of {name} accurately: alpha must be "
            f"from {EXPONENTS[0]:g} to {EXPONENTS[1]:g}, not {exponent:g}. {_OTHERWISE}"
        )
    if lower == 0 and exponent <= -1:
        raise RingdownError(f"The {type(prior).__name__} prior of {name} diverges at 0. Give it a positive minimum.")
    mass = -np.log(lower) * special.exprel((exponent + 1) * np.log(lower)) if lower else 1 / (exponent + 1)
    return [lower, exponent, prior.maximum, -np.log(mass)]


def _check_phase(name: str, prior: Prior) -> None:
    if type(prior) is not Uniform or abs(prior.maximum - prior.minimum - 2 * np.pi) > 0.01:
        raise RingdownError(
            f"The F-statistic needs {name} to be uniform over 2 pi, not {prior!r}. Remove its prior. {_OTHERWISE}"
        )


class AmplitudeIntegral:
    """Integrates over every mode's amplitude and phase, given `Network.products`."""

    def __init__(self, priors: Mapping[str, Prior], modes: tuple[Mode, ...]) -> None:
        for mode in modes:
            _check_phase(f"phase_{mode}", priors[f"phase_{mode}"])
        self._priors = np.array([_prior_row(f"amplitude_{mode}", priors[f"amplitude_{mode}"]) for mode in modes])
        falling = [f"amplitude_{mode}" for mode, row in zip(modes, self._priors, strict=True) if row[1] < 0]
        if len(falling) > MAX_FALLING:
            raise RingdownError(
                f"The F-statistic cannot integrate LogUniform or falling PowerLaw priors accurately on more than "
                f"{MAX_FALLING} modes, and they are on {', '.join(falling)}. {_OTHERWISE}"
            )
        self._lowest_phases = np.array([priors[f"phase_{mode}"].minimum for mode in modes])
        self._sobol = _sobol(2 * len(modes))
        self._no_draws = np.empty((0, 2 * len(modes) + 2))

    def log_marginal(self, products: Array) -> Array:
        """ln of the likelihood ratio averaged over the prior."""
        return kernels.integrate_amplitudes(products, self._priors, self._sobol, self._no_draws)

    def draw(self, products: Array, rng: np.random.Generator) -> Array:
        """(points, 2 modes): each mode's amplitude and phase in turn, drawn from each point's posterior."""
        draws = rng.random((len(products), self._no_draws.shape[1]))
        values = kernels.integrate_amplitudes(products, self._priors, self._sobol, draws)
        draws[~np.isfinite(values)] = np.nan
        drawn = draws[:, 0:-2:2] + 1j * draws[:, 1:-2:2]
        phases = (np.angle(drawn) - self._lowest_phases) % (2 * np.pi) + self._lowest_phases
        return np.stack([np.abs(drawn), phases], axis=2).reshape(len(drawn), 2 * drawn.shape[1])
