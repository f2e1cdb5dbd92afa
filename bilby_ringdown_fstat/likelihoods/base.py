"""What the likelihoods share: conditioning, priors, the kernel and the record of the analysis."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import bilby
import numpy as np
from bilby.core.prior import DeltaFunction, Prior
from bilby.core.utils import logger

from .. import __version__, kernels
from ..arrays import Array
from ..data.network import Network
from ..data.segment import Segment, condition
from ..errors import RingdownError
from ..models.base import Model
from ..models.parameters import Columns, chunks
from ..modes import Mode
from ..settings import Settings
from .collapsed import Collapsed
from .options import catches_options, refuse_options
from .priors import check_constraints, fixed_source, labelled, rearrange, stated_priors

FORMAT_VERSION = 1  # of `meta_data`, described in docs/results.md
_NYQUIST_SHARE = 0.2  # of the prior, past which a mode above the Nyquist frequency is refused


class RingdownLikelihood(bilby.Likelihood):
    """The Gaussian likelihood of the strain from the start time on.

    Parameters
    ----------
    interferometers : bilby interferometers with strain and a PSD. They are not changed.
    priors : a `RingdownPriorDict`. It is rearranged in place, ready for the sampler.
    ringdown : the settings of docs/settings.md.
    time_reference : `geocent` or a detector. By default, whichever the priors give a peak time for.

    Raises
    ------
    RingdownError
        For settings, priors, strain or PSDs that cannot be analysed.
    """

    default_modes: tuple[Mode, ...] = ()

    @catches_options
    def __init__(
        self,
        interferometers: Sequence[Any],
        priors: Any = None,
        ringdown: Mapping[str, Any] | None = None,
        time_reference: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        refuse_options(options, interferometers)
        self.interferometers = interferometers
        self.settings = Settings.parse(ringdown, self.default_modes)
        modes = self.settings.modes
        complete = {name: labelled(name, prior) for name, prior in self._complete(stated_priors(priors)).items()}
        self.source, self._source = fixed_source(complete, time_reference)
        self.time_name, self._complete_priors = next(iter(self._source)), complete
        sampled = self._choose_sampled(complete)
        check_constraints(priors, sampled)

        segments = condition(interferometers, self.source, self.settings)
        self.network = Network(segments)
        self.model = self._make_model(complete, np.array([segment.antenna for segment in segments]))
        self._check_nyquist(complete, segments[0].rate)
        fixed = {name: float(prior.peak) for name, prior in complete.items() if isinstance(prior, DeltaFunction)}
        self.fixed = self.model.defaults | fixed
        self._columns = Columns(self.model.names + self._last_columns(), self.fixed)
        self.meta_data = self._describe(complete)
        self.priors = rearrange(priors, sampled)
        understood = ", ".join(map(_in_words, modes))
        logger.info(f"Ringdown modes {understood}, from {1e3 * self.settings.start_seconds:.3f} ms after the peak.")

    def _complete(self, stated: dict[str, Prior]) -> dict[str, Prior]:
        """Check the user's priors, and add the model's defaults."""
        raise NotImplementedError

    def _make_model(self, priors: Mapping[str, Prior], antenna: Array) -> Model:
        raise NotImplementedError

    def _prior_frequencies(self, priors: Mapping[str, Prior]) -> list[Any]:
        """For each mode, frequencies in Hz at equally likely points of the prior."""
        raise NotImplementedError

    def derived(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        """The model's generated parameters."""
        raise NotImplementedError

    def _choose_sampled(self, priors: dict[str, Prior]) -> dict[str, Prior]:
        """The priors that are left to the sampler."""
        if self.settings.statistic != "marginal":
            raise RingdownError(f"statistic: {self.settings.statistic} is for FStatisticLikelihood. Remove it here.")
        return priors

    def _last_columns(self) -> list[str]:
        """What `_statistic` reads beside the model's own parameters."""
        return self.model.amplitude_names

    def _statistic(self, products: Array, values: Array) -> Array:
        """The log likelihood ratio, from `Network.products` and the parameters' columns."""
        return kernels.log_likelihood_ratios(products, values)

    def _check_nyquist(self, priors: Mapping[str, Prior], rate: float) -> None:
        for mode, frequencies in zip(self.settings.modes, self._prior_frequencies(priors), strict=True):
            share = np.mean(frequencies > rate / 2)
            message = (
                f"Mode {mode} is above the Nyquist frequency, {rate / 2:g} Hz, over {100 * share:.2g}% of the prior"
            )
            if share > _NYQUIST_SHARE:
                raise RingdownError(f"{message}. Raise sampling-frequency, or the lowest mass.")
            if share > 0:
                logger.warning(f"{message}. There it is taken to be absent from the strain.")

    def collapsed(self, priors: Any) -> Collapsed | None:
        """This likelihood with the amplitudes integrated out under a sampler's priors, if that can be done."""
        return None

    def guide(self, priors: Any) -> Collapsed | None:
        """A quick stand-in for it, under other amplitude priors, that shows a sampler where the peaks are."""
        return None

    def draw_from_prior(self) -> dict[str, Any]:
        """One point, with the parameters that are integrated out too."""
        integrated = {name: prior for name, prior in self._complete_priors.items() if name not in self.priors}
        return dict(self.priors.sample()) | {name: prior.sample() for name, prior in integrated.items()}

    def values(self, parameters: Mapping[str, Any]) -> tuple[Array, tuple[int, ...]]:
        """The parameters as (points, columns), and their shape."""
        return self._columns(parameters)

    def products(self, values: Array) -> Array:
        """`Network.products` for parameters in columns."""
        return self.network.products(*self.model(values))

    def log_likelihood_ratio(self, parameters: Mapping[str, Any] | None = None) -> Any:
        """ln(signal / noise), for a dict of numbers or of equal-length arrays."""
        if parameters is None:  # bilby_pipe's reweighting sets them beforehand
            parameters = self.parameters
        values, shape = self.values(parameters)
        for name, value in self._source.items():
            if name in parameters and (np.any(parameters[name] != value) if shape else parameters[name] != value):
                raise RingdownError(f"{name} was fixed at {value!r} when the likelihood was built, and cannot vary.")
        if not shape:
            return self._statistic(self.products(values), values).item()
        return np.concatenate([self._statistic(self.products(chunk), chunk) for chunk in chunks(values)]).reshape(shape)

    def log_likelihood(self, parameters: Mapping[str, Any] | None = None) -> Any:
        """ln L, without the covariance's determinant, as is bilby's convention."""
        return self.log_likelihood_ratio(parameters) + self.network.noise_log_likelihood

    def noise_log_likelihood(self) -> float:
        """-d C^-1 d / 2."""
        return self.network.noise_log_likelihood

    def identity(self) -> dict[str, Any]:
        """`meta_data` without the data's last digits, which differ between the processors of a cluster."""
        detectors = {segment.name: _rounded_segment(segment) for segment in self.network.segments}
        return {**self.meta_data, "data_hash": None, "detectors": detectors}

    def _describe(self, priors: Mapping[str, Prior]) -> dict[str, Any]:
        """bilby reuses a stored result whose `meta_data` is equal, so this holds all that the answer depends on."""
        segments = self.network.segments
        digest = hashlib.sha256()
        for segment in segments:
            digest.update(segment.strain.tobytes() + segment.covariance.autocovariance.tobytes())
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):  # a tabulated prior, in full
            written = {name: repr(prior) for name, prior in priors.items()}
        return {
            "format_version": FORMAT_VERSION,
            "package_version": __version__,
            "likelihood": type(self).__name__,
            "settings": self.settings.as_dict(),
            "priors": written,
            "data_hash": digest.hexdigest(),
            "sampling_frequency": segments[0].rate,
            "detectors": {segment.name: _describe_segment(segment) for segment in segments},
        }


