"""What a report is made from: a scan's folder, or one result."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..errors import RingdownError
from ..storage import read_result
from ..studies.scan import ROBUSTNESS, SUMMARY
from ..studies.summary import read_table, summarise, tabulate


@dataclass(frozen=True)
class Source:
    """The summary table, whose column `file` is relative to `folder`, and the robustness table if there is one."""

    title: str
    folder: Path
    table: pd.DataFrame
    robustness: pd.DataFrame | None


def _only_result(folder: Path) -> Path:
    """That of `bilby_ringdown run`, or bilby_pipe's final one."""
    for pattern in ("final_result/*_result.*", "*_result.*", "result/*_result.*"):
        found = sorted(path for path in folder.glob(pattern) if path.suffix in (".hdf5", ".json", ".pkl"))
        if len(found) == 1:
            return found[0]
        if found:
            raise RingdownError(
                f"{folder} has {len(found)} results and no {SUMMARY}. Name one, or run its scan again to finish it."
            )
    raise RingdownError(f"{folder} has neither a scan's {SUMMARY} nor a result.")


def read_source(path: Path) -> Source:
    """Read a scan's tables, or make the table of one result."""
    if (path / SUMMARY).is_file():
        varied = read_table(path / ROBUSTNESS) if (path / ROBUSTNESS).is_file() else None
        return Source(path.resolve().name, path, read_table(path / SUMMARY), varied)
    file = _only_result(path) if path.is_dir() else path
    result = read_result(file)
    row = summarise(result) | {"file": file.name, "error": ""}
    return Source(result.label, file.parent, tabulate([row]), None)
