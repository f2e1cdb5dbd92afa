"""report.html: one self-contained page, with each figure also as a PDF and a PNG beside it."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from .. import __version__
from ..data.noise_check import FEWEST_SAMPLES
from ..errors import RingdownError
from ..models.precessing import MODES
from ..modes import join_modes
from ..settings import Settings, delay_seconds
from ..studies import robustness
from ..studies.storage import read_result, replacing
from ..studies.summary import headline_parameters, interval, log10_bayes_factors, model_names
from ..studies.variants import SPINS, model_name, parse_model
from ..studies.workers import run_all
from . import binary, comparisons, remnant, strain, violins
from .figure import Saved
from .sources import Source, read_source

_MOST_VIOLINS, _MOST_CONTOURS = 25, 7  # start times in one figure; more are thinned evenly


@dataclass(frozen=True)
class Choices:
    """The options of `bilby_ringdown report`."""

    full_signal: Mapping[str, pd.DataFrame]
    relative_to: Sequence[str]
    reference_time: str | None
    component_masses: tuple[float, float] | None


def _evenly(count: int, most: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int)).tolist()


def _model_figures(
    source: Source, model: str, full_signal: Mapping[str, pd.DataFrame], reference_time: tuple[str, float], folder: Path
) -> list[Saved]:
    rows = source.table[(model_names(source.table) == model) & (source.table["error"] == "")].sort_values(
        "start_seconds"
    )
    rows = rows.iloc[_evenly(len(rows), _MOST_VIOLINS)]
    posteriors = [read_result(source.folder / file).posterior for file in rows["file"]]
    contoured = {rows["start"].iloc[index]: posteriors[index] for index in _evenly(len(rows), _MOST_CONTOURS)}
    return [
        *remnant.mass_and_spin(model, contoured, full_signal, folder),
        *violins.amplitudes(model, rows, posteriors, reference_time, folder),
        *violins.no_hair(model, rows, posteriors, folder),
    ]


def _references(given: Sequence[str], models: list[str]) -> list[str]:
    parsed = (parse_model(text, MODES) for text in given)
    references = [model_name(join_modes(modes), "+".join(terms)) for modes, terms in parsed]
    for reference in references:
        if reference not in models:
            raise RingdownError(f"--relative-to {reference}: the models with results are {', '.join(models)}.")
    return list(dict.fromkeys(references)) or models[:1]


def _summary_rows(table: pd.DataFrame, reference: str) -> list[dict[str, Any]]:
    """The text of the summary table. Each parameter has its interval and its value in the best sample."""
    rows = []
    factors = log10_bayes_factors(table, reference)[0]
    for row, model, factor in zip(table.to_dict("records"), model_names(table), factors, strict=True):
        values = [(name, interval(row, name), f"{row[f'{name}_ml']:.3g}") for name in headline_parameters(row)]
        if np.isfinite(row.get("outside_training_range", np.nan)):
            values.append(("outside the training range", f"{row['outside_training_range']:.0%} of the posterior", ""))
        rows.append(
            {**row, "model": model, "factor": "" if np.isnan(factor) else f"{factor:.2f}", "parameters": values}
        )
    return rows


def _draw(tasks: Mapping[str, Callable[[], list[Saved]]], section: str) -> list[Saved]:
    return tasks[section]()


def _embedded(saved: Saved) -> dict[str, str]:
    data = base64.b64encode(Path(f"{saved.stem}.png").read_bytes()).decode()
    return {"data": data, "caption": saved.caption, "name": saved.stem.name}


def write_report(path: Path, outdir: Path | None, choices: Choices, workers: int) -> Path:
    """Draw the figures and write the page. Returns its path."""
    source = read_source(path)
    done = source.table[source.table["error"] == ""]
    if done.empty:
        raise RingdownError(f"Every analysis in {path} failed. The column `error` of its summary says why.")
    models = model_names(done).unique().tolist()
    references = _references(choices.relative_to, models)
    # The evidence against noise breaks ties, as between the start times of a single model.
    strength = log10_bayes_factors(done, references[0])[0].fillna(-np.inf) + 1e-9 * done["log_bayes_factor"]
    best = done.loc[strength.idxmax()]
    best_title, best_result = (
        f"{model_names(done)[best.name]} from {best['start']}",
        read_result(source.folder / best["file"]),
    )
    described = best_result.meta_data["likelihood"]
    starts = done.drop_duplicates("start").sort_values("start_seconds")["start"]
    label = (choices.reference_time or starts.iloc[(len(starts) - 1) // 2]).strip()
    carried_to = (label, delay_seconds(label, Settings.parse(described["settings"]).reference_mass))

    folder = outdir or (path if path.is_dir() else path.parent)
    folder.mkdir(parents=True, exist_ok=True)
    tasks: dict[str, Callable[[], list[Saved]]] = {}
    if len(models) > 1:
        for reference in references:
            tasks[f"Against {reference}"] = partial(comparisons.bayes_factors, done, reference, folder)
    elif len(done) > 1:
        tasks["Against noise"] = partial(comparisons.bayes_factors, done, None, folder)
    tables = {}
    if source.robustness is not None:
        tasks["Robustness"] = partial(comparisons.robustness, source.robustness, references[0], folder)
        tables["Robustness"] = robustness.spread(robustness.comparisons(source.robustness, references[0]))
    binaries = done[done["variant"].str.startswith(SPINS)]
    if binaries["variant"].str.startswith("precessing").any():
        section = "Aligned against precessing, log10 B"
        tasks[section], tables[section] = list, binary.precession_table(binaries, source.folder)
    for start in starts.iloc[_evenly(len(starts), _MOST_CONTOURS)] if len(binaries) else []:
        rows = binaries[binaries["start"] == start]
        tasks[f"Binary from {start}"] = partial(binary.corners, rows, source.folder, choices.component_masses, folder)
    tasks["Strain"] = partial(strain.reconstruction, best_result, best_title, folder)
    tasks["Noise check"] = partial(comparisons.noise_check, done, folder)
    tasks |= {
        model: partial(_model_figures, source, model, choices.full_signal, carried_to, folder) for model in models
    }
    drawn = dict(run_all(partial(_draw, tasks), tasks, workers))
    for outcome in drawn.values():
        if isinstance(outcome, BaseException):
            raise outcome

    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    page = environment.get_template("page.html").stream(
        title=source.title,
        version=__version__,
        sections={section: [_embedded(saved) for saved in drawn[section]] for section in tasks},
        models=models,
        reference=references[0],
        best=best_title,
        rows=_summary_rows(source.table, references[0]),
        tables=tables,
        described=described,
        fewest_samples=FEWEST_SAMPLES,
        sampler=best_result.sampler,
    )
    with replacing(folder / "report.html") as draft:
        page.dump(str(draft), encoding="utf-8")
    return folder / "report.html"
