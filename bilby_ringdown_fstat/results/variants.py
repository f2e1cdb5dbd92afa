"""Model names. Beside its modes, a model may have terms: no-hair deviations, or options of the precessing template."""

import re
from collections.abc import Iterable
from typing import Any

from bilby.core.prior import Uniform

from ..errors import RingdownError
from ..models.precessing import LATENTS, MODES
from ..models.surrogate import ALIGNED_SPINS, PRECESSING_SPINS
from ..modes import Mode, join_modes, mode_of, parse_modes

SPINS = ("precessing", "aligned")
MEANS = "means"  # surrogate_uncertainty: False


def is_deviation(name: str) -> bool:
    """Whether this is a no-hair deviation, such as `delta_frequency_200`."""
    return name.startswith("delta_") and mode_of(name) is not None


def ordered(terms: Iterable[str]) -> tuple[str, ...]:
    """Each term once, in the order of a name."""
    return tuple(sorted(set(terms), key=lambda term: (term == MEANS, term)))


def terms_of(priors: Iterable[str], surrogate_uncertainty: object) -> tuple[str, ...]:
    """The terms of the model that has priors with these names."""
    names = set(priors)
    if "total_mass" not in names:
        return ordered(filter(is_deviation, names))
    return ("aligned" if "chi_1" in names else "precessing", *[MEANS] * (str(surrogate_uncertainty).lower() == "false"))


def model_name(modes: str, variant: str) -> str:
    """As it is typed: `220+200+delta_frequency_200`, or `aligned+means` for the whole precessing template."""
    whole = modes == join_modes(MODES) and variant.startswith(SPINS)
    return variant if whole else "+".join(filter(None, [modes, variant]))


def parse_model(text: str, default_modes: Any) -> tuple[tuple[Mode, ...], tuple[str, ...]]:
    """The modes and terms in a model's name."""
    words = [word.strip().replace("-", "_") for word in text.split("+")]
    terms = ordered(word for word in words if is_deviation(word) or word in (*SPINS, MEANS))
    labels = [word for word in words if word not in terms]
    if any(re.match("(?!ds[0-9])[a-zA-Z]", label) for label in labels):
        raise RingdownError(
            f"Cannot read the model '{text}'. Join with + its modes, and any of delta_frequency_<mode>, "
            f"delta_damping_time_<mode>, {', '.join(SPINS)} and {MEANS}."
        )
    modes = parse_modes(labels or default_modes)
    for term in filter(is_deviation, terms):
        if mode_of(term) not in {str(mode) for mode in modes if not mode.sinusoid}:
            raise RingdownError(f"{text}: {term} needs the mode {mode_of(term)}.")
    return modes, terms


def with_standing(terms: tuple[str, ...], standing: Iterable[str], modes: tuple[Mode, ...]) -> tuple[str, ...]:
    """A model's `terms`, with those from the ini file that apply to it."""
    chosen = set(terms) & set(SPINS)
    inherited = {
        term
        for term in standing
        if (mode_of(term) in set(map(str, modes)) if is_deviation(term) else not (chosen and term in SPINS))
    }
    binary = set(standing) & set(SPINS)
    if (
        (not binary and set(terms) & {*SPINS, MEANS})
        or len(chosen) > 1
        or ("precessing" in chosen and binary != chosen)
    ):
        raise RingdownError(
            f"The model {'+'.join(terms)} needs PrecessingRingdownLikelihood, one choice of spins, and for "
            "`precessing` an ini file with priors for a_1 and a_2."
        )
    return ordered({*terms, *inherited})


def apply_terms(terms: tuple[str, ...], priors: Any, ringdown: dict[str, Any]) -> None:
    """Change an ini file's priors and settings into those of the model."""
    for name in filter(is_deviation, terms):
        priors.setdefault(name, Uniform(-1, 1))
    if MEANS in terms:
        ringdown["surrogate_uncertainty"] = False
        _remove(priors, LATENTS)
    if "aligned" in terms and "a_1" in priors:
        # The model that is nested in the precessing one: the same sizes, pointing either way along the axis.
        for aligned, name in zip(ALIGNED_SPINS, PRECESSING_SPINS, strict=False):
            if type(priors.get(name)) is not Uniform or priors[name].minimum != 0:
                raise RingdownError(
                    f"`aligned` needs {name} to be uniform from 0. Or give chi_1 and chi_2 in the ini file."
                )
            priors[aligned] = Uniform(-priors[name].maximum, priors[name].maximum)
        _remove(priors, PRECESSING_SPINS)


def _remove(priors: dict[str, Any], names: Iterable[str]) -> None:
    for name in set(names) & set(priors):
        del priors[name]
