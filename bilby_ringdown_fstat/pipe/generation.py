"""The function for `generation-function`: everything that a posterior holds beyond the sampled parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.utils import random

from ..data.sources import SOURCE
from ..likelihoods.base import RingdownLikelihood
from ..modes import modes_named_in
from ..signals.truth import as_analysed, described

_MASSES = ("final_mass", "total_mass", "mass_1", "mass_2")


def generate_ringdown_parameters(samples: Any, likelihood: Any = None, priors: Any = None) -> Any:
    """Return a copy of a posterior (a DataFrame) or of one point (a dict), with generated parameters added.

    These are the F-statistic's amplitudes and phases, drawn with bilby's seeded generator; the precessing
    template's remnant and amplitudes; each mode's frequency and damping time; the SNRs; and in an average, each
    sample's source and any source-frame masses. An injection keeps its own amplitudes and phases, which are carried
    to the likelihood's start time so that they can be compared with the posterior. `priors` is not needed.
    """
    if not isinstance(likelihood, RingdownLikelihood):
        added = described({**samples})
    elif isinstance(samples, Mapping) and _is_injection(samples, likelihood):
        added, same_model = as_analysed(samples, likelihood)
        added |= likelihood.snrs({**samples, **added}) if same_model and not likelihood.placement.sources else {}
    elif np.ndim(samples.get(SOURCE)) and not isinstance(samples, Mapping):
        order = np.argsort(samples[SOURCE].to_numpy(), kind="stable")  # so that each source's solver is made once
        ordered = _with_columns(samples.iloc[order], _generated(samples.iloc[order], likelihood))
        return ordered.iloc[np.argsort(order)]
    else:
        added = _generated(samples, likelihood)
    return {**samples, **added} if isinstance(samples, Mapping) else _with_columns(samples, added)


def _generated(samples: Any, likelihood: RingdownLikelihood) -> dict[str, Any]:
    if not isinstance(samples, Mapping) and samples.ndim == 2:  # arithmetic is far quicker without pandas
        samples = {name: column.to_numpy() for name, column in samples.items()}
    placed = likelihood.placed(samples)
    added = placed | likelihood.derived({**samples, **placed}, random.rng)
    if "redshift" in added:
        masses = {name: value for name, value in {**samples, **added}.items() if name in _MASSES}
        added |= {f"{name}_source": value / (1 + added["redshift"]) for name, value in masses.items()}
    return added | likelihood.snrs({**samples, **added}) | {"start_delay": likelihood.settings.start_seconds}


def _with_columns(table: Any, columns: dict[str, Any]) -> Any:
    if table.ndim == 1:  # one row of a posterior
        return type(table)({**table, **columns})
    return type(table)({**table, **{name: np.broadcast_to(column, len(table)) for name, column in columns.items()}})


def _is_injection(point: Mapping[str, Any], likelihood: RingdownLikelihood) -> bool:
    """An injection brings its own amplitudes and phases, or is a full signal."""
    if SOURCE in point:
        return False
    if modes_named_in(point, "phase"):
        return "total_mass" in point or modes_named_in(point, "phase") == modes_named_in(point)
    return "luminosity_distance" in point or not set(likelihood.model.names) <= {*point, *likelihood.fixed}