def _in_words(mode: Mode) -> str:
    if mode.sinusoid or mode.parents:
        return str(mode)
    return f"(l={mode.degree}, m={mode.order}, n={mode.overtone}{', retrograde' * mode.retrograde})"


def _rounded(values: Array, bits: int) -> list[int]:
    """The largest value's power of two, and then whole multiples of 2^-bits of that."""
    power = int(np.frexp(np.abs(values).max())[1])
    return [power, *np.rint(np.ldexp(values, bits - power)).astype(int).tolist()]


def _rounded_segment(segment: Segment) -> list[list[int]]:
    # The autocovariance keeps more, because a line can stand far above the noise floor.
    geometry = np.array([*segment.antenna, segment.offset * segment.rate, 1])
    return [_rounded(segment.strain, 20), _rounded(segment.covariance.autocovariance, 30), _rounded(geometry, 20)]


def _describe_segment(segment: Segment) -> dict[str, Any]:
    return {
        "first_sample_time": segment.start_time + segment.offset,
        "first_sample_offset": segment.offset,
        "antenna": np.array(segment.antenna),
        "band": np.array(segment.band),
        "strain": segment.strain,
        "autocovariance": segment.covariance.autocovariance,
        "whitened_variance": segment.noise.variance,
        "noise_check_samples": segment.noise.independent_samples,
        "noise_free": segment.noise.noise_free,
    }
