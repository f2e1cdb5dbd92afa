"""What does a scan recover from a population of signals? Bias, coverage and detection efficiency."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bilby.core.prior import DeltaFunction

from ..data.sources import SOURCE
from ..errors import NoiseCheckError, RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..models.variants import POSTMERGER, is_deviation, model_name
from ..pipe.generation import generate_ringdown_parameters
from ..results.evidence import full_log_bayes_factor
from ..results.regions import REMNANT, Density
from ..results.summary import log10_bayes_factors, model_names
from ..settings import FACE_ON
from ..signals import binaries
from ..storage import save_table
from ..studies.analysis import sample
from ..studies.face_on import with_fitting_peak
from ..studies.manifest import CAMPAIGN, TRIALS
from ..studies.plan import Analysis, Variation
from ..studies.scan import labels
from ..studies.study import Study
from ..studies.work import Record
from . import signals
from .base import Trial, Trials, check_count

_GOAL = {"evidence_error": 0.2, "effective_samples": 1000, "particles": 1000}
_OUTSIDE = "outside_prior"
_SNR_EDGES = [0, 5, 8, 12, 20, 30, 50, 100, np.inf]


def _truth(signal: signals.Signal, likelihood: RingdownLikelihood | None = None) -> dict[str, Any]:
    """The signal in the posterior's terms. A full signal has its remnant in common with it, and no deviations."""
    if binaries.is_full_signal(signal.parameters):
        none = dict.fromkeys(filter(is_deviation, likelihood.priors if likelihood else ()), 0.0)
        return binaries.fitted_remnant(binaries.as_binary(signal.parameters)) | none
    return dict(generate_ringdown_parameters(signal.parameters | signal.arguments, likelihood))


def _recovery(posterior: pd.DataFrame, truth: Mapping[str, Any], names: Sequence[str]) -> dict[str, float]:
    """For each parameter: the truth, the median and standard deviation, and the share of samples below the truth."""
    row: dict[str, float] = {}
    for name in names:
        if name in truth and np.ptp(column := posterior[name].to_numpy()) > 0:
            found = [truth[name], np.median(column), column.std(), np.mean(column < truth[name])]
            row |= {f"{name}_{kind}": float(x) for kind, x in zip(("true", "50", "std", "rank"), found, strict=True)}
    if all(f"{name}_rank" in row for name in REMNANT):
        point = np.array([[truth[name] for name in REMNANT]])
        row["remnant_level"] = float(Density(posterior[REMNANT].to_numpy()).credible_levels(point)[0])
    return row


def describe_outside(trials: pd.DataFrame) -> list[str]:
    """A sentence, if any truth in trials.csv lies outside the prior."""
    names = trials.reindex(columns=[_OUTSIDE])[_OUTSIDE].dropna().astype(str).str.split().explode().dropna()
    if names.empty:
        return []
    affected = trials.loc[names.index, "trial"]
    counts = ", ".join(f"{name} in {count}" for name, count in affected.groupby(names.to_numpy()).nunique().items())
    return [
        f"In {affected.nunique()} of {trials['trial'].nunique()} trials the truth lies outside the prior ({counts}), "
        "which biases the scores. Widen the prior."
    ]


