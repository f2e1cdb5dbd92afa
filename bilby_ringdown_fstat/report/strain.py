"""Whitened strain, the reconstruction and the residuals, from what a result stores."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg

from ..arrays import Array
from ..models.kerr import KerrModel
from ..modes import parse_modes
from ..studies.summary import best_sample
from .figure import COLOURS, Saved, drawing

_DRAWS = 300
_MOST_SAMPLES = 4096


def whitened(result: Any) -> dict[str, tuple[Array, Array, Array, Array]]:
    """For each detector: seconds after the start, the data, (draws, samples) waveforms, and the best waveform.

    Whitening by the Cholesky factor is causal, so the samples in which the signal dies away need no others.
    """
    described, posterior = result.meta_data["likelihood"], result.posterior
    modes, rate = parse_modes(described["settings"]["modes"]), described["sampling_frequency"]
    lifetime = max(posterior[f"damping_time_{mode}"].median() for mode in modes)
    chosen = posterior.sample(min(_DRAWS, len(posterior)), random_state=0)
    found = {}
    for name, detector in described["detectors"].items():
        count = min(len(detector["strain"]), max(int(6 * lifetime * rate), 32), _MOST_SAMPLES)
        times = detector["first_sample_offset"] + np.arange(count) / rate
        model = KerrModel(modes, np.reshape(detector["antenna"], (1, 2)), split="surrogate_hash" in described)
        factor = linalg.cholesky(linalg.toeplitz(detector["autocovariance"][:count]), lower=True)
        series = [
            detector["strain"][:count],
            model.strain(best_sample(posterior), times),
            model.strain(chosen, times)[:, 0],
        ]
        white = linalg.solve_triangular(factor, np.vstack(series).T, lower=True).T
        found[name] = (times, white[0], white[2:], white[1])
    return found


def reconstruction(result: Any, title: str, folder: Path) -> list[Saved]:
    """A column for each detector."""
    detectors, stem = whitened(result), folder / "whitened_strain"
    with drawing(stem, min(1 + 3.2 * len(detectors), 13), 3.8) as figure:
        axes = figure.subplots(2, len(detectors), sharex=True, sharey="row", squeeze=False, height_ratios=[2, 1])
        for (name, (times, data, draws, best)), (top, bottom) in zip(detectors.items(), axes.T, strict=True):
            low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=0)
            top.plot(1e3 * times, data, color="0.55", linewidth=0.7, label="Data")
            top.fill_between(1e3 * times, low, high, color=COLOURS[0], alpha=0.35, linewidth=0, label="90% band")
            top.plot(1e3 * times, median, color=COLOURS[0], linewidth=1, label="Median")
            top.set_title(name)
            bottom.axhspan(-1, 1, color="0.92")
            bottom.plot(1e3 * times, data - best, color="0.35", linewidth=0.7)
            bottom.set(xlabel="Time after the start [ms]", xlim=1e3 * times[[0, -1]])
        axes[0, 0].set_ylabel(r"Whitened strain [$\sigma$]")
        axes[1, 0].set_ylabel(r"Residual [$\sigma$]")
        figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    caption = (
        f"{title}: whitened data and reconstruction. Below, what the highest-likelihood sample leaves; "
        "the shading is one standard deviation of the noise."
    )
    return [Saved(stem, caption)]
