"""Many analyses of one study, each stored as it finishes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..modes import join_modes
from ..results.by_source import save_by_source
from ..results.summary import BY_SOURCE, describe_flags, model_names, summarise, tabulate
from ..storage import read_result, save_result, save_table
from . import robustness
from .analysis import build_likelihood, expected_seconds, fingerprint, sample, warm_up
from .face_on import with_fitting_peak
from .manifest import ROBUSTNESS, SUMMARY
from .plan import Analysis
from .rows import Rows
from .study import Study
from .work import Record, Work, collected_warnings


class Scan(Work):
    """The `analyses` of a study's own data. An identical stored result is reused."""

    unit = "analysis"

    def __init__(self, study: Study, analyses: Sequence[Analysis], outdir: Path) -> None:
        self.study, self.items, self.outdir = with_fitting_peak(study.load(), analyses), analyses, outdir
        self.modes = {str(mode) for analysis in analyses for mode in analysis.modes}
        self._seconds: dict[tuple[str, float | None], float] = {}
        self._unreadable: dict[float | None, Exception] = {}
        self._held: dict[Path, Any] | None = None
        self._rows, self._one_start = Rows(outdir), len({analysis.start for analysis in analyses}) == 1
        self._fingerprints: dict[tuple[str, str, str], str | None] = {}
        for rate in {analysis.variation.rate for analysis in analyses if analysis.variation.rate}:
            try:
                study.at_rate(rate)  # here, since a cluster job cannot read the strain
            except Exception as error:  # it fails only the analyses at this rate
                self._unreadable[rate] = RingdownError(f"no data at {rate:g} Hz: {error}")

    def likelihood(self, analysis: Analysis) -> RingdownLikelihood:
        """The likelihood of one analysis."""
        if analysis.variation.rate in self._unreadable:
            raise self._unreadable[analysis.variation.rate]
        return build_likelihood(self.study, analysis, self.modes)

    def file(self, analysis: Analysis, label: str | None = None) -> Path:
        """Where a result is stored, under the output folder."""
        extension = self.study.arguments.result_format.replace("pickle", "pkl")
        return Path("robustness" if analysis.variation.choice else "", f"{label or analysis.name}_result.{extension}")

    def stored_result(self, analysis: Analysis, label: str | None = None) -> Any:
        """The stored result, or None if there is none from the same data and settings."""
        path = self.outdir / self.file(analysis, label)
        if self._held and path in self._held:
            return self._held[path]
        with suppress(RingdownError):  # the file is damaged
            stored = read_result(path) if path.exists() else None
            if stored and stored.meta_data.get("fingerprint") == fingerprint(self.study, self.likelihood(analysis)):
                return stored
        return None

    def new_result(self, analysis: Analysis, folder: Path, label: str | None = None) -> Any:
        """Sample, and store the result under `folder`."""
        file = self.file(analysis, label)
        result = sample(self.study, self.likelihood(analysis), label or analysis.name, (self.outdir / file).parent)
        if self._held is None:
            save_result(result, folder / file)
        else:
            self._held[folder / file] = result
        return result

    def holding(self) -> Scan:
        """Keep new results in memory until `begin`, while the command may still be refused."""
        self._held = {}
        return self

    def begin(self) -> None:
        held, self._held = self._held or {}, None
        for path, result in held.items():
            save_result(result, path)

    def __getstate__(self) -> dict[str, Any]:
        """A cluster job stores what it makes."""
        return vars(self) | {"_held": None}

    def stored(self, item: Analysis) -> Record | None:
        result = self.stored_result(item)
        return result and summarise(result) | {"file": str(self.file(item))}

    def _identity(self, item: Analysis) -> list[str] | None:
        """As sure as its fingerprint, and quicker: the fingerprint of its model at the first start, and its start."""
        if item.variation.choice and self._one_start:  # each has its own conditioning, so nothing would be spared
            return None
        if (kind := _kind(item)) not in self._fingerprints:
            self._fingerprints[kind] = None
            with suppress(Exception), collected_warnings():  # a worker will meet the same fault, and report it
                first = next(other for other in self.items if _kind(other) == kind)
                self._fingerprints[kind] = fingerprint(self.study, self.likelihood(first))
        return [shared, item.start] if (shared := self._fingerprints[kind]) else None

    def recalled(self, item: Analysis) -> Record | None:
        return self._rows.read(self.file(item), partial(self._identity, item))

    def remember(self, item: Analysis, record: Record) -> None:
        self._rows.write(self.file(item), self._identity(item), record)

    def do(self, item: Analysis, folder: Path) -> Record:
        return summarise(self.new_result(item, folder)) | {"file": str(self.file(item))}

    def seconds(self, item: Analysis) -> float:
        kind = item.model, item.variation.rate
        if kind not in self._seconds:
            self._seconds[kind] = 0.0  # if it cannot be built, it fails at once
            with suppress(RingdownError), collected_warnings():
                self._seconds[kind] = expected_seconds(self.study, self.likelihood(item))
        return self._seconds[kind]

    def prepare(self) -> Scan:
        """Compile the kernels once, before any worker starts. Raise if no analysis can even be built."""
        errors = []
        for analysis in self.items[:50]:
            try:
                with collected_warnings():
                    warm_up(self.study, self.likelihood(analysis))
                break
            except RingdownError as error:
                errors.append(error)
        if len(errors) == len(self.items):
            raise errors[0]
        with suppress(RingdownError), collected_warnings():  # the last model is often the largest, and needs more
            warm_up(self.study, self.likelihood(self.items[-1]))
        return self

    def finish(self, records: Mapping[str, Record]) -> tuple[str, bool]:
        """A failed analysis has a row with its `error` and no numbers."""
        table = tabulate({"error": "", "file": ""} | records[item.name] | labels(item) for item in self.items)
        table = table[[*table.columns.drop(["file", "error"]), "file", "error"]]
        varied, failed = table["choice"] != "", (table["error"] != "").sum()
        if BY_SOURCE in table and self.study.placement.sources:
            save_by_source(table[~varied], self.study.placement.sources.columns, self.outdir)
            table = table.drop(columns=BY_SOURCE)
        save_table(table[~varied].drop(columns=["choice", "value"]), self.outdir / SUMMARY)
        reference = model_names(table).iloc[0]
        lines = [
            *_grid(table[~varied], reference),
            *describe_flags(table[~varied]),
            f"Summary: {self.outdir / SUMMARY}",
        ]
        if varied.any():
            save_table(table, self.outdir / ROBUSTNESS)
            lines += [
                *robustness.describe(table, reference, self.outdir),
                f"Every variation: {self.outdir / ROBUSTNESS}",
            ]
        if failed:
            lines.append(f"{failed} of {len(table)} analyses failed. The column `error` says why.")
        return "\n".join(lines), not failed


