"""A result's waveforms and whitened strain, rebuilt from what it stores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from ..arrays import Array
from ..models.kerr import KerrModel
from ..settings import Settings

MOST_SAMPLES = 4096


@dataclass(frozen=True)
class Whitened:
    """One detector's seconds after the start, whitened data, and (draws, samples) whitened waveforms."""

    times: Array
    data: Array
    waveforms: Array


def _waveforms(described: dict[str, Any], detector: dict[str, Any], draws: pd.DataFrame, times: Array) -> Array:
    settings = Settings.parse(described["settings"])
    polarization = "split" if "surrogate_hash" in described else settings.polarization
    model = KerrModel(settings.modes, np.reshape(detector["antenna"], (1, 2)), polarization, settings.harmonics)
    # The posterior's own spectrum, since a user's function may no longer be at hand.
    omega = [2 * np.pi * draws[f"frequency_{mode}"] + 1j / draws[f"damping_time_{mode}"] for mode in model.term_modes]
    blocks = np.array_split(np.arange(len(draws)), 1 + len(draws) * len(times) // 200_000)
    return np.vstack([model.strain(draws.iloc[rows], times, np.transpose(omega)[rows])[:, 0] for rows in blocks])


def whitened(result: Any, draws: pd.DataFrame, samples: int = MOST_SAMPLES) -> dict[str, Whitened]:
    """The first `samples` in each detector. Whitening by the Cholesky factor is causal, so they need no others."""
    described, found = result.meta_data["likelihood"], {}
    for name, detector in described["detectors"].items():
        count = min(len(detector["strain"]), samples, MOST_SAMPLES)
        times = detector["first_sample_offset"] + np.arange(count) / described["sampling_frequency"]
        factor = linalg.cholesky(linalg.toeplitz(detector["autocovariance"][:count]), lower=True)
        series = np.vstack([detector["strain"][:count], _waveforms(described, detector, draws, times)])
        white = linalg.solve_triangular(factor, series.T, lower=True).T
        found[name] = Whitened(times, white[0], white[1:])
    return found


def lifetime(result: Any) -> float:
    """The longest median damping time, in samples."""
    described = result.meta_data["likelihood"]
    medians = [result.posterior[f"damping_time_{mode}"].median() for mode in described["settings"]["modes"].split("+")]
    return float(max(medians) * described["sampling_frequency"])
