"""The `bilby_ringdown` command line. It imports nothing heavy until the arguments are known to be good."""

import argparse
import atexit
import gc
import math
import re
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import __version__
from .errors import RingdownError, SamplingError

_OVERRIDES = "Other options go to bilby_pipe and override the ini file, such as --sampling-seed 1."
_FULL_SIGNAL = "full-signal samples: text tables, or the files of PESummary and others (file.h5:label picks one run)"
_MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_SPAN: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("FROM", "TO")}
_SPAN_HELP = "seconds from the trigger time (default: all of the data-dict files, or else 512 s on each side)"


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def _command(commands: Any, name: str, summary: str, ini: bool = False) -> argparse.ArgumentParser:
    epilog = _OVERRIDES if ini else None
    added = commands.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)
    if ini:
        added.add_argument("ini", type=Path)
        added.add_argument("--outdir", type=Path, help="where results go (default: the ini file's outdir)")
    added.add_argument("--verbose", action="store_true", help="show bilby's and bilby_pipe's logs, and tracebacks")
    return added


def _workers(command: argparse.ArgumentParser) -> None:
    command.add_argument("--workers", type=_count, help="processes (default: one for each core)")


def _scanned(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--modes",
        metavar="MODEL",
        help="such as 220 220+200 220+200+delta_frequency_200, postmerger, or precessing aligned aligned+means. "
        "MODEL@8M:14M:2M gives one its own starts",
        **_MANY,
    )
    command.add_argument("--start", help="delays or ranges with both ends included, such as 8M:20M:2M", **_MANY)
    command.add_argument("--submit", action="store_true", help="run as an HTCondor DAG, which ends with the report")
    command.add_argument(
        "--job-minutes", type=_positive, default=15, metavar="MINUTES", help="of each job (default: %(default)s)"
    )
    _workers(command)


def _study(commands: Any, name: str, summary: str, samples: str) -> argparse.ArgumentParser:
    command = _command(commands, name, summary, ini=True)
    _scanned(command)
    command.add_argument("--imr", metavar="FILE", help=f"{samples}, {_FULL_SIGNAL}", **_MANY)
    return command


def _trials(command: argparse.ArgumentParser) -> None:
    command.add_argument("--trials", type=_count, default=500, help="default: %(default)s")
    command.add_argument("--noise", choices=["simulated", "off-source"], default="simulated", help="default: simulated")
    command.add_argument("--span", help=f"of the off-source strain, in {_SPAN_HELP}", **_SPAN)


def _add_studies(commands: Any) -> None:
    _command(commands, "run", "one analysis, in one process", ini=True)
    scan = _study(commands, "scan", "every model at every start time, against the first model", "for --robustness")
    scan.add_argument(
        "--robustness", action="store_true", help="repeat under other analysis choices, and give the spread"
    )
    background = _study(commands, "background", "a scan, and its false-alarm probability", "the recommended null")
    background.add_argument("--null", required=True, metavar="MODEL", help="the model to compare with, such as 220")
    background.add_argument(
        "--tail", action="store_true", help="add weighted trials, which reach probabilities far below 1 / trials"
    )
    _trials(background)
    campaign = _study(commands, "campaign", "bias, coverage and efficiency on simulated signals", "the population")
    campaign.add_argument(
        "--population", type=Path, metavar="FILE", help="a prior file of injections (default: the last model's prior)"
    )
    campaign.add_argument("--snr", type=_positive, help="scale signals to these SNRs, from the earliest start", **_MANY)
    campaign.add_argument("--threshold", type=float, default=1, help="log10 B that is a detection (default: 1)")
    campaign.add_argument(
        "--peak",
        choices=["observed", "face-on"],
        default="observed",
        help="whose peak of h+^2 + hx^2 a full signal's starts count from (default: observed)",
    )
    _trials(campaign)


def _add_report(commands: Any) -> None:
    report = _command(commands, "report", "a page of figures and tables for a result or a study")
    report.add_argument("path", type=Path, help="a result file, a study's folder, or an outdir with one result")
    report.add_argument("--outdir", type=Path, help="where report.html goes (default: beside the input)")
    report.add_argument("--imr", metavar="FILE", help=_FULL_SIGNAL, **_MANY)
    report.add_argument("--relative-to", metavar="MODEL", help="models to compare with (default: the first)", **_MANY)
    report.add_argument(
        "--reference-time", help="the delay to which amplitudes are carried (default: the middle start)"
    )
    report.add_argument(
        "--reweight",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="show a binary's parameters under full-signal priors, with component masses in this range",
    )
    _workers(report)


def _add_preparation(commands: Any) -> None:
    init = _command(commands, "init", "write an ini file from a full-signal analysis")
    init.epilog = "Other options are bilby_pipe's and go into the file, such as --data-dict or --accounting."
    init.add_argument("samples", help="a PESummary, bilby, PyCBC, LALInference or GWTC-1 file, or a text table")
    init.add_argument("--run", metavar="LABEL", help="which, if a PESummary file has several")
    init.add_argument("--outdir", type=Path, required=True, help="for the ini file, its table of sources and the PSDs")
    init.add_argument("--sources", type=_count, default=200, metavar="N", help="to average over (default: %(default)s)")
    init.add_argument("--unchecked", action="store_true", help="read no strain, and trust the samples' own times")
    psd = _command(commands, "psd", "estimate the PSDs from a long stretch of strain", ini=True)
    psd.add_argument("--span", help=f"in {_SPAN_HELP}", **_SPAN)
    psd.add_argument("--segment", type=_positive, metavar="SECONDS", help="of Welch's method (default: up to 8)")


