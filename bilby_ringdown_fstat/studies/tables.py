"""Text tables of numbers, as people save them."""

import io
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import RingdownError

_COMMENT = re.compile(r"(^|\s)#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #VALUE!


def read_text_table(path: Path, landmarks: Collection[str]) -> pd.DataFrame:
    """A table separated by spaces, tabs, commas or semicolons, with its column names in lower case.

    The header, with or without a #, is the last line near the top to name one of the `landmarks`.
    """
    lines = [line for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip(" \t,;")]
    named = [
        index for index, line in enumerate(lines[:-1][:200]) if set(re.findall(r"\w+", line.lower())) & set(landmarks)
    ]
    if not named:
        raise RingdownError(f"it needs column names, such as {next(iter(landmarks))}, and then rows of numbers")
    header = lines[named[-1]].lstrip("# \t").lower()
    body = "\n".join(_COMMENT.sub("", line) for line in lines[named[-1] + 1 :])
    separator = next((mark for mark in ";," if mark in header), r"\s+")
    # Where commas do not separate columns, they can only be decimal marks.
    decimal = "," if separator != "," and "," in body and "." not in body else "."
    table = pd.read_csv(io.StringIO(f"{header}\n{body}"), sep=separator, decimal=decimal, skipinitialspace=True)
    if not table.index.equals(pd.RangeIndex(len(table))):  # pandas takes unnamed leading columns for the index
        raise RingdownError("its rows have more columns than its header has names")
    return table.rename(columns=str.strip)


def numbers(column: pd.Series) -> pd.Series:
    """The column as finite numbers."""
    values = pd.to_numeric(column, errors="coerce").astype(float)
    if not np.isfinite(values).all():
        row = int(np.isfinite(values).argmin())
        raise RingdownError(f"row {row + 1} has '{column.iloc[row]}' for {column.name}, which is not a number")
    return values
