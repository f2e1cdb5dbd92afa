"""The `bilby_ringdown` command line. It imports nothing heavy until the arguments are known to be good."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import __version__
from .errors import RingdownError, SamplingError

_OVERRIDES = "Other options go to bilby_pipe and override the ini file, such as --sampling-seed 1."
_FULL_SIGNAL = "full-signal samples: text tables, or bilby or PESummary files (file.h5:label picks one run)"


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bilby_ringdown", description="Ringdown analyses from a bilby_pipe ini file.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, epilog: str | None) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)
        added.add_argument("--verbose", action="store_true", help="show bilby's and bilby_pipe's logs")
        return added

    run = command("run", "one analysis, in one process", _OVERRIDES)
    scan = command("scan", "every model at every start time, on all cores", _OVERRIDES)
    report = command("report", "a page of figures and tables for one result or a scan", None)
    for each in (run, scan):
        each.add_argument("ini", type=Path)
        each.add_argument("--outdir", type=Path, help="where results go (default: the ini file's outdir)")
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    scan.add_argument(
        "--modes",
        metavar="MODEL",
        help="such as 220 220+200 220+200+delta_frequency_200, or precessing aligned aligned+means. "
        "The first is the reference. "
        "MODEL@8M:14M:2M gives one its own starts",
        **many,
    )
    scan.add_argument("--start", help="delays or ranges with both ends included, such as 8M:20M:2M", **many)
    scan.add_argument(
        "--robustness", action="store_true", help="repeat under other analysis choices, and give the spread"
    )
    scan.add_argument("--imr", metavar="FILE", help=f"for --robustness, {_FULL_SIGNAL}", **many)
    report.add_argument("path", type=Path, help="a result file, a scan's folder, or an outdir with one result")
    report.add_argument("--outdir", type=Path, help="where report.html goes (default: beside the input)")
    report.add_argument("--imr", metavar="FILE", help=_FULL_SIGNAL, **many)
    report.add_argument("--relative-to", metavar="MODEL", help="models to compare with (default: the first)", **many)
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
    train = command("train", "fit the precessing template's surrogate to a table of simulations", None)
    train.add_argument("table", type=Path, help="a text table; docs/precessing.md lists its columns")
    train.add_argument("--output", type=Path, default=Path("surrogate.json"), help="default: %(default)s")
    train.add_argument(
        "--folds", type=int, choices=range(1, 21), default=10, metavar="N", help="of cross-validation; 1 skips it"
    )
    train.add_argument("--credit", help="the origin of the simulations, stored in the file")
    for each in (scan, report):
        each.add_argument("--workers", type=_positive, help="processes (default: one for each core)")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0, 1 if an analysis failed, or 2 for bad input."""
    given = sys.argv[1:] if arguments is None else arguments
    parser = _parser()
    # A leading space stops argparse from taking a negative delay, such as -2M, for an option.
    options, overrides = parser.parse_known_args([re.sub(r"^(?=-[\d.])", " ", word) for word in given])
    if options.command in ("report", "train") and overrides:
        parser.error(f"unrecognized arguments: {' '.join(overrides)}")
    if "--submit" in overrides:
        parser.error("bilby_ringdown runs on this machine. To submit one analysis, use bilby_pipe --submit")
    if options.command == "scan" and options.imr and not options.robustness:
        parser.error("--imr is used by scan --robustness, and by report")
    from . import commands

    try:
        return commands.dispatch(options, overrides)
    except (RingdownError, SamplingError, OSError) as error:
        print(f"bilby_ringdown: {error}", file=sys.stderr)
        return 1 if isinstance(error, SamplingError) else 2
    except KeyboardInterrupt:
        print("Interrupted. Finished results are kept, and the same command resumes.", file=sys.stderr)
        return 130
