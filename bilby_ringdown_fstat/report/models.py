"""A model's section: its figures against start time, and the table of its diagnostics."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..results.diagnostics import has_remnant, mode_strengths, remnant_agreement
from ..storage import read_result
from . import remnant, violins
from .figure import Saved, Table

MOST_VIOLINS, MOST_CONTOURS = 25, 7  # start times in one figure; more are thinned evenly


def evenly(count: int, most: int) -> list[int]:
    """At most `most` of `count` indices."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int)).tolist()


def _percent(level: float) -> str:
    return "" if np.isnan(level) else ">99.9%" if level > 0.999 else f"{100 * level:.{1 if level > 0.99 else 0}f}%"


def _diagnostics(
    rows: pd.DataFrame, posteriors: Sequence[pd.DataFrame], full_signal: Mapping[str, pd.DataFrame]
) -> Table:
    lines = []
    for start, posterior in zip(rows["start"], posteriors, strict=True):
        shared = {"Start": start}
        for name, samples in full_signal.items() if has_remnant(posterior) else ():
            shared[f"Remnant level, {name}"] = _percent(remnant_agreement(posterior, samples))
        for mode in mode_strengths(posterior, rows["modes"].iloc[0].split("+")):
            snr = "" if np.isnan(mode["snr"][0]) else "{1:.1f} ({0:.1f} to {2:.1f})".format(*mode["snr"])
            own = {"Start": "", "Mode": mode["mode"], "Its SNR (90%)": snr, "Amplitude / its error": mode["sigmas"]}
            lines.append(own | {"Zero excluded at": _percent(mode["zero_level"])} | shared)
            shared = dict.fromkeys(shared, "")
    caption = (
        "Overlapping modes can cancel, so their own SNRs need not add up to the total. Zero is excluded at the level "
        "of the smallest highest-density interval that reaches it, which depends on the amplitude's prior."
    )
    if full_signal:
        caption += " The remnant level is that at which it equals the full signal's; above 90% they are in tension."
    return Table(pd.DataFrame(lines), caption, ".1f")


def model_items(
    model: str,
    rows: pd.DataFrame,
    results: Path,
    full_signal: Mapping[str, pd.DataFrame],
    reference_time: tuple[str, float],
    folder: Path,
) -> list[Saved | Table]:
    """From the model's `rows` of the summary."""
    rows = rows.sort_values("start_seconds").iloc[evenly(len(rows), MOST_VIOLINS)]
    posteriors = [read_result(results / file).posterior for file in rows["file"]]
    chosen = evenly(len(rows), MOST_CONTOURS)
    return [
        *remnant.mass_and_spin(model, {rows["start"].iloc[i]: posteriors[i] for i in chosen}, full_signal, folder),
        *violins.amplitudes(model, rows, posteriors, reference_time, folder),
        *violins.spectrum(model, rows, posteriors, folder),
        _diagnostics(rows.iloc[chosen], [posteriors[index] for index in chosen], full_signal),
    ]
