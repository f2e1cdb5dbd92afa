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
from .studies.storage import replacing
from .studies.summary import headline_parameters, interval, model_names, summarise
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
    for name in headline_parameters(row):
        print(f"  {name:28}{interval(row, name)}")
    if "outside_training_range" in row:
        print(f"Outside the range of the surrogate's simulations: {row['outside_training_range']:.0%} of the posterior")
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
    from .report.page import Choices, write_report

    choices = Choices(read_full_signal(options.imr), options.relative_to, options.reference_time, options.reweight)
    page = write_report(options.path, options.outdir, choices, options.workers or available_cores())
    print(f"Report: {page}")
    return 0


def _train(options: Namespace, overrides: list[str]) -> int:
    from .report.surrogate import held_out_errors
    from .studies import training

    binaries, targets = training.read_simulations(options.table)
    if options.output.exists():
        raise RingdownError(f"{options.output} exists. Remove it, or choose another --output.")
    with replacing(options.output) as draft:
        text = training.fit(binaries, targets).to_json(options.credit or f"Fitted to {options.table.name}")
        draft.write_text(text, encoding="utf-8")
    print(f"Fits to {len(binaries)} simulations: {options.output}", flush=True)
    if options.folds > 1:
        errors, deviations = training.cross_validate(binaries, targets, options.folds)
        stem = options.output.with_name(f"{options.output.stem}_errors")
        held_out_errors(errors, stem)
        print(f"{options.folds}-fold cross-validation, drawn in {stem}.pdf:")
        print(training.scores(errors, deviations).to_string(float_format="{:.3g}".format))
    return 0


def dispatch(options: Namespace, overrides: list[str]) -> int:
    """Run a parsed command. `overrides` are bilby_pipe's options."""
    level = logger.level
    logger.setLevel("INFO" if options.verbose else "WARNING")
    if getattr(options, "outdir", None):
        overrides = [*overrides, "--outdir", str(options.outdir)]
    try:
        with threadpool_limits(1):
            return {"run": _run, "scan": _scan, "report": _report, "train": _train}[options.command](options, overrides)
    finally:
        logger.setLevel(level)
