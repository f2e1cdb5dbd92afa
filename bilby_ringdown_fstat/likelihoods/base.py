"""What the likelihoods share."""

import copy
import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

import bilby
import numpy as np
from bilby.core.prior import Prior
from bilby.core.utils import logger, random

from .. import __version__, kernels
from ..arrays import Array
from ..data.conditioned import ConditionedData
from ..data.sources import SOURCE
from ..errors import RingdownError
from ..models.amplitudes import AmplitudeCoordinates
from ..models.points import Layout, Points
from ..models.priors import fixed_values, labelled, spread_over
from ..models.registry import build_model, model_class
from ..modes import Mode
from ..settings import Settings
from ..solvers.base import Solver
from ..solvers.choice import solver_class
from ..solvers.many import ManySolvers
from .collapsed import Collapsed
from .coverage import check_frequencies, ringing_time
from .identity import describe_model
from .options import catches_options, refuse_options
from .placement import NEEDS_OUR_SAMPLER, Placement, place
from .priors import check_constraints, rearrange, stated_priors

FORMAT_VERSION = 2  # of `meta_data`, described in docs/results.md


class RingdownLikelihood(bilby.Likelihood):
    """The Gaussian likelihood of the strain from the start time on.

    Parameters
    ----------
    interferometers
        bilby's interferometers, with strain and a PSD. They are not changed.
    priors
        A `RingdownPriorDict`. It is rearranged in place, ready for the sampler.
    ringdown
        The settings of docs/settings.md.
    time_reference
        `geocent` or a detector. By default, whichever the priors give a peak time for.
    data
        The `data` of another likelihood with the same conditioning, to spare making them again.
    calibration_lookup_table
        For each detector, a file of calibration curves as bilby writes one.
    placement
        The `placement` of another likelihood of the same sources, to spare reading them again.

    Raises
    ------
    RingdownError
        For settings, priors, strain or PSDs that cannot be analysed.
    """

    default_model: ClassVar[str] = "kerr"

    @catches_options
    def __init__(
        self,
        interferometers: Sequence[Any],
        priors: Any = None,
        ringdown: Mapping[str, Any] | Settings | None = None,
        time_reference: str | None = None,
        data: ConditionedData | None = None,
        calibration_lookup_table: Mapping[str, Any] | None = None,
        placement: Placement | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        refuse_options(options)
        self.interferometers, stated = interferometers, stated_priors(priors)
        self.settings = settings = self.read_settings(ringdown).of_one_analysis()
        placement = placement or place(stated, settings, interferometers, time_reference, calibration_lookup_table)
        self.placement, self.source, self.time_name = placement, placement.source, placement.time_name
        self._place = [] if placement.sources else list(placement.fixed.items())
        stated = placement.into(stated)
        self.model = model = build_model(settings, stated.keys())
        self.all_priors = {name: labelled(name, prior) for name, prior in model.complete_priors(stated).items()}
        self.fixed = model.defaults | fixed_values(self.all_priors)
        self.coordinates = AmplitudeCoordinates(model, self.all_priors)
        sampled, layout = self._plan()
        check_constraints(priors, sampled, model)

        self.data = data.under(settings) if data else ConditionedData(interferometers, settings, self.source)
        self._frequencies = frequencies = model.prior_frequencies(self.all_priors)
        self.solver = self._solver(frequencies)
        for segment in self.solver.segments:
            segment.noise.enforce(segment.name, refuse=settings.noise_check)
        check_frequencies(model, frequencies, self.data)
        self._layout, self._statistic = layout.also(self.solver.names), self._choose_statistic()

        self.meta_data = self._describe(frequencies)
        self.priors = rearrange(priors, sampled, model)
        understood = ", ".join(map(_in_words, model.modes)) or f"of {settings.waveform}"
        logger.info(f"Ringdown modes {understood}, from {1e3 * settings.start_seconds:.3f} ms after the peak.")

    @classmethod
    def read_settings(cls, ringdown: object) -> Settings:
        """The `ringdown` dict, with this likelihood's default model and that model's default modes and peak."""
        kind = model_class(cls.default_model)
        return Settings.parse(ringdown, model=cls.default_model, modes=kind.default_modes, peak=kind.default_peak)

    def with_data(self, data: ConditionedData, cut: Solver | None = None) -> Self:
        """A quick copy for other strain under the same noise model. Its `meta_data` is still this one's.

        `cut` is another analysis's solver, on the samples that this one would cut from that strain for one source.
        """
        other = copy.copy(self)
        other.data, frequencies = data, self._frequencies
        other.solver = self.solver.on_samples_of(cut, frequencies) if cut else other._solver(frequencies)
        other._statistic = other._choose_statistic()
        return other

    def _plan(self) -> tuple[dict[str, Prior], Layout]:
        """The priors that are left to the sampler, and the parameters that the statistic reads."""
        if self.settings.statistic != "marginal":
            raise RingdownError(f"statistic: {self.settings.statistic} is for FStatisticLikelihood. Remove it here.")
        return self.all_priors, self.model.layout(self.fixed)

    def _solver(self, frequencies: Array) -> Solver:
        """For the prior's `frequencies`."""
        kind, placed = solver_class(self.model, self.settings.solver), self.placement
        span = self.settings.start_seconds, ringing_time(frequencies)
        if placed.sources is None:
            return kind(self.model, self.data.cut(self.source, *span), frequencies)
        cuts = self.data.cut_all(placed.sources, placed.typical, *span)
        return ManySolvers(kind, self.model, cuts, frequencies, "psi" in placed.fixed)

    def _choose_statistic(self) -> Callable[[Points], Array]:
        """What gives the log likelihood ratio."""
        return self.solver.log_likelihood_ratios

    def with_amplitudes(self, parameters: Mapping[str, Any]) -> Mapping[str, Any]:
        """The parameters, with any amplitudes that they give as ratios or quantiles."""
        return {**parameters, **self.coordinates.amplitudes({**self.fixed, **parameters})}

    def log_likelihood_ratio(self, parameters: Mapping[str, Any] | None = None) -> Any:
        """ln(L of this signal / L of noise alone), for a dict of numbers or of equal-length arrays."""
        if parameters is None:  # bilby_pipe's reweighting sets them beforehand
            parameters = self.parameters
        for name, value in self._place:
            given = parameters.get(name, value)
            if given != value if isinstance(given, float) else np.count_nonzero(given != value):
                raise RingdownError(f"{name} was fixed at {value!r} when the likelihood was built, and cannot vary.")
        if not self._place and SOURCE not in parameters:
            raise RingdownError(NEEDS_OUR_SAMPLER)
        if not self.coordinates.direct:
            parameters = self.with_amplitudes(parameters)
        return self._layout.map(self._statistic, parameters)

    def log_likelihood(self, parameters: Mapping[str, Any] | None = None) -> Any:
        """ln L, without the covariance's determinant, as is bilby's convention."""
        return self.log_likelihood_ratio(parameters) + self.solver.noise_log_likelihood

    def noise_log_likelihood(self) -> float:
        """ln L of noise alone: minus half the sum of the squared whitened samples."""
        return float(self.solver.noise_log_likelihood)

    def _constraints_spare(self, priors: Any, integrated: Collection[str]) -> bool:
        """Whether every constraint can be worked out without the `integrated` parameters."""
        if not priors.constraint_keys:
            return True
        known = [name for name in self.model.names if name in self.all_priors and name not in integrated]
        found = self.model.constrained({name: spread_over(self.all_priors[name], 0.5) for name in known})
        own = priors.conversion_function == priors.default_conversion_function
        return own and not any(np.isnan(found.get(name, np.nan)) for name in priors.constraint_keys)

    def collapsed(self, priors: Any) -> Collapsed | None:
        """This likelihood with the amplitudes integrated out under a sampler's priors, if that can be done."""
        return None

    def guide(self, priors: Any) -> Collapsed | None:
        """A quick stand-in for it, under other amplitude priors, that shows a sampler where the peaks are."""
        return None

    def derived(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        """The parameters that are not sampled: amplitudes that are given indirectly, and the model's own."""
        amplitudes = self.coordinates.amplitudes({**self.fixed, **parameters})
        return amplitudes | self.model.generated({**self.fixed, **parameters, **amplitudes})

    def snrs(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The SNR columns, for parameters that include any amplitudes."""
        return dict(self.model.layout(self.fixed).also(self.solver.names).map(self.solver.snrs, parameters))

    def placed(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """In an average, what the table says of the parameters' `source`."""
        if not isinstance(self.solver, ManySolvers):
            return {}
        rows = self.solver.rows(parameters[SOURCE])
        return self.placement.columns(rows) | {SOURCE: rows[()]}

    def draw_source(self, size: int | None = None) -> dict[str, Any]:
        """What a point of the priors needs beside them: if the analysis is averaged, a row of the table."""
        return {SOURCE: random.rng.integers(len(self.placement.sources), size=size)} if self.placement.sources else {}

    def draw_from_prior(self) -> dict[str, Any]:
        """One point, with the parameters that are integrated out too."""
        integrated = {name: prior for name, prior in self.all_priors.items() if name not in self.priors}
        point = dict(self.priors.sample()) | {name: prior.sample() for name, prior in integrated.items()}
        return point | self.coordinates.amplitudes(point) | self.draw_source()

    def warm_up(self) -> dict[str, Any]:
        """Compile the kernels that an analysis needs, by trying a point of the priors. Returns that point."""
        point = dict(self.priors.sample_subset(self.priors.keys())) | self.draw_source()
        self.log_likelihood_ratio(point)
        if collapsed := self.collapsed(self.priors):
            collapsed.draw(point, np.random.default_rng(0))
            collapsed.log_likelihood_ratio(point)
        kernels.log_profiles(np.eye(3, 2)[None])  # for the significances
        return point

    def identity(self) -> dict[str, Any]:
        """`meta_data` without the data's last digits, which differ between processors, or the sources' file name."""
        found = {**self.meta_data, "data_hash": None, "detectors": self.data.identity}
        if self.placement.sources:
            found |= {"sources": self.placement.sources.identity}
            found |= {"settings": self.meta_data["settings"] | {"sources": None}}
        return found

    def _describe(self, prior_frequencies: Array) -> dict[str, Any]:
        """bilby reuses a stored result whose `meta_data` is equal, so this holds all that the answer depends on."""
        detectors = {segment.name: segment.describe() for segment in self.solver.segments}
        arrays = [value for detector in detectors.values() for value in detector.values() if np.ndim(value)]
        averaged = {}
        if isinstance(self.solver, ManySolvers):
            averaged["sources"] = self.solver.cuts.describe() | {"placed": " ".join(self.placement.fixed)}
        return {
            "format_version": FORMAT_VERSION,
            "package_version": __version__,
            "likelihood": type(self).__name__,
            "settings": self.settings.as_dict(),
            "data_hash": hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest(),
            "sampling_frequency": self.data.rate,
            "detectors": detectors,
            **averaged,
        } | describe_model(self.model, self.all_priors, prior_frequencies)


def _in_words(mode: Mode) -> str:
    if mode.sinusoid or mode.parents:
        return str(mode)
    return f"(l={mode.degree}, m={mode.order}, n={mode.overtone}{', retrograde' * mode.retrograde})"
