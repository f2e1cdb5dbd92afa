"""One event of a catalogue: set up, and then scanned here or packed into a DAG. Whatever goes wrong stays its own."""

import json
import traceback
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import asdict, dataclass, field, replace
from logging import StreamHandler
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bilby.core.utils import logger

from .. import __version__
from ..cluster import jobs
from ..errors import RingdownError, SamplingError
from ..report.content import Choices
from ..report.page import write_report
from ..results.cells import POINTS
from ..results.full_signal import read_full_signal
from ..results.summary import read_table
from ..storage import digest, replacing
from ..studies import manifest
from ..studies.outdir import Outdir
from ..studies.plan import plan
from ..studies.scan import Scan
from ..studies.study import Study
from ..studies.work import run_here
from .entries import Entry
from .names import EVENTS, LOG, REPORT, UNFINISHED
from .request import Request
from .set_up import Init, set_up

_STATE = "event.json"


@dataclass
class State:
    """event.json: why the event failed, its full signal's remnant as columns, and what its report was made from."""

    error: str = ""
    full_signal: dict[str, float] = field(default_factory=dict)
    reported: str = ""

    @classmethod
    def read(cls, folder: Path) -> State:
        """That of an event that has not begun is empty."""
        return cls(**json.loads((folder / _STATE).read_bytes())) if (folder / _STATE).exists() else cls()

    def save(self, folder: Path) -> None:
        """Whole, or not at all."""
        with replacing(folder / _STATE) as draft:
            draft.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Packed:
    """An event's part of the catalogue's DAG: the ini file and options that it is from, its folder, and its jobs."""

    ini: Path
    words: list[str]
    folder: Path | None = None
    jobs: int = 0


def event_folder(outdir: Path, entry: Entry) -> Path:
    """Where its results are."""
    return outdir / EVENTS / entry.label


def read_summary(folder: Path) -> tuple[pd.DataFrame | None, str]:
    """An event's summary, or else why it has none."""
    if error := State.read(folder).error:
        return None, error
    if not (folder / manifest.SUMMARY).is_file():
        return None, UNFINISHED
    return read_table(folder / manifest.SUMMARY), ""


def _remnant(full_signal: Mapping[str, pd.DataFrame]) -> dict[str, float]:
    """Of all the runs together."""
    samples = pd.concat([pd.DataFrame(dict(each)) for each in full_signal.values()] or [pd.DataFrame()])
    if "redshift" in samples:
        samples["final_mass_source"] = samples["final_mass"] / (1 + samples["redshift"])
    return {
        f"full_signal_{name}_{100 * point:02.0f}": float(np.nanquantile(samples[name], point))
        for name in ("final_mass", "final_mass_source", "final_spin")
        for point in POINTS
        if name in samples
    }


@contextmanager
def _logged(folder: Path) -> Iterator[None]:
    with (folder / LOG).open("w", buffering=1, encoding="utf-8") as log, redirect_stdout(log), redirect_stderr(log):
        handler = StreamHandler(log)
        logger.addHandler(handler)
        try:
            yield
        except Exception as error:
            expected = isinstance(error, RingdownError | SamplingError | OSError)
            print(error if expected else traceback.format_exc())
            raise
        finally:
            logger.removeHandler(handler)


def _stamp(folder: Path, state: State) -> str:
    return digest([__version__, (folder / manifest.SUMMARY).read_bytes(), state.full_signal])


def mark_reported(folder: Path) -> None:
    """Record that any report there shows the results as they now are."""
    state = State.read(folder)
    if not state.error and (folder / REPORT).exists() and (folder / manifest.SUMMARY).exists():
        replace(state, reported=_stamp(folder, state)).save(folder)


def _report(folder: Path, state: State, full_signal: Mapping[str, pd.DataFrame], wanted: bool, workers: int) -> None:
    """Draw it, unless the one that is there shows these very results."""
    if state.reported != _stamp(folder, state):
        (folder / REPORT).unlink(missing_ok=True)
    if wanted and not (folder / REPORT).exists() and (read_table(folder / manifest.SUMMARY)["error"] == "").any():
        write_report(folder, None, Choices(full_signal=full_signal), workers)
        mark_reported(folder)


def process(request: Request, outdir: Path, init: Init, workers: int, minutes: float | None, entry: Entry) -> Packed:
    """Do the event here; or with `minutes`, pack what is left of it into jobs of that length."""
    folder = event_folder(outdir, entry)
    with Outdir(folder) as held:
        held.claim()
        with _logged(folder):
            ini, words = set_up(entry, request, folder, init)
            full_signal = read_full_signal(entry.full_signal)
            state = State("", _remnant(full_signal), State.read(folder).reported)
            with chdir(ini.parent):
                if minutes:
                    from ..cluster import dag

                    inputs = dag.cluster_options(ini, words)
                study = Study.read(ini, words)
                analyses = plan(study.settings, study.priors, request.models, request.starts)
                scan = Scan(study, analyses, folder).prepare()
                jobs.salvage(scan)
                manifest.begin(folder, "scan", study.describe())
                state.save(folder)
                if minutes and not all(map(scan.stored_result, analyses)):
                    (folder / REPORT).unlink(missing_ok=True)
                    with dag.new_folder(folder) as part:
                        shown = full_signal if request.reports else None
                        count = dag.build([scan], inputs, minutes, shown, manifest.read_manifest(folder), part)
                    return Packed(ini, words, part, count)
                print(run_here(scan, workers)[0])
                _report(folder, state, full_signal, request.reports, workers)
    return Packed(ini, words)


def record_failure(folder: Path, error: Any) -> str:
    """Keep why an event failed, and return it."""
    expected = isinstance(error, RingdownError | SamplingError | OSError | RuntimeError)
    state = State.read(folder)
    state.error = " ".join(str(error).split()) if expected else f"{type(error).__name__}: {error}"
    state.save(folder)
    return state.error
