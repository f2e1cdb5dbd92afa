"""One row of numbers for each result, and the table of them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import RingdownError
from ..models.variants import is_deviation, model_name
from ..modes import per_mode
from ..samplers.averaging import mean_error
from ..samplers.weights import effective_size
from .averaged import at_source, compare, is_averaged, source_evidences
from .evidence import full_log_bayes_factor
from .flags import SEPARATOR, self_checks
from .significance import mode_significances
from .stored import description, stored_settings

_NOT_SUMMARISED = {"log_likelihood", "log_prior", "log_marginal_over_profile", "start_delay", "outside_training_range"}
BY_SOURCE = "by_source"  # the column that holds each source's ln Bayes factor. It is saved as a file of its own
_MOST_FLAGGED = 5
_FACTOR = "log10_bayes_factor_vs_first"
_LEADING = [
    "modes",
    "variant",
    "start",
    "start_seconds",
    "log_bayes_factor",
    "log_bayes_factor_err",
    _FACTOR,
    "effective_samples",
    "flags",
]
TEXT_COLUMNS = ["model", "modes", "variant", "start", "choice", "value", "theory_parameters", "flags", "file", "error"]


def best_sample(posterior: pd.DataFrame) -> pd.Series:
    """The sample whose waveform, amplitudes included, has the highest likelihood."""
    optimal = posterior["network_optimal_snr"]
    return posterior.iloc[np.argmax(optimal * (posterior["network_matched_filter_snr"] - optimal / 2))]


def evidence_row(result: Any) -> dict[str, Any]:
    """The columns that name the analysis, and give its evidence and its noise check."""
    described, settings = description(result), stored_settings(result)
    row = {
        "modes": described["settings"]["modes"],
        "variant": described["variant"] or "",
        "start": settings.start,
        "start_seconds": settings.start_seconds,
        "log_bayes_factor": full_log_bayes_factor(result),
        "log_bayes_factor_err": float(result.log_evidence_err),
    }
    if is_averaged(result):
        # Merging parallel runs lowers bilby's error, though they all have the same sources.
        each, errors = source_evidences(result)
        row |= {"log_bayes_factor_err": mean_error(each, errors), "sources": len(each), BY_SOURCE: each.tolist()}
    for name, detector in sorted(described["detectors"].items()):
        row[f"{name}_whitened_variance"] = 0.0 if detector["noise_free"] else float(detector["whitened_variance"])
    return row


def summarise(result: Any) -> dict[str, Any]:
    """The evidence, the checks, and each parameter's 5, 50 and 95% points and its value (`_ml`) in the best sample."""
    posterior, described = result.posterior, description(result)
    if "network_optimal_snr" not in posterior:
        raise RingdownError(
            f"The result {result.label} lacks the generated parameters. Make it with "
            "generation-function = bilby_ringdown_fstat.generate_ringdown_parameters."
        )
    repeats = posterior.value_counts(list(result.search_parameter_keys)).to_numpy(float)
    effective = min(effective_size(repeats), result.meta_data.get("effective_samples", np.inf))
    row = evidence_row(result) | {"effective_samples": round(effective)}
    if "spectrum_parameters" in described:
        row["theory_parameters"] = described["spectrum_parameters"]
    if "outside_training_range" in posterior:
        row["outside_training_range"] = float(posterior["outside_training_range"].mean())
    names = [name for name in posterior.select_dtypes("floating") if name not in _NOT_SUMMARISED]
    names = [name for name in names if not name.startswith(("latent_", "amplitude_quantile"))]
    names.sort(key=lambda name: (not name.startswith("final"), name.endswith("snr"), name))
    typical, points = at_source(result), np.quantile(posterior[names], [0.05, 0.5, 0.95], axis=0)
    best, sigmas = best_sample(typical.posterior), mode_significances(result)
    row |= {f"significance_{mode}": value for mode, value in sigmas.items()} | self_checks(result, best, sigmas)
    for name, (low, median, high) in zip(names, points.T.tolist(), strict=True):
        if low != high or name in ("final_mass", "final_spin"):
            row |= {f"{name}_05": low, f"{name}_50": median, f"{name}_95": high, f"{name}_ml": float(best[name])}
    return row


def model_names(table: pd.DataFrame) -> pd.Series:
    """Each row's model as it is typed, such as `220+200+delta_frequency_200`."""
    return pd.Series(map(model_name, table["modes"], table["variant"], strict=True), index=table.index)


def _partners(table: pd.DataFrame, reference: str) -> pd.DataFrame:
    """For each row, that of the model `reference` at the same start and choices."""
    keys = [name for name in ("start", "choice", "value") if name in table]
    return table[keys].merge(table[model_names(table) == reference], on=keys, how="left").set_index(table.index)


