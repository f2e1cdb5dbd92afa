"""The function for `generation-function`: everything that a posterior holds beyond the sampled parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.utils import random

from .. import kernels
from ..likelihoods.base import RingdownLikelihood
from ..models.kerr import KerrModel, modes_named_in
from ..models.parameters import Columns, chunks
from ..models.precessing import PrecessingModel
from ..models.surrogate import load_surrogate


def generate_ringdown_parameters(samples: Any, likelihood: Any = None, priors: Any = None) -> Any:
    """Return a copy of a posterior (a DataFrame) or of one point (a dict), with generated parameters added.

    These are the F-statistic's amplitudes and phases, drawn with bilby's seeded generator; the precessing
    template's remnant and amplitudes; each mode's frequency and damping time; and the SNRs. An injection keeps its
    own amplitudes and phases, which are carried to the likelihood's start time so that they can be compared
    with the posterior. `priors` is not needed.
    """
    samples = samples.copy()
    if not isinstance(likelihood, RingdownLikelihood):
        added = _without_likelihood(samples)
    elif isinstance(samples, Mapping) and (modes_named_in(samples, "phase") or "final_mass" not in samples):
        added = _for_signal(samples, likelihood)
    else:
        derived = likelihood.derived({**likelihood.fixed, **samples}, random.rng)
        added = derived | _snrs({**samples, **derived}, likelihood) | {"start_delay": likelihood.settings.start_seconds}
    for name, column in added.items():
        samples[name] = column
    return samples


def _without_likelihood(signal: Any) -> dict[str, Any]:
    modes = modes_named_in(signal, "phase")
    added = KerrModel(modes).spectrum(signal) if modes and "final_mass" in signal else {}
    if modes and "total_mass" in signal and "final_mass" not in signal:
        derived = PrecessingModel(modes, signal, 0.0, load_surrogate(signal.get("surrogate"))).derived(signal)
        added = {name: derived[name] for name in ("final_mass", "final_spin")}
    # bilby passes an injection here first, without the likelihood. Unless it says otherwise, it starts at the peak.
    return added | ({"start_delay": signal.get("start_delay", 0.0)} if modes and "geocent_time" in signal else {})


def _for_signal(signal: Mapping[str, Any], likelihood: RingdownLikelihood) -> dict[str, Any]:
    """For a point that brings its own phases, and perhaps other modes or another model than the likelihood's."""
    modes, start = modes_named_in(signal, "phase"), likelihood.settings.start_seconds
    if not modes:
        return {}  # a full-signal injection
    delay, added = signal.get("start_delay", start), {}
    binary = f"phase_{modes[0].mirror_label}" in signal
    if binary:
        surrogate = getattr(likelihood.model, "surrogate", None) or load_surrogate(None)
        added = PrecessingModel(modes, signal, delay, surrogate).derived({**likelihood.fixed, **signal})
    model, whole = KerrModel(modes, split=binary), {**likelihood.fixed, **signal, **added}
    for label, omega in zip(model.labels, np.moveaxis(model.frequencies(whole), -1, 0), strict=True):
        added[f"amplitude_{label}"] = whole[f"amplitude_{label}"] * np.exp(-omega.imag * (start - delay))
        added[f"phase_{label}"] = (whole[f"phase_{label}"] + omega.real * (start - delay)) % (2 * np.pi)
    for label in model.labels[1:] if "amplitude_ratio_2m20" in added else []:
        added[f"amplitude_ratio_{label}"] = added[f"amplitude_{label}"] / added["amplitude_220"]
    added |= model.spectrum(whole) | {"start_delay": start}
    known = set(likelihood.model.names) <= {*whole, *added}
    same = modes == likelihood.settings.modes and binary == isinstance(likelihood.model, PrecessingModel)
    return added | (_snrs(whole | added, likelihood) if same and known else {})


def _snrs(samples: Mapping[str, Any], likelihood: RingdownLikelihood) -> dict[str, Any]:
    """sqrt(<h|h>) and <d|h> / sqrt(<h|h>) of the analysed samples, in each detector and in the network."""
    model, network = likelihood.model, likelihood.network
    values, shape = Columns(model.names + model.amplitude_names, likelihood.fixed)(samples)
    parts = []
    for chunk in chunks(values):
        omega, response = model(chunk)
        each = [network.detector_products(index, omega, response) for index in range(len(network.segments))]
        parts.append([kernels.overlaps(products, chunk) for products in each])
    overlaps = np.concatenate(parts, axis=-1)
    names = [segment.name for segment in network.segments]
    snrs = {}
    for name, (with_data, with_self) in zip([*names, "network"], [*overlaps, overlaps.sum(axis=0)], strict=True):
        optimal = np.sqrt(np.maximum(with_self, 0))
        snrs[f"{name}_optimal_snr"] = optimal.reshape(shape)[()]
        snrs[f"{name}_matched_filter_snr"] = (with_data / np.where(optimal > 0, optimal, 1)).reshape(shape)[()]
    return snrs