def _kind(analysis: Analysis) -> tuple[str, str, str]:
    return analysis.model, analysis.variation.choice, analysis.variation.value


def labels(analysis: Analysis) -> dict[str, str]:
    """The columns of a table that name an analysis."""
    named = {"modes": join_modes(analysis.modes), "variant": "+".join(analysis.variant), "start": analysis.start}
    return named | {"choice": analysis.variation.choice, "value": analysis.variation.value}


def _grid(table: pd.DataFrame, reference: str) -> list[str]:
    compared, starts = robustness.comparisons(table, reference), table.sort_values("start_seconds")["start"].unique()
    against = compared["against"].iloc[0]
    titles = {"log10_bayes_factor": f"log10 Bayes factor against {against}"}
    if "sources" in table:
        titles["log10_bayes_factor"] += f", as the mean over {table['sources'].max():.0f} sources"
        titles |= {"probability_vs_first": f"Probability against {against}, at even odds"} if against != "noise" else {}
    lines = []
    for name, title in titles.items():
        grid = compared.pivot(index="model", columns="start", values=name)
        grid = grid.reindex(index=compared["model"].unique(), columns=starts).rename_axis(None)
        lines += [f"{title}:", grid.to_string(float_format="{:.2f}".format, na_rep="", max_rows=40, max_cols=14)]
    return lines