class Campaign(Trials):
    """Signals from a `population` file or full-signal samples, or else from the last model's prior.

    Parameters
    ----------
    snrs : network SNRs from the earliest start, to which the signals are scaled in turn.
    threshold : the log10 Bayes factor that counts as a detection.
    face_on : whether a full signal's starts count from its peak as seen face-on.
    """

    def __init__(
        self,
        study: Study,
        analyses: Sequence[Analysis],
        outdir: Path,
        count: int,
        population: Path | pd.DataFrame | None,
        snrs: Sequence[float],
        threshold: float,
        span: Any,
        face_on: bool,
    ) -> None:
        check_count(count)
        super().__init__(with_fitting_peak(study, analyses), analyses, outdir, span, _GOAL)
        self._asked, self._threshold, self._own_units = count, threshold, population is not None
        if population is None:
            draw = signals.from_prior(self.first_of(analyses[-1].model)[1])
        elif isinstance(population, Path):
            draw = signals.from_population(population, study, self.earliest)
        elif snrs or "luminosity_distance" in population:
            draw = signals.from_full_signal(population, study, self.earliest, None)
        else:
            raise RingdownError("These full-signal samples have no distances. Give --snr.")
        face_on |= self.study.settings.peak == FACE_ON or any(POSTMERGER in each.variant for each in analyses)
        self.items = self.draw(count, lambda: replace(draw(), face_on=face_on), snrs)

    def _aimed(self, signal: signals.Signal) -> Variation:
        """The analysis is told the signal's sky position, and for a population takes M to be its remnant's mass.

        An average is told nothing, since the signal's source is one of its own.
        """
        known = signal.source.as_parameters(self.earliest.time_name)
        if isinstance(self.study.priors.get("psi"), DeltaFunction):
            known["psi"] = signal.parameters["psi"]
        known = {} if self.study.placement.is_spread else known
        mass = _truth(signal).get("final_mass") if self._own_units else None
        settings = {"reference_mass": float(mass)} if mass else {}
        return Variation(settings=settings, priors={name: DeltaFunction(value) for name, value in known.items()})

    def do(self, item: Trial, folder: Path) -> Record:
        variation = self._aimed(item.signal)
        analyses = [replace(analysis, variation=variation) for analysis in self.analyses]
        first = self.likelihood(analyses[self.silent.index(self.earliest)], self.earliest.data)
        signal, strain, data = self.data(item, first)
        rows, snrs = [], {}
        for analysis in analyses:
            try:
                likelihood = self.likelihood(analysis, data)
            except NoiseCheckError as error:
                return {"vetoed": str(error)}
            result = sample(self.study, likelihood, analysis.name, folder)
            if analysis.start not in snrs:
                snrs[analysis.start] = self.optimal_snr(strain, likelihood)
            names = dict.fromkeys([*REMNANT, *result.search_parameter_keys, *likelihood.model.amplitude_names])
            row = labels(analysis) | {"start_seconds": likelihood.settings.start_seconds}
            row |= {"snr_at_start": snrs[analysis.start], "log_bayes_factor": full_log_bayes_factor(result)}
            row["log_bayes_factor_err"] = float(result.log_evidence_err)
            shared = [name for name in names if name in result.posterior and name != SOURCE]
            rows.append(row | _recovery(result.posterior, _truth(signal, likelihood), shared))
        return {"snr": signal.snr or self.optimal_snr(strain, first), "rows": rows}

    def _outside(self, row: Mapping[str, Any]) -> str:
        """The parameters of one analysis whose true values its priors exclude."""
        if "modes" not in row:
            return ""
        priors = self.first_of(model_name(row["modes"], row["variant"]))[1].all_priors
        true = {name: row[f"{name}_true"] for name in priors if f"{name}_true" in row}
        bounded = (name for name in true if priors[name].boundary != "periodic")
        return " ".join(name for name in bounded if not priors[name].minimum <= true[name] <= priors[name].maximum)

    def _table(self, records: Mapping[str, Record]) -> pd.DataFrame:
        rows = []
        for item in self.items:
            record = records[item.name]
            shared = {"trial": item.index} | {name: value for name, value in record.items() if name != "rows"}
            drawn = {f"drawn_{name}": value for name, value in item.signal.parameters.items()}
            for row in record.get("rows", [{}]):
                rows.append(shared | row | {_OUTSIDE: self._outside(row), "value": item.index} | drawn)
        return pd.DataFrame(rows)

    def finish(self, records: Mapping[str, Record]) -> tuple[str, bool]:
        table = self._table(records)
        lost = sum("rows" not in records[item.name] for item in self.items)
        if lost < len(self.items):
            done, reference = table[table["modes"].notna()], self.analyses[0].model
            against_noise = done["log_bayes_factor"] / np.log(10)
            factors = log10_bayes_factors(done, reference)[0].where(model_names(done) != reference, against_noise)
            table.insert(1, "model", model_names(done))
            table["log10_bayes_factor"] = factors
        save_table(table.drop(columns=["modes", "variant", "choice", "value"], errors="ignore"), self.outdir / TRIALS)
        lines = [f"{lost} trials failed or were vetoed, and are left out. {TRIALS} says why."] if lost else []
        if lost < len(self.items):
            scores = self._scores(table[table["model"].notna()])
            save_table(scores, self.outdir / CAMPAIGN)
            shown = scores.filter(regex="^(model|start|snr|trials|efficiency|remnant_coverage|final_\\w+_bias)$")
            lines.insert(0, shown.to_string(index=False, float_format="{:.2f}".format, max_rows=40))
        lines += [*describe_outside(table), self.describe_noise(self._asked), f"Campaign: {self.outdir / CAMPAIGN}"]
        return "\n".join(lines), not any("error" in record for record in records.values())

    def _scores(self, table: pd.DataFrame) -> pd.DataFrame:
        """A row for each model, start and SNR. Signals that were not scaled are grouped in ranges of SNR."""
        scaled = self.items[0].signal.snr is not None
        bins = table["snr"] if scaled else pd.cut(table["snr"], _SNR_EDGES, labels=False, include_lowest=True)
        scores = {"snr": table["snr"], "start_seconds": table["start_seconds"]}
        scores |= {"efficiency": table["log10_bayes_factor"] > self._threshold, _OUTSIDE: table[_OUTSIDE] != ""}
        if "remnant_level" in table:
            scores["remnant_coverage"] = (table["remnant_level"] <= 0.9).where(table["remnant_level"].notna())
        for name in (column.removesuffix("_rank") for column in table.filter(regex="_rank$")):
            rank = table[f"{name}_rank"]
            scores[f"{name}_bias"] = (table[f"{name}_50"] - table[f"{name}_true"]) / table[f"{name}_std"]
            scores[f"{name}_coverage"] = rank.between(0.05, 0.95).where(rank.notna())
        groups = (
            pd.DataFrame(scores).astype(float).groupby([table["model"], table["start"], bins.rename("bin")], sort=False)
        )
        means = groups.mean()
        means.insert(1, "trials", groups.size())
        means = means.reset_index().drop(columns="bin")
        order = means["model"].map({model: place for place, model in enumerate(table["model"].unique())})
        return means.iloc[np.lexsort([means["snr"], means["start_seconds"], order])]
