"""Does the strain look like the noise that the PSD describes?"""

from dataclasses import dataclass

import numpy as np
from bilby.core.utils import logger
from scipy import ndimage, signal, special

from ..arrays import Array
from ..errors import NoiseCheckError
from .covariance import covariance
from .padded_psd import NoiseSpectrum

WARN_OUTSIDE = (0.6, 1.5)
REFUSE_OUTSIDE = (0.5, 2.0)
STRETCH = 1.0  # seconds of strain checked, where there is that much
RINGING = 0.25  # seconds after the peak in which a loud signal would spoil the check
_MEMORY = 0.25  # seconds of later strain that the whitening filter reads
_BLOCK = 0.125  # seconds in each spectrum that `contains_noise` looks at
_LONGEST_BURST = 1.0  # seconds for which a simulated signal may be broadband
FEWEST_SAMPLES = 32  # independent ones, for a variance worth recording
_DEAD_SAMPLES = 5
_GLITCH_BLOCK = 0.05  # seconds
_GLITCH = 200.0  # the squared SNR in one block, above the scatter of noise, that is refused


@dataclass(frozen=True)
class NoiseCheck:
    """The whitened variance after the ringdown, which is 1 for noise that follows the PSD."""

    variance: float
    independent_samples: int
    noise_free: bool
    glitch: tuple[float, float] | None = None  # its SNR, and seconds after the start or the peak, whichever is later

    def _outside(self, limits: tuple[float, float], chance: float) -> bool:
        """A short stretch widens the limits, so that sound noise fails only with probability `chance`."""
        low, high = special.chdtri(self.independent_samples, [1 - chance, chance]) / self.independent_samples
        return not min(low, limits[0]) <= self.variance <= max(high, limits[1])

    def enforce(self, name: str, refuse: bool) -> None:
        """Warn of a doubtful variance, and raise for a bad one if `refuse`."""
        if self.noise_free:
            logger.info(f"{name}: the strain has no noise, so the noise check does not apply.")
            return
        if self.glitch:
            message = f"{name}: a burst of SNR {self.glitch[0]:.0f} comes {self.glitch[1]:.2f} s into the ringdown."
            if refuse:
                raise NoiseCheckError(
                    f"{message} The noise check fails, since it is a glitch that the fit could take for a mode. "
                    "Subtract it, raise minimum-frequency above it, or leave this detector out."
                )
            logger.warning(message)
        if self.independent_samples < FEWEST_SAMPLES:
            logger.warning(
                f"{name}: too little strain follows the ringdown for the noise check. Raise post-trigger-duration."
            )
            return
        message = f"{name}: the whitened variance after the ringdown is {self.variance:.3g}, where 1 is expected."
        causes = "Look for an ASD given as a PSD, a line missing from the PSD, a glitch, or a PSD made at another rate."
        if refuse and self._outside(REFUSE_OUTSIDE, 1e-6):
            raise NoiseCheckError(f"{message} The noise check fails. {causes} noise_check: False runs regardless.")
        if self._outside(WARN_OUTSIDE, 1e-3):
            logger.warning(f"{message} {causes}")
        else:
            logger.info(message)


UNCHECKED = NoiseCheck(np.nan, 0, False)


def _in_band(spectrum: NoiseSpectrum, frequencies: Array) -> Array:
    return np.asarray(np.interp(frequencies, spectrum.frequencies, spectrum.in_band) > 0.5)


def contains_noise(whitened: Array, rate: float, spectrum: NoiseSpectrum) -> bool:
    """Noise keeps up a broadband floor: near 1 if the PSD is right, and never far below the loudest moment."""
    length = max(round(_BLOCK * rate), 64)
    blocks = whitened[: len(whitened) // length * length].reshape(-1, length)
    band = _in_band(spectrum, np.fft.rfftfreq(length, 1 / rate))
    if not len(blocks) or not band.any():
        return True
    power = signal.periodogram(blocks, fs=2, window="blackmanharris", detrend=False)[1][:, band]
    floor = np.median(power, axis=1)
    lasting = np.sum(floor > 1e-2) * length > _LONGEST_BURST * rate
    return bool(lasting or np.quantile(floor, 0.25) > 1e-4 * power.mean(axis=1).max())


def whitened_for_check(name: str, strain: Array, rate: float, spectrum: NoiseSpectrum, whole: int = 0) -> Array:
    """Predicting each sample from later ones keeps the merger out. The `strain` may be part of `whole` samples."""
    lags = spectrum.autocovariance[: min(round(_MEMORY * rate), (whole or len(strain)) // 2 + 1)]
    if len(strain) < len(lags):
        return strain[:0]
    return np.asarray(signal.correlate(strain, covariance(lags, name).forward, mode="valid", method="fft"))


def _glitch(whitened: Array, rate: float) -> tuple[float, float] | None:
    """A ringdown only fades. So power that comes back, ten times as strong as it had fallen to, is a glitch."""
    size = round(_GLITCH_BLOCK * rate)
    energies = np.sum(whitened[: len(whitened) // size * size].reshape(-1, size) ** 2, axis=1)
    if len(energies) < 3:
        return None
    floor = np.quantile(energies, 0.25)
    excess, scatter = energies - floor, 6 * np.sqrt(2 / size) * floor
    glitches = np.where(excess > _GLITCH + scatter + 10 * np.minimum.accumulate(np.maximum(excess, 0)), excess, 0)
    return (float(np.sqrt(glitches.max())), (glitches.argmax() + 0.5) * size / rate) if glitches.any() else None


def check_noise(whitened: Array, quiet_from: int, rate: float, spectrum: NoiseSpectrum, noise_free: bool) -> NoiseCheck:
    """Look for a glitch in whitened strain from the peak on, and measure its variance from the sample `quiet_from`.

    The variance is that of the band, where the PSD is meant to be right. Power outside the band counts
    only where it exceeds what the raised PSD allows.
    """
    whitened = whitened[: quiet_from + round(STRETCH * rate)]
    stretch, glitch = whitened[quiet_from:], _glitch(whitened, rate)
    if len(stretch) < FEWEST_SAMPLES:
        return NoiseCheck(np.nan, 0, noise_free, glitch)
    power = np.abs(np.fft.fft(stretch, norm="ortho")) ** 2
    band = _in_band(spectrum, np.abs(np.fft.fftfreq(len(stretch), 1 / rate)))
    excess = max(0.0, float(np.sum(power[~band] - 1)))
    return NoiseCheck(float((power[band].sum() + excess) / max(band.sum(), 1)), int(band.sum()), noise_free, glitch)


def first_gap(strain: Array) -> int | None:
    """The index of the first run of zeros, which resampling may have turned into tiny numbers."""
    size = np.abs(strain)
    dead = ndimage.maximum_filter1d(size, _DEAD_SAMPLES, mode="nearest") <= 1e-7 * np.sqrt(np.mean(size**2))
    return int(dead.argmax()) if dead.any() else None
