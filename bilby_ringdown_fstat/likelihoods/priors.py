"""From the priors that a user states to the priors that a sampler needs.

A likelihood rearranges the user's dict in place, since bilby and bilby_pipe sample that same object: it
fills in defaults, and takes out what is integrated. The dict remembers both, so the next likelihood
starts from what the user wrote.
"""

import copy
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bilby.core.prior import ConditionalPriorDict, Constraint, DeltaFunction, JointPrior, Prior, PriorDict, Uniform
from bilby.gw.detector import get_empty_interferometer

from ..data.segment import Source
from ..errors import RingdownError, suggestion
from ..labels import latex_label, unit
from ..modes import Mode, join_modes, mode_of

_TIME = re.compile(r"(geocent|[A-Z][A-Z0-9]+)_time")


@dataclass(frozen=True)
class Rearrangement:
    """What the last likelihood did to a PriorDict."""

    removed: dict[str, Prior] = field(default_factory=dict)
    added: dict[str, Prior] = field(default_factory=dict)


def stated_priors(priors: Mapping[str, Any]) -> dict[str, Prior]:
    """The priors as the user wrote them, with any later edits."""
    if not isinstance(priors, Mapping):
        raise RingdownError(f"priors must be a RingdownPriorDict, not {priors!r}.")
    last = getattr(priors, "rearrangement", Rearrangement())
    own = {name: prior for name, prior in priors.items() if last.added.get(name) is not prior}
    stated = dict(PriorDict({**last.removed, **own}))
    for name, prior in stated.items():
        if not isinstance(prior, Prior):
            raise RingdownError(f"The prior for {name}, {prior!r}, is neither a number nor a bilby prior.")
        if getattr(prior, "required_variables", None) and not isinstance(priors, ConditionalPriorDict):
            raise RingdownError(f"The prior for {name} is conditional, which needs bilby's ConditionalPriorDict.")
    return stated


def _refill(priors: PriorDict, sampled: Mapping[str, Prior]) -> None:
    priors.clear()
    for name, prior in sampled.items():  # one by one, so that a ConditionalPriorDict orders them again
        priors[name] = prior


def rearrange(priors: Mapping[str, Any], sampled: Mapping[str, Prior]) -> PriorDict:
    """Make `priors` hold just `sampled`, and return a copy. A plain dict, with no memory, is left alone."""
    stated = stated_priors(priors)
    target = priors if isinstance(priors, PriorDict) else PriorDict()
    _refill(target, sampled)
    target.rearrangement = Rearrangement(
        removed={name: prior for name, prior in stated.items() if name not in sampled},
        added={name: prior for name, prior in sampled.items() if name not in stated},
    )
    return _with_only(target, sampled)


def labelled(name: str, prior: Prior) -> Prior:
    """A copy of the prior with the parameter's name, and its label and unit unless the user gave them."""
    prior = copy.copy(prior)
    label = latex_label(name, with_unit=False)
    if label.startswith("$") and prior.latex_label in (None, prior.name):
        prior.latex_label, prior.unit = label, prior.unit or unit(name)
    prior.name = name
    return prior


def uniform_angle(period: float) -> Prior:
    """The default for phases and other periodic angles."""
    return Uniform(0, period, boundary="periodic")


def spread_over(prior: Prior, quantiles: Any) -> Any:
    """Values that stand for the prior in a check. A joint prior cannot be drawn alone, so its range stands in."""
    if isinstance(prior, JointPrior):
        return prior.minimum + quantiles * (min(prior.maximum, 1e6) - prior.minimum)
    return prior.rescale(quantiles)


def check_names(stated: Mapping[str, Prior], modes: tuple[Mode, ...], names: list[str]) -> None:
    """Refuse a prior that is for none of the model's `names`, nor for the peak time or the sky position."""
    valid = [*names, "ra", "dec", "geocent_time"]
    for name, prior in stated.items():
        if name in valid or _TIME.fullmatch(name) or isinstance(prior, Constraint):
            continue
        if name.startswith("recalib_"):
            raise RingdownError(f"Calibration is not modelled: remove calibration-model, which adds {name}.")
        if (label := mode_of(name)) and label not in map(str, modes):
            raise RingdownError(
                f"There is a prior for {name}, but {label} is not in modes ({join_modes(modes)}). "
                "Add the mode or remove the prior."
            )
        raise RingdownError(f"Unknown prior '{name}'. {suggestion(name, valid)}")