def source_comparisons(table: pd.DataFrame, reference: str) -> pd.DataFrame:
    """The columns of `compare`, for the rows that are averaged over sources."""
    if BY_SOURCE not in table:
        return pd.DataFrame(index=table.index)
    pairs = pd.concat([table[BY_SOURCE], _partners(table, reference)[BY_SOURCE]], axis=1).dropna()
    return pd.DataFrame([compare(*map(np.array, pair)) for pair in pairs.to_numpy()], pairs.index).reindex(table.index)


def log10_bayes_factors(table: pd.DataFrame, reference: str) -> tuple[pd.Series, pd.Series]:
    """Each row against the model `reference` at the same start and choices, and the error. NaN where there is none."""
    theirs = _partners(table, reference)
    error = np.hypot(table["log_bayes_factor_err"], theirs["log_bayes_factor_err"]) * (model_names(table) != reference)
    # The two models' errors from the number of sources mostly cancel.
    error = source_comparisons(table, reference).get(f"{_FACTOR}_err", error / np.log(10))
    return (table["log_bayes_factor"] - theirs["log_bayes_factor"]) / np.log(10), error


def tabulate(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """The table of summary.csv. The first row's model is the reference."""
    table = pd.DataFrame(list(rows))
    table = table.reindex(columns=list(dict.fromkeys([*_LEADING, *table.columns])))
    reference = model_names(table).iloc[0]
    table[_FACTOR] = log10_bayes_factors(table, reference)[0]
    place = _LEADING.index(_FACTOR) + 1
    return pd.concat([table.iloc[:, :place], source_comparisons(table, reference), table.iloc[:, place:]], axis=1)


def read_table(path: Any) -> pd.DataFrame:
    """One of our CSV files, with labels such as `220` kept as text."""
    table = pd.read_csv(path, dtype=dict.fromkeys(TEXT_COLUMNS, str))
    return table.fillna(dict.fromkeys(TEXT_COLUMNS, "")).copy()


def headline_parameters(row: Mapping[str, Any]) -> list[str]:
    """Those that a short summary of this row shows."""
    binary = ["total_mass", "mass_ratio", "luminosity_distance", "chi_eff", "chi_p"]
    modes, amplitudes = row["modes"].split("+"), []
    for mode in modes:
        spectrum = ["frequency", "damping_time"] if mode.startswith("ds") else []
        free = np.isfinite(row.get(f"ellipticity_{mode}_50", np.nan))
        amplitudes += per_mode([mode], *spectrum, *(["total_amplitude", "ellipticity"] if free else ["amplitude"]))
    deviations = [*filter(is_deviation, row["variant"].split("+")), *str(row.get("theory_parameters") or "").split()]
    names = ["final_mass", "final_mass_source", "final_spin", *deviations, *binary, *amplitudes]
    names.append("network_matched_filter_snr")
    return [name for name in names if np.isfinite(row.get(f"{name}_50", np.nan))]


def interval(row: Mapping[str, Any], name: str) -> str:
    """The median and 90% interval, to two digits of its width."""
    low, median, high = (row[f"{name}_{point}"] for point in ("05", "50", "95"))
    if name.startswith(("amplitude", "total_amplitude")) or 0 < max(abs(low), abs(high)) < 1e-6:
        return f"{median:.2e} ({low:.2e} to {high:.2e})"
    digits = max(0, 1 - int(np.floor(np.log10((high - low) / 2)))) if high > low else 3
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def significances(row: Mapping[str, Any]) -> dict[str, str]:
    """As text, for each mode of this row that has one."""
    sigmas = {mode: row.get(f"significance_{mode}", np.nan) for mode in row["modes"].split("+")}
    return {mode: f"{value:.1f} sigma" for mode, value in sigmas.items() if np.isfinite(value)}


def describe_checks(row: Mapping[str, Any]) -> str:
    """Each mode's significance and each flag of one analysis, as lines of text."""
    lines = [f"  {mode:28}{text}" for mode, text in significances(row).items()]
    lines[:0] = ["Significance of each mode:"] if lines else []
    flags = [f"Flag: {flag}." for flag in row["flags"].split(SEPARATOR) if flag]
    return "\n".join([*lines, *(flags or ["Flags: none."])])


def flagged(table: pd.DataFrame) -> pd.DataFrame:
    """The model, start and flags of each analysis that has any. A table of an earlier release has none."""
    flags = table.reindex(columns=["flags"])["flags"].fillna("")
    return pd.DataFrame({"Model": model_names(table), "Start": table["start"], "Flags": flags})[flags != ""]


def describe_flags(table: pd.DataFrame) -> list[str]:
    """The first few flagged analyses of a scan, as lines of text."""
    found = flagged(table)
    lines = [f"  {model} from {start}: {flags}" for model, start, flags in found[:_MOST_FLAGGED].to_numpy()]
    return [f"{len(found)} of {len(table)} analyses are flagged, in the column `flags`:", *lines] if lines else []
