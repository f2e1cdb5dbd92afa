"""Text tables, as people save them."""

import csv
import gzip
import io
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from .arrays import Array
from .errors import RingdownError

_NUMBERS = re.compile(r"(?=.*(?:\d|nan))(?:[-+\d\s.,;\"e]|nan|inf)+(?:#|$)", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #VALUE!


def _lines(path: Path) -> list[str]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        return [line for line in file.read().splitlines() if line.strip(" \t,;")]


def _parse(header: str | None, lines: list[str]) -> pd.DataFrame:
    """The separator is that of the header, or else of the first row."""
    body = "\n".join(_COMMENT.sub("", line) if "#" in line else line for line in lines)
    first = header or body.partition("\n")[0].strip()
    spaced = not header and re.search(r"\d\s+[-+\d]", first)
    separator = next((mark for mark in ";," if mark in first and not spaced), r"\s+")
    # Where commas do not separate columns, they can only be decimal marks.
    decimal = "," if separator != "," and "," in body and "." not in body else "."
    options = {"sep": separator, "decimal": decimal, "skipinitialspace": True}
    return pd.read_csv(io.StringIO(f"{header or ''}\n{body}"), header=0 if header else None, **options)


def read_text_table(path: Path, landmarks: Collection[str]) -> pd.DataFrame:
    """A table separated by spaces, tabs, commas or semicolons, with its column names in lower case.

    The header, with or without a #, is the last line near the top to name one of the `landmarks`.
    """
    lines = _lines(path)
    # Between commas or semicolons, `Final Mass` is one name.
    heads = [line.lstrip("# \t").lower() for line in lines[:-1][:200]]
    heads = [re.sub(r"(?<=\w) (?=\w)", "_", head) if re.search("[,;]", head) else head for head in heads]
    named = [index for index, head in enumerate(heads) if set(re.findall(r"\w+", head)) & set(landmarks)]
    if not named:
        raise RingdownError(f"it needs column names, such as {next(iter(landmarks))}, and then rows of numbers")
    table = _parse(heads[named[-1]], lines[named[-1] + 1 :])
    if not table.index.equals(pd.RangeIndex(len(table))):  # pandas takes unnamed leading columns for the index
        raise RingdownError("its rows have more columns than its header has names")
    return table.rename(columns=str.strip)


def read_text_rows(path: Path, landmark: str) -> list[list[str]]:
    """The cells of a table of text, between commas, semicolons or tabs, from the header with the `landmark`."""
    lines = _lines(path)
    for index, line in enumerate(lines):
        separator = max(",;\t", key=line.count)
        body = [line.lstrip("# "), *(each for each in lines[index + 1 :] if not each.lstrip().startswith("#"))]
        rows = csv.reader(body, delimiter=separator, skipinitialspace=True)
        header = next(rows)
        if landmark in (cell.strip().lower() for cell in header):
            return [[cell.strip() for cell in row] for row in (header, *rows) if any(map(str.strip, row))]
    raise RingdownError(f"it needs a header with the column {landmark}, and commas between the columns")


def read_numbers(path: Path) -> tuple[str, Array]:
    """The text above a table of numbers, and its (rows, columns). They may be NaN or infinite."""
    try:
        lines = _lines(path)
        first = next((index for index, line in enumerate(lines) if _NUMBERS.match(line)), None)
        if first is None:
            raise ValueError("it has no rows of numbers")
        return "\n".join(lines[:first]), _parse(None, lines[first:]).dropna(axis=1, how="all").to_numpy(float)
    except ValueError as error:
        raise RingdownError(f"Cannot read {path}: {str(error).strip()}") from None


def numbers(column: pd.Series) -> pd.Series:
    """The column as finite numbers."""
    values = pd.to_numeric(column, errors="coerce").astype(float)
    if not np.isfinite(values).all():
        row = int(np.isfinite(values).argmin())
        raise RingdownError(f"row {row + 1} has '{column.iloc[row]}' for {column.name}, which is not a number")
    return values
