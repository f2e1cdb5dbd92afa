"""The function for `generation-function`: everything that a posterior holds beyond the sampled parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.utils import random

from .. import kernels
from ..likelihoods.base import RingdownLikelihood
from ..models.parameters import Columns, chunks
from ..modes import modes_named_in
from .injections import as_analysed, described


def generate_ringdown_parameters(samples: Any, likelihood: Any = None, priors: Any = None) -> Any:
    """Return a copy of a posterior (a DataFrame) or of one point (a dict), with generated parameters added.

    These are the F-statistic's amplitudes and phases, drawn with bilby's seeded generator; the precessing
    template's remnant and amplitudes; each mode's frequency and damping time; and the SNRs. An injection keeps its
    own amplitudes and phases, which are carried to the likelihood's start time so that they can be compared
    with the posterior. `priors` is not needed.
    """
    if not isinstance(likelihood, RingdownLikelihood):
        added = described(samples)
    elif isinstance(samples, Mapping) and _is_injection(samples, likelihood):
        added, same_model = as_analysed(samples, likelihood)
        added |= _snrs({**samples, **added}, likelihood) if same_model else {}
    else:
        derived = likelihood.derived({**likelihood.fixed, **samples}, random.rng)
        added = derived | _snrs({**samples, **derived}, likelihood) | {"start_delay": likelihood.settings.start_seconds}
    return {**samples, **added} if isinstance(samples, Mapping) else _with_columns(samples, added)


def _with_columns(table: Any, columns: dict[str, Any]) -> Any:
    if table.ndim == 1:  # one row of a posterior
        return type(table)({**table, **columns})
    return type(table)({**table, **{name: np.broadcast_to(column, len(table)) for name, column in columns.items()}})


def _is_injection(point: Mapping[str, Any], likelihood: RingdownLikelihood) -> bool:
    """An injection brings its own amplitudes and phases, or is a full signal."""
    if modes_named_in(point, "phase"):
        return "total_mass" in point or modes_named_in(point, "phase") == modes_named_in(point)
    return "luminosity_distance" in point or not set(likelihood.model.names) <= {*point, *likelihood.fixed}


def _snrs(samples: Mapping[str, Any], likelihood: RingdownLikelihood) -> dict[str, Any]:
    """sqrt(<h|h>) and <d|h> / sqrt(<h|h>) in each detector and in the network, and each mode's own sqrt(<h|h>)."""
    model, network = likelihood.model, likelihood.network
    values, shape = Columns(model.names + model.amplitude_names, likelihood.fixed)(samples)
    parts, modes = [], []
    for chunk in chunks(values):
        omega, response = model(chunk)
        each = [network.detector_products(index, omega, response) for index in range(len(network.segments))]
        parts.append([kernels.overlaps(products, chunk) for products in each])
        total, amplitudes = sum(each[1:], each[0]), chunk[:, len(model.names) :]
        for terms in map(model.terms_of, model.modes):
            own = np.arange(2 * terms.start, 2 * terms.stop)
            block = np.ascontiguousarray(total[:, np.append(own, -1)[:, None], own])
            modes.append(kernels.overlaps(block, np.ascontiguousarray(amplitudes[:, own]))[1])
    overlaps = np.concatenate(parts, axis=-1)
    names = [segment.name for segment in network.segments]
    snrs = {}
    for name, (with_data, with_self) in zip([*names, "network"], [*overlaps, overlaps.sum(axis=0)], strict=True):
        snrs[f"{name}_optimal_snr"] = optimal = np.sqrt(np.maximum(with_self, 0))
        snrs[f"{name}_matched_filter_snr"] = with_data / np.where(optimal > 0, optimal, 1)
    for index, mode in enumerate(model.modes):
        snrs[f"snr_{mode}"] = np.sqrt(np.maximum(np.concatenate(modes[index :: len(model.modes)]), 0))
    return {name: column.reshape(shape)[()] for name, column in snrs.items()}
