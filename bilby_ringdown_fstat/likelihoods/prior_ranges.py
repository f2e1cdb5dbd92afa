"""Do the priors stay where the Kerr model and the sampling rate can follow?"""

from collections.abc import Mapping

import numpy as np
from bilby.core.prior import Prior
from bilby.core.utils import logger

from ..errors import RingdownError
from ..models.spectrum import dimensionless_frequency, max_spin
from ..modes import Mode
from ..settings import SOLAR_MASS_SECONDS

_REFUSED_SHARE = 0.2  # of the prior with a mode above the Nyquist frequency


def _require(name: str, prior: Prior, low: float, high: float, reason: str) -> None:
    if not low <= prior.minimum <= prior.maximum <= high:
        raise RingdownError(
            f"The prior for {name} runs from {prior.minimum:g} to {prior.maximum:g}. "
            f"Keep it within {low:g} to {high:g}: {reason}."
        )


def check_ranges(priors: Mapping[str, Prior], modes: tuple[Mode, ...]) -> None:
    """Refuse priors that reach unphysical or untabulated values."""
    _require("final_mass", priors["final_mass"], 0, np.inf, "it is a mass")
    _require("theta_jn", priors["theta_jn"], 0, np.pi + 0.01, "it is a polar angle in radians")
    for mode in modes:
        _require("final_spin", priors["final_spin"], 0, max_spin(mode), f"the tables for mode {mode} end there")
        _require(f"amplitude_{mode}", priors[f"amplitude_{mode}"], 0, np.inf, "the phase carries the sign")
        for name in (f"delta_frequency_{mode}", f"delta_damping_time_{mode}"):
            if name in priors:
                _require(name, priors[name], -1, np.inf, "the Kerr value is multiplied by 1 + delta")


def check_nyquist(priors: Mapping[str, Prior], modes: tuple[Mode, ...], rate: float) -> None:
    """Refuse a mode that much of the prior puts above the Nyquist frequency, and warn of a little."""
    quantiles = (np.arange(48) + 0.5) / 48
    masses = np.reshape(priors["final_mass"].rescale(quantiles), (-1, 1, 1))
    spins = np.atleast_1d(priors["final_spin"].rescale(quantiles))
    for mode in modes:
        deviation = priors.get(f"delta_frequency_{mode}")
        stretch = 1 if deviation is None else 1 + np.reshape(deviation.rescale(quantiles), (-1, 1))
        frequencies = stretch * dimensionless_frequency(mode, spins) / (2 * np.pi * masses * SOLAR_MASS_SECONDS)
        share = np.mean(frequencies > rate / 2)
        message = f"Mode {mode} lies above the Nyquist frequency, {rate / 2:g} Hz, over {100 * share:.2g}% of the prior"
        if share > _REFUSED_SHARE:
            raise RingdownError(f"{message}. Raise sampling-frequency, or the lower bound of final_mass.")
        if share > 0:
            logger.warning(f"{message}. There it is taken to be absent from the strain.")
