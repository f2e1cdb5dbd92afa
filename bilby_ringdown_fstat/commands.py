"""What each `bilby_ringdown` command does and prints."""

from argparse import Namespace
from pathlib import Path

import pandas as pd
from bilby.core.utils import logger
from threadpoolctl import threadpool_limits

from .errors import RingdownError
from .studies import robustness
from .studies.full_signal import read_full_signal
from .studies.ini import load_study
from .studies.plan import plan
from .studies.scan import ROBUSTNESS, SUMMARY, Runner, scan
from .studies.summary import interval, model_names, summarise
from .studies.workers import available_cores


def _run(options: Namespace, overrides: list[str]) -> int:
    study = load_study(options.ini, overrides)
    analysis, *others = plan(study.ringdown, study.priors, [], [])
    if others:
        raise RingdownError("`start` is one delay. For a range, use bilby_ringdown scan --start.")
    runner = Runner(study, [analysis], Path(study.arguments.outdir))
    label = study.arguments.label
    result, reused = runner.result(analysis, label)
    row = summarise(result)
    print(f"{label}: {analysis.model} from {analysis.start}, {row['effective_samples']} effective samples")
    print(f"ln Bayes factor against noise: {row['log_bayes_factor']:.2f} +/- {row['log_bayes_factor_err']:.2f}")
    print("Medians and 90% intervals:")
    amplitudes = [f"amplitude_{mode}" for mode in analysis.modes]
    for name in ["final_mass", "final_spin", *analysis.deviations, *amplitudes, "network_matched_filter_snr"]:
        if text := interval(row, name):
            print(f"  {name:28}{text}")
    print(f"Result{' (stored earlier, from the same data and settings)' if reused else ''}: {runner.path(label)}")
    return 0


def _print_scan(table: pd.DataFrame, outdir: Path) -> None:
    table = table.assign(model=model_names(table))
    plain, reference = table[table["choice"] == ""], table["model"].iloc[0]
    compared = robustness.comparisons(plain, reference)
    grid = compared.pivot(index="model", columns="start", values="log10_bayes_factor")
    grid = grid.reindex(index=compared["model"].unique(), columns=plain.sort_values("start_seconds")["start"].unique())
    print(f"log10 Bayes factor against {compared['against'].iloc[0]}:")
    print(grid.rename_axis(None).to_string(float_format="{:.2f}".format, na_rep="", max_rows=40, max_cols=14))
    print(f"Summary: {outdir / SUMMARY}")
    if len(plain) < len(table):
        spread = robustness.spread(robustness.comparisons(table, reference))
        print("\nSpread of log10 B, and of the median mass, over the analysis choices:")
        print(spread.to_string(index=False, float_format="{:.1f}".format, max_rows=40))
        print(f"Every variation: {outdir / ROBUSTNESS}")


def _scan(options: Namespace, overrides: list[str]) -> int:
    full_signal = read_full_signal(options.imr)
    study = load_study(options.ini, overrides)
    analyses = plan(study.ringdown, study.priors, options.modes, options.start)
    if options.robustness:
        analyses = robustness.with_variations(study, analyses, full_signal)
    outdir = Path(study.arguments.outdir)
    table = scan(study, analyses, outdir, options.workers or available_cores())
    _print_scan(table, outdir)
    if failed := (table["error"] != "").sum():
        print(f"{failed} of {len(table)} analyses failed. The column `error` says why.")
    return 1 if failed else 0


def _report(options: Namespace, overrides: list[str]) -> int:
    from .report.page import write_report

    workers, full_signal = options.workers or available_cores(), read_full_signal(options.imr)
    page = write_report(options.path, options.outdir, full_signal, options.relative_to, options.reference_time, workers)
    print(f"Report: {page}")
    return 0


def dispatch(options: Namespace, overrides: list[str]) -> int:
    """Run a parsed command. `overrides` are bilby_pipe's options."""
    level = logger.level
    logger.setLevel("INFO" if options.verbose else "WARNING")
    if options.outdir:
        overrides = [*overrides, "--outdir", str(options.outdir)]
    try:
        with threadpool_limits(1):
            return {"run": _run, "scan": _scan, "report": _report}[options.command](options, overrides)
    finally:
        logger.setLevel(level)
