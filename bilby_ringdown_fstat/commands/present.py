"""The commands that read finished results."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..errors import RingdownError
from ..results.full_signal import read_full_signal
from ..storage import read_result, replacing
from ..studies.manifest import only_result


def write_page(path: Path, outdir: Path | None, workers: int, **choices: Any) -> None:
    from ..report.content import Choices
    from ..report.page import write_report

    print(f"Report: {write_report(path, outdir, Choices(**choices), workers)}")


def report(options: Namespace, overrides: list[str]) -> int:
    choices = {"relative_to": options.relative_to, "reference_time": options.reference_time}
    choices |= {"full_signal": read_full_signal(options.imr), "component_masses": options.reweight}
    write_page(options.path, options.outdir, options.workers, **choices)
    return 0


def export(options: Namespace, overrides: list[str]) -> int:
    from ..results.export import to_inference_data

    file = only_result(options.result)
    output = options.output or file.with_suffix(".nc")
    if output.exists():
        raise RingdownError(f"{output} exists. Remove it, or choose another --output.")
    with replacing(output) as draft:
        to_inference_data(read_result(file)).to_netcdf(draft, engine="h5netcdf")
    print(f"ArviZ file: {output}")
    return 0
