"""The post-merger template: an aligned binary's five loudest modes, from the peak of the 22 mode on.

Each mode is one term: its remnant's fundamental, as in the Kerr model, times an envelope from envelopes.py. Its A is
M / distance. Its phi is m times `phase`, or its own `phase_330` or the like, which is then its whole phase at the peak.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from bilby.core.prior import Prior, Sine, Uniform

from .. import kernels
from ..arrays import Array
from ..errors import RingdownError
from ..modes import Mode, join_modes, parse_modes, per_mode
from ..settings import FACE_ON, Settings
from . import postmerger_priors
from .base import DISTANCE, Model
from .envelopes import LARGEST_SPIN, SCALARS, SINUSOIDS, SMALLEST_RATIO, SPACINGS, load_envelopes, polynomials
from .free import DEVIATIONS, require_deviation_ranges
from .kerr import KerrModel
from .points import Layout, Points
from .priors import check_names, require_priors, require_range, uniform_angle
from .variants import FREE_PHASES, POSTMERGER, POSTMERGER_MODES, deviations_of, is_deviation, ordered

SOLAR_MASS_MEGAPARSECS = 4.7854158415878413e-20  # G M_sun / c^2, LAL's value
_BINARY = ("mass_ratio", "chi_1", "chi_2", "total_mass", "peak_shift")
# M, by which the peak's time is in doubt even if the strain's own is known. The 32 mode, which the template lacks, puts
# the face-on peak about 1 M late, and waveform families differ by as much.
_DOUBT = 2
_SHIFTS = (-20, 2)  # M. The fits begin 3 M before the peak, and the whitening may read a sample before the start


class PostMergerModel(Model):
    """Some of the 220, 210, 330, 440 and 550 modes. Those whose phases are `given` have them free."""

    default_modes = POSTMERGER_MODES
    default_peak = FACE_ON
    own_settings = ("surrogate",)
    sinusoids_per_term = SINUSOIDS
    exchangeable = False  # each mode has its own size and envelope

    def __init__(self, settings: Settings, given: Collection[str] = ()) -> None:
        super().__init__(settings, given)
        if set(self.modes) - set(POSTMERGER_MODES):
            raise RingdownError(
                f"The post-merger template has the modes {join_modes(POSTMERGER_MODES)}, not {join_modes(self.modes)}. "
                "Each holds its own overtones. To compare it with Kerr modes, scan an ini file of FStatisticLikelihood "
                "with --modes 220+221 postmerger."
            )
        if settings.start_seconds < 0:
            raise RingdownError(f"start: {settings.start} is before the peak, where the post-merger template begins.")
        self.term_modes, self.labels = list(self.modes), list(map(str, self.modes))
        free = [f"phase_{mode}" in given for mode in self.modes]
        self.phase_names = tuple(
            f"phase_{mode}" if own else "phase" for mode, own in zip(self.modes, free, strict=True)
        )
        self.turns = np.where(free, 1, [mode.order for mode in self.modes])  # of each mode, for a turn of its phase
        self.common_turn = self.phase_names[:1], self.turns * np.equal(self.phase_names, self.phase_names[0])
        deviations = per_mode(self.modes, *DEVIATIONS)
        self.defaults = dict.fromkeys([*deviations, "peak_shift"], 0.0)
        self.names = [*_BINARY, DISTANCE, "theta_jn", "psi", *dict.fromkeys(self.phase_names), *deviations]
        self.needed_modes = self.modes[:1] + tuple(
            mode for mode in self.modes[1:] if set(per_mode([mode], "phase", *DEVIATIONS)) & set(given)
        )
        self._kerr, self._kerr_inputs = KerrModel(Settings(self.modes)), (None, None, "theta_jn", "psi", *deviations)
        self._envelopes, places = load_envelopes(settings.surrogate), list(map(POSTMERGER_MODES.index, self.modes))
        weights = np.ascontiguousarray(self._envelopes.weights[:, places]).view(float)
        self._fits = np.hstack([self._envelopes.scalars, weights.reshape(len(weights), -1)])
        kinds = np.array([[mode.order == 1 for mode in self.modes], free]).T.copy()
        self._constants = kinds, SPACINGS[places], settings.start_seconds

    def _fundamentals(self, points: Points, fitted: Array) -> tuple[Array, Array]:
        inputs = points.table(self._kerr_inputs)
        inputs[:, 0], inputs[:, 1] = fitted[:, 0] * points["total_mass"], fitted[:, 1]
        return self._kerr.from_table(inputs)

    def terms(self, points: Points) -> tuple[Array, Array]:
        return self._fundamentals(points, polynomials(points.table(_BINARY)) @ self._envelopes.scalars)

    def _evaluate(self, points: Points) -> tuple[Array, tuple[Array, Array, Array]]:
        binaries = points.table(_BINARY)
        fitted = polynomials(binaries) @ self._fits
        return fitted, kernels.mode_sinusoids(binaries, fitted, *self._fundamentals(points, fitted), *self._constants)

    def sinusoids(self, points: Points) -> tuple[Array, Array]:
        return self._evaluate(points)[1][:2]

    def _scale(self, points: Points) -> Array:
        distance = points[DISTANCE]
        return np.asarray(SOLAR_MASS_MEGAPARSECS * points["total_mass"] / np.where(distance > 0, distance, np.nan))

    def amplitudes(self, points: Points) -> Array:
        polar = np.empty((points.count, 2 * len(self.modes)))
        polar[:, ::2], polar[:, 1::2] = self._scale(points)[:, None], points.table(self.phase_names) * self.turns
        return polar

    def _any_view(self) -> Layout:
        """Nor on the phases. Without a distance, the amplitudes are NaN."""
        return self.layout(dict.fromkeys(["theta_jn", "psi", *self.phase_names], 0.0) | {DISTANCE: np.nan})

    def complete_priors(self, stated: dict[str, Prior]) -> dict[str, Prior]:
        if "phase" in stated and "phase" not in self.names:
            stated = {name: prior for name, prior in stated.items() if name != "phase"}  # the free phases absorb it
        postmerger_priors.refuse_foreign(stated)
        check_names(stated, self.modes, [*self.names, *per_mode(self.modes, "phase")])
        require_priors(stated, postmerger_priors.REQUIRED)
        defaults = {"theta_jn": Sine(), "psi": uniform_angle(np.pi), "peak_shift": Uniform(-_DOUBT, _DOUBT)}
        defaults |= {name: uniform_angle(2 * np.pi) for name in self.phase_names}
        priors = stated | {name: prior for name, prior in defaults.items() if name not in stated}
        require_range(priors, ["total_mass", DISTANCE], 0, np.inf, "it cannot be negative")
        require_range(priors, ["mass_ratio"], SMALLEST_RATIO, 1, "it is m2 / m1, and the template is fitted there")
        require_range(priors, ["chi_1", "chi_2"], -LARGEST_SPIN, LARGEST_SPIN, "the template is fitted there")
        require_range(priors, ["theta_jn"], 0, np.pi + 0.01, "it is a polar angle in radians")
        require_range(priors, ["peak_shift"], *_SHIFTS, "it is in M, and the template begins just before its peak")
        require_deviation_ranges(priors, self.modes)
        return priors

    def _generated(self, points: Points) -> dict[str, Array]:
        """The remnant, the binary's other coordinates, and each mode's fundamental and its amplitude at the start."""
        fitted, (omega, _, sizes) = self._evaluate(points)
        mass, ratio = points["total_mass"], points["mass_ratio"]
        found = {"final_mass": mass * fitted[:, SCALARS.index("final_mass")]}
        found["final_spin"] = fitted[:, SCALARS.index("final_spin")]
        found |= {"mass_1": mass / (1 + ratio), "mass_2": mass * ratio / (1 + ratio)}
        found["chi_eff"] = (points["chi_1"] + ratio * points["chi_2"]) / (1 + ratio)
        for label, own, size in zip(self.labels, omega.T[::SINUSOIDS], sizes.T, strict=True):
            found |= {f"frequency_{label}": own.real / (2 * np.pi), f"damping_time_{label}": 1 / own.imag}
            found[f"amplitude_{label}"] = size * self._scale(points)
            if label != "220" == self.labels[0]:
                found[f"amplitude_ratio_{label}"] = size / sizes[:, 0]
        return found

    @classmethod
    def signal_modes(cls, signal: Mapping[str, Any]) -> tuple[Mode, ...]:
        return parse_modes(signal.get("modes", POSTMERGER_MODES))

    @classmethod
    def of_signal(cls, signal: Mapping[str, Any], settings: Settings) -> Self:
        if any(abs(np.sin(signal.get(f"tilt_{body}", 0)) * signal.get(f"a_{body}", 0)) > 1e-6 for body in "12"):
            raise RingdownError("The post-merger template has aligned spins. Give the injection chi_1 and chi_2.")
        # An injection may begin earlier, with IMRPhenomTHM itself.
        return cls(replace(settings, start=repr(max(settings.start_seconds, 0.0))), signal.keys())

    def check_signal(self, signal: Mapping[str, Any]) -> None:
        if not SMALLEST_RATIO <= signal["mass_ratio"] <= 1 or max(abs(signal[f"chi_{n}"]) for n in "12") > LARGEST_SPIN:
            raise RingdownError(
                f"The injection needs a mass_ratio from {SMALLEST_RATIO} to 1, and spins of at most {LARGEST_SPIN}."
            )
        if not _SHIFTS[0] <= signal.get("peak_shift", 0) <= _SHIFTS[1]:
            raise RingdownError(f"The injection needs a peak_shift from {_SHIFTS[0]} to {_SHIFTS[1]}, in M.")

    def waveform_arguments(self, signal: Mapping[str, Any]) -> dict[str, Any]:
        return super().waveform_arguments(signal) | {"modes": join_modes(self.modes)}

    def carried(self, signal: Mapping[str, Any], seconds: float) -> dict[str, Any]:
        """Every parameter is defined at the peak."""
        return {}

    def louder(self, signal: Mapping[str, Any], factor: float) -> dict[str, Any]:
        return {DISTANCE: signal[DISTANCE] / factor}

    @classmethod
    def variant(cls, given: Collection[str], settings: Settings) -> tuple[str, ...]:
        free = set(per_mode(POSTMERGER_MODES, "phase")) & set(given)
        return ordered([POSTMERGER, *filter(is_deviation, given), *[FREE_PHASES] * bool(free)])

    @classmethod
    def with_standing(cls, words: tuple[str, ...], standing: Collection[str], modes: tuple[Mode, ...]) -> set[str]:
        if others := [word for word in words if word not in (POSTMERGER, FREE_PHASES) and not is_deviation(word)]:
            raise RingdownError(f"The post-merger template has no {', '.join(others)}.")
        return {POSTMERGER, *words, *deviations_of(standing, modes), *{FREE_PHASES} & set(standing)}

    @classmethod
    def apply_variant(cls, words: tuple[str, ...], priors: dict[str, Prior], settings: Settings) -> Settings:
        """The ini file may be for another model, whose priors and settings then give way."""
        if settings.model != POSTMERGER:
            postmerger_priors.take_over(priors, settings)
            unused = {key: getattr(Settings, key) for key in (*postmerger_priors.FOREIGN_SETTINGS, "statistic")}
            settings = replace(settings, model=POSTMERGER, **unused)
        postmerger_priors.choose_phases(priors, settings.modes, FREE_PHASES in words)
        # The amplitudes are tied, so no mode can take another's place, and a deviation may reach a factor of two.
        priors.update({name: Uniform(-0.5, 1) for name in filter(is_deviation, words) if name not in priors})
        return settings

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"surrogate_hash": self._envelopes.digest()}