def require_priors(stated: Mapping[str, Prior], examples: Mapping[str, str]) -> None:
    """Refuse to guess the priors that an evidence depends on."""
    for name, example in examples.items():
        if isinstance(stated.get(name), Constraint | None):
            raise RingdownError(f"{name} has no prior. State one, such as {name}: {example}.")


def require_range(priors: Mapping[str, Prior], names: Iterable[str], low: float, high: float, reason: str) -> None:
    """Refuse a prior for any of the `names` that reaches outside `low` to `high`."""
    for name in names:
        if name in priors and not low <= priors[name].minimum <= priors[name].maximum <= high:
            raise RingdownError(
                f"The prior for {name} runs from {priors[name].minimum:g} to {priors[name].maximum:g}. "
                f"Keep it within {low:g} to {high:g}: {reason}."
            )


def _with_only(priors: PriorDict, sampled: Mapping[str, Prior]) -> PriorDict:
    """A copy that holds just `sampled`. If its conversion function is its class's own, it sees those."""
    copied = copy.copy(priors)
    if priors.conversion_function == priors.default_conversion_function:
        copied.conversion_function = copied.default_conversion_function
    _refill(copied, sampled)
    return copied


def check_constraints(priors: Mapping[str, Any], sampled: Mapping[str, Prior]) -> None:
    """bilby ignores a constraint on a name that the priors' conversion function does not produce."""
    constrained = [name for name, prior in sampled.items() if isinstance(prior, Constraint)]
    if not constrained:
        return
    if type(priors) in (dict, PriorDict) and any("_gap_ds" in name for name in constrained):
        raise RingdownError("Keeping damped sinusoids in order needs the priors in a RingdownPriorDict.")
    sample = {name: spread_over(prior, 0.5) for name, prior in sampled.items() if name not in constrained}
    try:
        known = _with_only(priors, sampled).conversion_function(sample) if isinstance(priors, PriorDict) else sample
    except KeyError as missing:
        raise RingdownError(f"A constraint needs {missing}, which this likelihood does not sample.") from None
    for name in constrained:
        if name not in known:
            raise RingdownError(
                f"The constraint on {name} would be ignored, as the priors' conversion_function does not give it."
            )


def fixed_source(priors: Mapping[str, Prior], time_reference: str | None) -> tuple[Source, dict[str, float]]:
    """The peak time and sky position, and the same under the names that the priors use."""
    times = [name for name in priors if _TIME.fullmatch(name)]
    time = times[0] if times else "geocent_time"
    if time_reference is not None:
        time = "geocent_time" if time_reference.startswith("geocent") else f"{time_reference}_time"
    for other in set(times) - {time}:
        raise RingdownError(
            f"There is a prior for {other}, but the time reference asks for {time}. Give one peak time, "
            f"and set time-reference = {other.removesuffix('_time')} to use {other}."
        )
    meanings = {
        time: "the GPS time of the peak of h+^2 + hx^2, which is not a full-signal model's coalescence time",
        "ra": "the right ascension in radians",
        "dec": "the declination in radians",
    }
    for name, meaning in meanings.items():
        if not isinstance(priors.get(name), DeltaFunction) or not np.isfinite(priors[name].peak):
            raise RingdownError(
                f"{name} is {'sampled' if name in priors else 'missing'}, but it decides which samples are "
                f"analysed, so it must be fixed. In the priors write `{name}: <number>`, with {meaning}."
            )
    fixed = {name: float(priors[name].peak) for name in meanings}
    peak, ra, dec = fixed.values()
    if abs(dec) > np.pi / 2 or abs(ra) > 2 * np.pi:
        raise RingdownError(f"ra = {ra:g} and dec = {dec:g} must be in radians.")
    if time != "geocent_time":
        peak -= get_empty_interferometer(time.removesuffix("_time")).time_delay_from_geocenter(ra, dec, peak)
    return Source(peak, ra, dec), fixed
