"""The function for `generation-function`: everything that a posterior holds beyond the sampled parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bilby.core.utils import random

from .. import kernels
from ..likelihoods.base import RingdownLikelihood
from ..likelihoods.f_statistic import FStatisticLikelihood
from ..models.kerr import KerrModel, modes_named_in
from ..models.parameters import Columns, chunks


def generate_ringdown_parameters(samples: Any, likelihood: Any = None, priors: Any = None) -> Any:
    """Return a copy of a posterior (a DataFrame) or of one point (a dict), with generated parameters added.

    These are the F-statistic's amplitudes and phases, drawn with bilby's seeded generator, and each mode's
    frequency and damping time, and the SNRs. An injection keeps its own amplitudes, which are carried to the
    likelihood's start time so that they can be compared with the posterior. `priors` is not needed.
    """
    samples = samples.copy()
    if "final_mass" not in samples or "final_spin" not in samples:
        return samples  # a full-signal injection
    if not isinstance(likelihood, RingdownLikelihood):
        likelihood = None
    if likelihood is None or (isinstance(samples, Mapping) and modes_named_in(samples)):
        added = _for_signal(samples, likelihood)
    else:
        added = _for_posterior(samples, likelihood)
    for name, column in added.items():
        samples[name] = column
    return samples


def _for_posterior(samples: Any, likelihood: RingdownLikelihood) -> dict[str, Any]:
    drawn = likelihood.reconstruct(samples, random.rng) if isinstance(likelihood, FStatisticLikelihood) else {}
    complete = {**likelihood.fixed, **samples, **drawn}
    start = {"start_delay": likelihood.settings.start_seconds}
    return drawn | likelihood.model.spectrum(complete) | _snrs(complete, likelihood) | start


def _for_signal(signal: Any, likelihood: RingdownLikelihood | None) -> dict[str, Any]:
    """For parameters that bring their own amplitudes, and perhaps other modes than the likelihood's."""
    modes = modes_named_in(signal)
    added = KerrModel(modes).spectrum(signal) if modes else {}
    if likelihood is None:
        # bilby passes an injection here first without the likelihood. Unless it says otherwise, it starts at the peak.
        return added | ({"start_delay": signal.get("start_delay", 0.0)} if "geocent_time" in signal else {})
    added |= _carried(signal, likelihood.settings.start_seconds)
    return added | (_snrs({**signal, **added}, likelihood) if modes == likelihood.settings.modes else {})


def _carried(signal: Mapping[str, Any], start: float) -> dict[str, Any]:
    """The amplitudes and phases of `signal` at `start` seconds after the peak."""
    model = KerrModel(modes_named_in(signal))
    carried: dict[str, Any] = {"start_delay": start}
    elapsed = start - signal.get("start_delay", start)
    for mode, omega in zip(model.modes, np.moveaxis(model.frequencies(signal), -1, 0), strict=True):
        carried[f"amplitude_{mode}"] = signal[f"amplitude_{mode}"] * np.exp(-omega.imag * elapsed)
        carried[f"phase_{mode}"] = (signal[f"phase_{mode}"] + omega.real * elapsed) % (2 * np.pi)
    return carried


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
