"""The commands that run analyses, here or in a DAG."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from ..cluster import jobs
from ..errors import RingdownError
from ..models.priors import check_names
from ..modes import mode_of
from ..pipe.precompiled import receive
from ..results.full_signal import read_full_signal
from ..results.summary import BY_SOURCE, describe_checks, headline_parameters, interval, summarise
from ..samplers import tsnpe
from ..studies import manifest, robustness
from ..studies.outdir import Outdir
from ..studies.plan import plan, with_null
from ..studies.scan import Scan
from ..studies.study import Study
from ..studies.work import Work, run_here
from ..trials.background import Background
from ..trials.campaign import Campaign
from ..trials.tail import tail_count
from .present import write_page


def run(options: Namespace, overrides: list[str]) -> int:
    study = Study.read(options.ini, overrides)
    analysis, *others = plan(study.settings, study.priors, [], [])
    if others:
        raise RingdownError("`start` is one delay. For a range, use bilby_ringdown scan --start.")
    own = {None, *map(str, analysis.modes)}  # a scan leaves out the priors of other modes, but here they are a slip
    if analysis.modes:
        check_names(
            {name: prior for name, prior in study.priors.items() if mode_of(name) not in own}, analysis.modes, []
        )
    with Outdir(Path(study.arguments.outdir)) as outdir:
        outdir.release()  # runs with different labels may sample side by side
        work, label = Scan(study, [analysis], outdir.path).holding(), study.arguments.label
        stored = work.stored_result(analysis, label)
        result = stored or work.new_result(analysis, work.outdir, label)
        outdir.claim(wait=True)
        work.begin()
        manifest.begin(work.outdir, "run", study.describe(), work.file(analysis, label))
    row = summarise(result)
    print(f"{label}: {analysis.model} from {analysis.start}, {row['effective_samples']} effective samples")
    print(f"ln Bayes factor against noise: {row['log_bayes_factor']:.2f} +/- {row['log_bayes_factor_err']:.2f}")
    if "sources" in row:
        low, median, high = np.quantile(row[BY_SOURCE], [0.05, 0.5, 0.95])
        print(
            f"That is the mean over {row['sources']} sources. Their median is {median:.1f} ({low:.1f} to {high:.1f})."
        )
    print("Medians and 90% intervals:")
    for name in headline_parameters(row):
        print(f"  {name:28}{interval(row, name)}")
    print(describe_checks(row))
    if "outside_training_range" in row:
        print(f"Outside the range of the surrogate's simulations: {row['outside_training_range']:.0%} of the posterior")
    if "tsnpe" in result.meta_data:
        print(tsnpe.describe(result.meta_data["tsnpe"]))
    note = " (stored earlier, from the same data and settings)" if stored else ""
    print(f"Result{note}: {work.outdir / work.file(analysis, label)}")
    return 0


def _works(options: Namespace, study: Study, full_signal: dict[str, Any]) -> list[Work]:
    """What `scan`, `background` or `campaign` has to do."""
    analyses, outdir = plan(study.settings, study.priors, options.modes, options.start), Path(study.arguments.outdir)
    if options.command == "scan":
        varied = robustness.with_variations(study, analyses, full_signal) if options.robustness else analyses
        return [Scan(study, varied, outdir).prepare()]
    span = (options.span or ()) if options.noise == "off-source" else None
    if options.command == "background":
        event = Scan(study, with_null(study.settings, study.priors, options.null, analyses), outdir).prepare()
        tail = tail_count(options.trials) if options.tail else 0
        return [event, Background(event.holding(), options.trials, full_signal, span, tail, options.workers)]
    if len(full_signal) + bool(options.population) > 1:
        raise RingdownError("A campaign has one population: a --population file, or one set of --imr samples.")
    population = next(iter(full_signal.values()), options.population)
    chosen = (options.trials, population, options.snr, options.threshold, span, options.peak == "face-on")
    return [Campaign(study, analyses, outdir, *chosen)]


def _print(outcomes: Any) -> int:
    succeeded = True
    for text, fine in outcomes:
        print(text, flush=True)
        succeeded &= fine
    return 0 if succeeded else 1


def scan(options: Namespace, overrides: list[str]) -> int:
    if options.submit:
        from ..cluster import dag

        cluster = dag.cluster_options(options.ini, overrides)
    full_signal, study = read_full_signal(options.imr), Study.read(options.ini, overrides)
    with Outdir(Path(study.arguments.outdir)) as outdir:
        works = _works(options, study, full_signal)
        outdir.claim()
        for work in works:
            jobs.salvage(work)
        if options.submit:  # which may yet be refused. The DAG's last job waits for the outdir
            described = manifest.content(options.command, study.describe())
            print(dag.submit(works, cluster, options.job_minutes, full_signal, described))
        manifest.begin(outdir.path, options.command, study.describe())
        for work in works:
            work.begin()
        return 0 if options.submit else _print(run_here(work, options.workers) for work in works)


background = campaign = scan


def job(options: Namespace, overrides: list[str]) -> int:
    """The steps that a DAG runs."""
    if options.step == "run":
        jobs.run_job(int(options.target), options.workers)
        return 0
    if options.step == "finish":
        planned, outdir = jobs.load_plan(Path()), Outdir(Path("..", "..").resolve())
        with outdir.for_own_dag():
            status = _print(jobs.finish(planned, outdir.path))
            if planned.full_signal is not None:
                write_page(outdir.path, None, options.workers, full_signal=planned.full_signal)
        return status
    if options.step == "catalogue":
        from .catalogues import finish_dag

        return finish_dag(options.workers)
    result = Path(options.target)
    receive(result.parents[1])
    write_page(result, result.parents[1] / "report" / result.stem.removesuffix("_result"), 1)
    # HTCondor would send its copy of the result back over the original, which an eviction could then cut short.
    scratch = os.environ.get("_CONDOR_SCRATCH_DIR")
    if scratch and result.resolve().is_relative_to(Path(scratch).resolve()) and Path(scratch, ".job.ad").exists():
        result.unlink()
    return 0
