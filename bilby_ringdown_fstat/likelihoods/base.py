"""What the likelihoods share: conditioning, priors, the kernel and the record of the analysis."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import bilby
import numpy as np
from bilby.core.prior import DeltaFunction, Prior
from bilby.core.utils import logger

from .. import __version__
from ..arrays import Array
from ..data.network import Network
from ..data.segment import Segment, condition
from ..errors import RingdownError
from ..models.kerr import KerrModel
from ..models.parameters import Columns, chunks
from ..settings import Settings
from .collapsed import Collapsed
from .options import catches_options, refuse_options
from .prior_ranges import check_nyquist, check_ranges
from .priors import check_constraints, complete_priors, fixed_source, rearrange, stated_priors

FORMAT_VERSION = 1  # of `meta_data`, described in docs/results.md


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
        self.settings = Settings.parse(ringdown)
        modes = self.settings.modes
        names = KerrModel(modes)
        complete = complete_priors(stated_priors(priors), modes, names.names + names.amplitude_names)
        source, self._source = fixed_source(complete, time_reference)
        check_ranges(complete, modes)
        sampled = self._choose_sampled(complete)
        check_constraints(priors, sampled)

        segments = condition(interferometers, source, self.settings)
        check_nyquist(complete, modes, segments[0].rate)
        self.network = Network(segments)
        self.model = KerrModel(modes, np.array([segment.antenna for segment in segments]))
        fixed = {name: float(prior.peak) for name, prior in complete.items() if isinstance(prior, DeltaFunction)}
        self.fixed = self.model.defaults | fixed
        self._columns = Columns(
            self.model.names + [name for name in self.model.amplitude_names if name in sampled], self.fixed
        )
        self.meta_data = self._describe(complete)
        self.priors = rearrange(priors, sampled)
        understood = ", ".join(f"(l={mode.degree}, m={mode.order}, n={mode.overtone})" for mode in modes)
        logger.info(f"Ringdown modes {understood}, from {1e3 * self.settings.start_seconds:.3f} ms after the peak.")

    def _choose_sampled(self, priors: dict[str, Prior]) -> dict[str, Prior]:
        """The priors that are left to the sampler."""
        return priors

    def _statistic(self, products: Array, values: Array) -> Array:
        """The log likelihood ratio, from `Network.products` and the parameters' columns."""
        raise NotImplementedError

    def collapsed(self, priors: Any) -> Collapsed | None:
        """This likelihood with the amplitudes integrated out under a sampler's priors, if that can be done."""
        return None

    def products(self, values: Array) -> Array:
        """`Network.products` for parameters in columns."""
        return self.network.products(*self.model(values))

    def log_likelihood_ratio(self, parameters: Mapping[str, Any] | None = None) -> Any:
        """ln(signal / noise), for a dict of numbers or of equal-length arrays."""
        if parameters is None:  # bilby_pipe's reweighting sets them beforehand
            parameters = self.parameters
        values, shape = self._columns(parameters)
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

    def _describe(self, priors: Mapping[str, Prior]) -> dict[str, Any]:
        """bilby reuses a stored result whose `meta_data` is equal, so this holds all that the answer depends on."""
        segments = self.network.segments
        digest = hashlib.sha256()
        for segment in segments:
            digest.update(segment.strain.tobytes() + segment.covariance.autocovariance.tobytes())
        return {
            "format_version": FORMAT_VERSION,
            "package_version": __version__,
            "likelihood": type(self).__name__,
            "settings": self.settings.as_dict(),
            "priors": {name: repr(prior) for name, prior in priors.items()},
            "data_hash": digest.hexdigest(),
            "sampling_frequency": segments[0].rate,
            "detectors": {segment.name: _describe_segment(segment) for segment in segments},
        }


def _describe_segment(segment: Segment) -> dict[str, Any]:
    return {
        "first_sample_time": segment.start_time + segment.offset,
        "first_sample_offset": segment.offset,
        "antenna": np.array(segment.antenna),
        "strain": segment.strain,
        "autocovariance": segment.covariance.autocovariance,
        "whitened_variance": segment.noise.variance,
        "noise_check_samples": segment.noise.independent_samples,
        "noise_free": segment.noise.noise_free,
    }
