"""The priors of a model with free amplitudes: defaults, priors that several modes share, and their checks."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from bilby.core.prior import Constraint, DeltaFunction, Prior, Sine, Uniform
from bilby.core.utils import logger

from ..errors import RingdownError
from ..labels import latex_label
from ..models.kerr import KerrModel
from ..models.spectrum import max_spin
from ..modes import Mode, per_mode
from .priors import check_names, labelled, require_priors, require_range, uniform_angle

_SHARED = ["amplitude", "amplitude_scale", "frequency", "damping_time"]
_OPTIONAL = ["final_mass", "final_spin", "theta_jn", "psi"]  # which one ini file may hold for another model
_SINUSOID_EXAMPLES = {"frequency": "Uniform(20, 300)", "damping_time": "Uniform(0.001, 0.05)"}


def _stated(stated: Mapping[str, Prior], name: str) -> bool:
    return not isinstance(stated.get(name), Constraint | None)


def _inherit(stated: Mapping[str, Prior], name: str, sources: list[str], example: str) -> Prior:
    """The parameter's own prior, or a copy of the first of the `sources` that there is."""
    for source in (source for source in (name, *sources) if _stated(stated, source)):
        prior = labelled(name, stated[source])
        prior.latex_label = prior.latex_label if source == name else latex_label(name, with_unit=False)
        return prior
    raise RingdownError(
        f"{name} has no prior, and the evidence depends on it. State one for every mode, "
        f"such as {sources[-1]}: {example}."
    )


def _amplitudes(stated: Mapping[str, Prior], model: KerrModel) -> dict[str, Prior]:
    given = [name for name in stated if name.startswith("amplitude") and _stated(stated, name)]
    scaled = [name for name in given if name.startswith("amplitude_scale")]
    if scaled and len(scaled) < len(given):
        raise RingdownError(f"Give the modes an amplitude_scale or an amplitude, not both: {', '.join(given)}.")
    priors = {}
    for label, mode in zip(model.labels, model.term_modes, strict=True):
        if scaled:
            name = f"amplitude_scale_{mode}"
            priors[name] = _inherit(stated, name, ["amplitude_scale"], "Uniform(0, 5e-20)")
            priors[f"amplitude_quantile_{label}"] = Uniform(0, 1)
        elif f"amplitude_ratio_{label}" not in given:
            name = f"amplitude_{label}"
            priors[name] = _inherit(stated, name, [f"amplitude_{mode}", "amplitude"], "Uniform(0, 5e-19), in strain")
        elif f"amplitude_{label}" in given:
            raise RingdownError(f"Give a prior for amplitude_{label} or for amplitude_ratio_{label}, not both.")
        priors[f"phase_{label}"] = stated.get(f"phase_{label}", uniform_angle(2 * np.pi))
    return priors


def _sinusoids(stated: Mapping[str, Prior], modes: list[Mode], order: str) -> dict[str, Prior]:
    """Their priors, and constraints that number them by rising frequency or by falling damping time."""
    priors = {
        f"{quantity}_{mode}": _inherit(stated, f"{quantity}_{mode}", [quantity], example)
        for mode in modes
        for quantity, example in _SINUSOID_EXAMPLES.items()
    }
    require_range(priors, list(priors), 0, np.inf, "it is in Hz or seconds")
    for earlier, later in pairwise(modes):
        low, high = [priors[f"{order}_{mode}"] for mode in (earlier, later)][:: 1 if order == "frequency" else -1]
        if low.minimum >= high.maximum:
            raise RingdownError(
                f"Sinusoids are numbered by {order}, so the prior of {low.name} must reach below {high.name}'s."
            )
        if low.maximum > high.minimum:
            priors[f"{order}_gap_{later}"] = Constraint(0, np.inf)
    return priors


def _check_ranges(priors: Mapping[str, Prior], model: KerrModel) -> None:
    require_range(priors, ["final_mass"], 0, np.inf, "it is a mass")
    require_range(priors, ["theta_jn"], 0, np.pi + 0.01, "it is a polar angle in radians")
    sizes = [name for name in priors if name.startswith("amplitude") and _stated(priors, name)]
    require_range(priors, sizes, 0, np.inf, "the phase carries the sign")
    for mode in (mode for mode in model.modes if not mode.sinusoid):
        require_range(priors, ["final_spin"], 0, max_spin(mode), f"the tables for mode {mode} end there")
        deviations = [f"delta_frequency_{mode}", f"delta_damping_time_{mode}"]
        require_range(priors, deviations, -1, np.inf, "the Kerr value is multiplied by 1 + delta")


def complete_priors(stated: dict[str, Prior], model: KerrModel, sinusoid_order: str) -> dict[str, Prior]:
    """Check the user's priors, and give every parameter of the model one."""
    indirect = [*per_mode(model.modes, "amplitude_scale"), *per_mode(model.labels[1:], "amplitude_ratio")]
    names = [name for name in dict.fromkeys(model.names) if name.isidentifier()]
    check_names(
        stated, model.modes, list(dict.fromkeys([*names, *model.amplitude_names, *indirect, *_SHARED, *_OPTIONAL]))
    )
    required = {"final_mass": "Uniform(100, 500)", "final_spin": "Uniform(0, 0.99)"}
    required |= dict.fromkeys(model.user_spectrum.names if model.user_spectrum else [], "Uniform(0, 1)") | required
    require_priors(
        stated, {name: text for name, text in required.items() if name in names and name not in model.defaults}
    )
    idle = [name for name in _OPTIONAL if name in stated and name not in names]
    defaults = {"theta_jn": Sine(), "psi": uniform_angle(np.pi)} if "theta_jn" in names else {}
    if not defaults and not isinstance(stated.get("psi"), DeltaFunction | None):
        idle.append("psi")  # free phases absorb it
    if idle:
        logger.info(f"This model does not depend on {', '.join(idle)}.")
    priors = {name: prior for name, prior in stated.items() if name not in (*_SHARED, *idle)}
    priors |= {name: prior for name, prior in defaults.items() if name not in stated}
    priors |= _amplitudes(stated, model)
    priors |= _sinusoids(stated, [mode for mode in model.modes if mode.sinusoid], sinusoid_order)
    _check_ranges(priors, model)
    return priors
