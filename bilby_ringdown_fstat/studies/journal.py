"""Records in a file that only grows, a line of JSON each, so that a kill loses at most the line being written."""

import json
from contextlib import suppress
from pathlib import Path

from .work import Record

FORMAT_VERSION = 1


def read_journal(path: Path) -> dict[str, Record]:
    """The last record of each name."""
    found = {}
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError):  # a line that a kill cut short
            entry = json.loads(line)
            found[entry["name"]] = entry["record"]
    return found


def append(path: Path, name: str, record: Record) -> None:
    """The line break comes first, to end any line that was cut short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write("\n" + json.dumps({"format_version": FORMAT_VERSION, "name": name, "record": record}))
