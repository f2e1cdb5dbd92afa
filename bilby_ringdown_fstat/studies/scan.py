"""Many analyses of one study, each stored as it finishes."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from bilby.core.utils import logger
from tqdm import tqdm

from ..errors import RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..modes import join_modes
from .analysis import build_likelihood, fingerprint, sample
from .ini import Study, at_rate
from .plan import Analysis
from .storage import read_result, replacing, save_result
from .summary import summarise, tabulate
from .workers import run_all

SUMMARY, ROBUSTNESS = "summary.csv", "robustness.csv"


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    """Hold bilby's warnings back, so that a scan can show each once."""
    messages: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        if record.levelno == logging.WARNING:
            messages.append(record.getMessage())
        return record.levelno != logging.WARNING

    logger.addFilter(hold)
    try:
        yield messages
    finally:
        logger.removeFilter(hold)


class Runner:
    """Gives the summary row of any of the `analyses`, from a stored result if there is an identical one."""

    def __init__(self, study: Study, analyses: Sequence[Analysis], outdir: Path) -> None:
        self.study, self.outdir = study, outdir
        self._modes = {str(mode) for analysis in analyses for mode in analysis.modes}
        self._data: dict[float | None, Any] = {None: study.interferometers}
        for rate in {analysis.variation.rate for analysis in analyses if analysis.variation.rate}:
            try:
                self._data[rate] = at_rate(study, rate)
            except Exception as error:  # it fails only the analyses at this rate
                self._data[rate] = RingdownError(f"no data at {rate:g} Hz: {error}")

    def likelihood(self, analysis: Analysis) -> RingdownLikelihood:
        """The likelihood of one analysis."""
        data = self._data[analysis.variation.rate]
        if isinstance(data, Exception):
            raise data
        return build_likelihood(self.study, analysis, self._modes, data)

    def path(self, label: str, varied: bool = False) -> Path:
        """Where a result is stored."""
        extension = self.study.arguments.result_format.replace("pickle", "pkl")
        return self.outdir / ("robustness" if varied else "") / f"{label}_result.{extension}"

    def result(self, analysis: Analysis, label: str) -> tuple[Any, bool]:
        """The stored or new result, and whether it was stored."""
        likelihood, path = self.likelihood(analysis), self.path(label, bool(analysis.variation.choice))
        with suppress(RingdownError):  # there is no file, or it is damaged
            stored = read_result(path)
            if stored.meta_data.get("fingerprint") == fingerprint(self.study, likelihood):
                return stored, True
        result = sample(self.study, likelihood, label, path.parent)
        save_result(result, path)
        return result, False

    def __call__(self, analysis: Analysis) -> tuple[dict[str, Any], bool, list[str]]:
        with _collected_warnings() as warnings:
            result, reused = self.result(analysis, analysis.name)
        file = self.path(analysis.name, bool(analysis.variation.choice)).relative_to(self.outdir)
        return summarise(result) | {"file": str(file)}, reused, warnings

    def warm_up(self, analyses: Sequence[Analysis]) -> None:
        """Compile the kernels once, before the workers start. Raise if no analysis can even be built."""
        errors = []
        for analysis in analyses:
            try:
                with _collected_warnings():
                    likelihood = self.likelihood(analysis)
            except RingdownError as error:
                errors.append(error)
                if len(errors) == 50:
                    return
                continue
            point = likelihood.priors.sample_subset(likelihood.priors.keys())
            likelihood.log_likelihood_ratio(point)
            self.study.generate(pd.DataFrame([point]), likelihood, likelihood.priors)
            return
        raise errors[0]


def _labels(analysis: Analysis) -> dict[str, str]:
    labels = {"modes": join_modes(analysis.modes), "variant": "+".join(analysis.terms), "start": analysis.start}
    return labels | {"choice": analysis.variation.choice, "value": analysis.variation.value}


def scan(study: Study, analyses: Sequence[Analysis], outdir: Path, workers: int) -> pd.DataFrame:
    """Run the analyses and write their tables. A failed one has a row with its `error` and no numbers."""
    runner = Runner(study, analyses, outdir)
    runner.warm_up(analyses)
    for name in (SUMMARY, ROBUSTNESS):  # they would describe results that this scan replaces
        (outdir / name).unlink(missing_ok=True)
    rows: dict[str, dict[str, Any]] = {}
    shown: set[str] = set()
    reused = 0
    with tqdm(total=len(analyses), unit="analysis", mininterval=1) as progress:
        for analysis, outcome in run_all(runner, analyses, workers):
            if isinstance(outcome, BaseException):
                row, messages = {"error": f"Failed: {outcome}"}, [f"{analysis.name} failed: {outcome}"]
            else:
                row, stored, messages = outcome
                reused += stored
            for message in set(messages) - shown:
                progress.write(message if "error" in row else f"Warning ({analysis.name}): {message}")
            shown.update(messages)
            rows[analysis.name] = {"error": "", "file": ""} | row | _labels(analysis)
            progress.set_postfix(reused=reused, refresh=False)
            progress.update()
    table = tabulate(rows[analysis.name] for analysis in analyses)
    table = table[[*table.columns.drop(["file", "error"]), "file", "error"]]
    varied = table["choice"] != ""
    with replacing(outdir / SUMMARY) as draft:
        table[~varied].drop(columns=["choice", "value"]).to_csv(draft, index=False)
    if varied.any():
        with replacing(outdir / ROBUSTNESS) as draft:
            table.to_csv(draft, index=False)
    return table