def _bound(command: argparse.ArgumentParser) -> None:
    command.add_argument("--parameter", metavar="NAME", help="up to three (default: the model's deviations)", **_MANY)
    rule = command.add_argument_group("which events enter a bound")
    rule.add_argument("--earliest", metavar="DELAY", help="start (default: 20M; 10M with an overtone; postmerger 0M)")
    rule.add_argument("--least-snr", type=float, metavar="SNR", help="from that start (default: 8)")
    rule.add_argument("--exclude", metavar="NAME", help="events to leave out", **_MANY)
    command.add_argument(
        "--combined-sources", type=_count, default=20, metavar="N", help="of each event, in a bound (default: 20)"
    )


def _add_catalogues(commands: Any) -> None:
    catalogue = _command(commands, "catalogue", "every event of a table, from its files to the combined bound")
    catalogue.epilog = "Other options are bilby_pipe's and apply to every event, such as --accounting."
    catalogue.add_argument("table", type=Path, help="events.csv, with the columns name, and ini or samples")
    catalogue.add_argument("--outdir", type=Path, default=Path("catalogue"), help="default: %(default)s")
    _scanned(catalogue)
    catalogue.add_argument("--prior-dict", metavar="DICT", help="priors to add to each event's own")
    catalogue.add_argument("--extra-likelihood-kwargs", metavar="DICT", help="settings to add to each event's own")
    catalogue.add_argument("--sources", type=_count, default=200, metavar="N", help="that init takes (default: 200)")
    catalogue.add_argument("--no-reports", action="store_true", help="leave out each event's own report")
    catalogue.add_argument("--table-start", metavar="DELAY", help="of the page and LaTeX table (default: the rule's)")
    _bound(catalogue)
    combine = _command(commands, "combine", "a joint and a hierarchical posterior from several events")
    combine.add_argument("results", type=Path, nargs="+", help="a result or a scan for each event, or catalogues")
    combine.add_argument("--model", help="which of a scan's (default: the only one with a deviation)")
    combine.add_argument("--label", metavar="NAME", help="one for each event (default: their own names)", **_MANY)
    combine.add_argument("--outdir", type=Path, default=Path(), help="default: the working folder")
    _bound(combine)
    _workers(combine)


def _add_tools(commands: Any) -> None:
    export = _command(commands, "export", "write a result as an ArviZ netCDF file")
    export.add_argument("result", type=Path, help="a result file, or an outdir with one")
    export.add_argument("--output", type=Path, help="default: beside the result")
    train = _command(commands, "train", "fit the precessing template's surrogate to a table of simulations")
    train.add_argument("table", type=Path, help="a text table; docs/precessing.md lists its columns")
    train.add_argument("--output", type=Path, default=Path("surrogate.json"), help="default: %(default)s")
    train.add_argument(
        "--folds", type=int, choices=range(1, 21), default=10, metavar="N", help="of cross-validation; 1 skips it"
    )
    train.add_argument("--credit", help="the origin of the simulations, stored in the file")
    fit = _command(commands, "fit-postmerger", "fit the post-merger template to LALSuite's IMRPhenomTHM")
    fit.add_argument("--output", type=Path, default=Path("envelopes.json"), help="default: %(default)s")
    job = _command(commands, "job", "one step of a DAG, as HTCondor runs it")
    job.add_argument("step", choices=["run", "finish", "report", "catalogue"])
    job.add_argument("target", nargs="?", help="the job's number, or the result")
    _workers(job)


def _misuse(options: argparse.Namespace, overrides: list[str]) -> str | None:
    if overrides and "ini" not in options and options.command not in ("init", "catalogue"):
        return f"unrecognized arguments: {' '.join(overrides)}"
    if "--submit" in overrides and "ini" in options:
        return f"{options.command} runs on this machine. To submit one analysis, use bilby_pipe --submit"
    if options.command == "scan" and options.imr and not options.robustness and not options.submit:
        return "--imr is used by scan --robustness, and by report"
    if getattr(options, "noise", None) == "simulated" and options.span:
        return "--span is for --noise off-source"
    return None


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0, 1 if an analysis failed, or 2 for bad input."""
    parser = argparse.ArgumentParser(prog="bilby_ringdown", description="Ringdown analyses from a bilby_pipe ini file.")
    parser.add_argument("--version", action="version", version=__version__)
    subcommands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add in (_add_preparation, _add_studies, _add_report, _add_catalogues, _add_tools):
        add(subcommands)
    # A leading space stops argparse from taking a negative delay, such as -2M, for an option.
    given = [re.sub(r"^(?=-[\d.])", " ", word) for word in (sys.argv[1:] if arguments is None else arguments)]
    options, overrides = parser.parse_known_args(given)
    if message := _misuse(options, overrides):
        parser.error(message)
    if arguments is None:  # a program of its own, whose libraries make a million objects that never die
        gc.set_threshold(2_000_000 if options.command == "run" else 100_000)  # only many analyses leave much to free
        atexit.register(gc.freeze)
    from . import commands

    try:
        return commands.dispatch(options, overrides)
    except (RingdownError, SamplingError, OSError) as error:
        if options.verbose:
            traceback.print_exc()
        print(f"bilby_ringdown: {error}", file=sys.stderr)
        return 1 if isinstance(error, SamplingError) else 2
    except KeyboardInterrupt:
        print("Interrupted. Finished results are kept, and the same command resumes.", file=sys.stderr)
        return 130
