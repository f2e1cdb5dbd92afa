"""What every model is: a few damped sinusoids, its terms, whose frequencies and polarisations it works out.

(h+, hx) = Re sum_k polarizations[k] A_k exp(i phi_k) exp(i omega_k t),      with t from the start.

In the post-merger template each term is a run of several sinusoids, which share its A and phi.
"""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from bilby.core.prior import Prior

from ..arrays import Array
from ..errors import RingdownError
from ..modes import Mode, modes_named_in
from ..settings import Settings
from .points import Layout, Points
from .priors import spread_over

DISTANCE = "luminosity_distance"
_PRIOR_DRAWS = 1000
_FOR_KERR = "polarization, harmonics and spectrum are for the Kerr model"
_FOR_BINARIES = (
    "surrogate and surrogate_uncertainty are for PrecessingRingdownLikelihood, and the first also for "
    "PostMergerRingdownLikelihood"
)
_NOT_FOR_ALL = dict.fromkeys(["polarization", "harmonics", "spectrum"], _FOR_KERR)
_NOT_FOR_ALL |= dict.fromkeys(["surrogate", "surrogate_uncertainty"], _FOR_BINARIES)


class Model:
    """The base of all models.

    Parameters
    ----------
    settings : of which a model reads the modes, the start, and its `own_settings`.
    given : the names of the priors, or of an injection's parameters. They choose between coordinates of one model.
    """

    default_modes: ClassVar[tuple[Mode, ...]] = ()
    default_peak: ClassVar[str] = Settings.peak
    own_settings: ClassVar[tuple[str, ...]] = ()
    sinusoids_per_term: ClassVar[int] = 1
    exchangeable: ClassVar[bool] = True  # whether one mode may fit what another stands for

    term_modes: list[Mode]  # the mode that each term belongs to
    labels: list[str]  # of each term, as it ends a parameter's name
    names: list[str]  # of the parameters that `terms` reads
    amplitude_names: tuple[str, ...] = ()  # each term's amplitude and phase in turn, if those are parameters
    defaults: dict[str, float]  # of parameters that need no prior
    # If the strain falls as 1 / DISTANCE: phases that one angle advances together, and how often it turns each term.
    common_turn: tuple[tuple[str, ...], Array] | None = None

    def __init__(self, settings: Settings, given: Collection[str] = ()) -> None:
        for key, reason in _NOT_FOR_ALL.items():
            if key not in self.own_settings and getattr(settings, key) != getattr(Settings, key):
                raise RingdownError(f"Remove {key}: {reason}.")
        self.settings, self.modes, self.given = settings, settings.modes, list(given)
        self.needed_modes = self.modes  # without which, as above the Nyquist frequency, an analysis makes no sense

    # The waveform

    def terms(self, points: Points) -> tuple[Array, Array]:
        """omega = 2 pi f + i / tau (points, terms), NaN where there is no waveform; and (points, terms, 2) h+, hx."""
        raise NotImplementedError

    def sinusoids(self, points: Points) -> tuple[Array, Array]:
        """The same for every sinusoid. Those of one term are evenly spaced, and begin at the term's own omega."""
        return self.terms(points)

    def amplitudes(self, points: Points) -> Array:
        """(points, 2 terms): each term's A and phi in turn."""
        return points.table(self.amplitude_names)

    def phasors(self, points: Points) -> Array:
        """(points, terms): A exp(i phi)."""
        polar = self.amplitudes(points)
        return polar[:, ::2] * np.exp(1j * polar[:, 1::2])

    def excited_terms(self, points: Points) -> tuple[Array, Array]:
        """`sinusoids`, with A exp(i phi) in the polarisations."""
        omega, polarizations = self.sinusoids(points)
        return omega, polarizations * self.phasors(points).repeat(self.sinusoids_per_term, 1)[..., None]

    def terms_of(self, mode: Mode) -> slice:
        """The places of a mode's terms."""
        first = self.term_modes.index(mode)
        return slice(first, first + self.term_modes.count(mode))

    def layout(self, fixed: Mapping[str, float], amplitudes: bool = True) -> Layout:
        """What reads this model's parameters from a dict. Those that are `fixed` may be left out of it."""
        return Layout([*self.names, *self.amplitude_names * amplitudes], {**self.defaults, **fixed})

    def _any_view(self) -> Layout:
        """For what does not depend on the direction of view, so that it need not be given."""
        return self.layout({"theta_jn": 0.0, "psi": 0.0}, amplitudes=False)

    def frequencies(self, parameters: Mapping[str, Any]) -> Array:
        """omega, with the parameters' shape and then an axis of terms."""
        return np.asarray(self._any_view().map(lambda points: self.terms(points)[0], parameters))

    # Priors

    def complete_priors(self, stated: dict[str, Prior]) -> dict[str, Prior]:
        """Check the user's priors, and give every parameter of the model one."""
        raise NotImplementedError

    def prior_frequencies(self, priors: Mapping[str, Prior]) -> Array:
        """(draws, terms) omega over the complete `priors`, at the same draws every time."""
        names = [name for name in self.names if name in priors]
        quantiles = np.random.default_rng(0).random((len(names), _PRIOR_DRAWS))
        draws = {name: spread_over(priors[name], row) for name, row in zip(names, quantiles, strict=True)}
        return np.atleast_2d(self.frequencies(draws))

    # Generated columns

    def _generated(self, points: Points) -> dict[str, Array]:
        raise NotImplementedError

    def generated(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """What a posterior gains: each mode's frequency and damping time, and whatever else the parameters give."""
        return dict(self._any_view().map(self._generated, parameters))

    def constrained(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """What a `Constraint` may name."""
        return self.generated(parameters)

    # Injections

    @classmethod
    def signal_modes(cls, signal: Mapping[str, Any]) -> tuple[Mode, ...]:
        """The modes of an injection: those that have amplitudes, if those are parameters, or else phases."""
        sized, turned = modes_named_in(signal), modes_named_in(signal, "phase")
        if not sized and not turned:
            raise RingdownError(
                "The injection has no amplitude_220, phase_220 or the like. Give them for each mode, and use "
                "injection-waveform-generator = bilby_ringdown_fstat.RingdownWaveformGenerator: stock generators "
                "drop them."
            )
        return turned if cls.default_modes else sized or turned

    @classmethod
    def of_signal(cls, signal: Mapping[str, Any], settings: Settings) -> Self:
        """The model of an injection, given the `settings` that its parameters and waveform arguments imply."""
        return cls(settings, signal.keys())

    def check_signal(self, signal: Mapping[str, Any]) -> None:
        """Refuse values of an injection that the model cannot make."""

    def waveform_arguments(self, signal: Mapping[str, Any]) -> dict[str, Any]:
        """What a source model needs, beside the parameters of a `signal`, to make it with this model."""
        given = {key: getattr(self.settings, key) for key in self.own_settings}
        return {"model": self.settings.model} | {key: value for key, value in given.items() if isinstance(value, str)}

    def carried(self, signal: Mapping[str, Any], seconds: float) -> dict[str, Any]:
        """The parameters that change when the same signal is described from a start that is `seconds` later."""
        raise NotImplementedError

    def louder(self, signal: Mapping[str, Any], factor: float) -> dict[str, Any]:
        """The parameters that change when the strain is `factor` times as large."""
        raise NotImplementedError

    def restated(self, other: Model, signal: Mapping[str, Any], fixed: Mapping[str, float]) -> dict[str, Any]:
        """The values that this model's parameters have for a `signal` of the `other` model, where they differ."""
        return {}

    # The stored description

    @classmethod
    def variant(cls, given: Collection[str], settings: Settings) -> tuple[str, ...]:
        """The words, beside its modes, that name the model with these priors. See variants.py."""
        raise NotImplementedError

    @classmethod
    def with_standing(cls, words: tuple[str, ...], standing: Collection[str], modes: tuple[Mode, ...]) -> set[str]:
        """The `words` of a model that a command names, with those from the ini file that apply to it."""
        raise NotImplementedError

    @classmethod
    def apply_variant(cls, words: tuple[str, ...], priors: dict[str, Prior], settings: Settings) -> Settings:
        """Change an ini file's priors in place into those of the variant, and return its settings."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """What a result stores of the model, beside the settings."""
        return {"variant": "+".join(self.variant(self.given, self.settings))}

    @classmethod
    def restored(cls, settings: Settings, given: Collection[str]) -> Model:
        """A model that gives a stored result's waveforms from the columns of its posterior."""
        return cls(settings, given)

    def __reduce__(self) -> tuple[Any, ...]:
        from .registry import build_model

        return build_model, (self.settings, self.given)
