"""The lines of a new ini file that say where its strain and noise come from."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bilby
import numpy as np

from ..arrays import Array
from ..errors import RingdownError
from ..pipe.files import are_frames, read_psd
from ..pipe.options import detector_names, option_dict, strain_files

OPEN_DATA = "GWOSC"
_BILBY_CURVES = Path(bilby.gw.detector.__file__).with_name("noise_curves")
_READABLE = re.compile(r"[\w/.+*?@~-]+")  # bilby_pipe cannot read a path with a space, a comma or a colon in it
_DEGLITCHED = re.compile(r"glitch|bayeswave|T1700406", re.IGNORECASE)  # the last is the LVK's note on the subtraction


def ini_dict(values: Mapping[str, Any]) -> str:
    return "{" + ", ".join(f"{name}: {value}" for name, value in values.items()) + "}"


def chosen_detectors(arguments: Any, stored: Mapping[str, Any]) -> list[str]:
    """Those that the user names or gives strain for, and else the run's."""
    return detector_names(arguments) or list(option_dict(arguments, "data_dict")) or list(stored.get("detectors", []))


def channels(arguments: Any, detectors: Sequence[str], stored: Mapping[str, Any]) -> dict[str, str]:
    """Open data for a detector without files. In its files, the run's own channel, or a frame's only strain."""
    chosen = {}
    for name in detectors:
        files, channel = strain_files(arguments, name), stored.get("channels", {}).get(name, OPEN_DATA)
        chosen[name] = OPEN_DATA if not files else "STRAIN" if channel == OPEN_DATA else channel
        if files and are_frames(files):
            from gwpy.io.gwf import get_channel_names

            held = [each.partition(":")[2] for each in get_channel_names(str(files[0])) if "STRAIN" in each.upper()]
            chosen[name] = held[0] if len(held) == 1 else chosen[name]
    return chosen


def deglitched(stored: Mapping[str, Any]) -> dict[str, str]:
    """The run's channels from which a glitch was subtracted."""
    return {name: channel for name, channel in stored.get("channels", {}).items() if _DEGLITCHED.search(channel)}


def _usable(psd: Array) -> Array:
    """The rows that are a detector's noise, and not the padding that full-signal analyses put around the band."""
    rows = psd[np.isfinite(psd[:, 1]) & (psd[:, 1] > 0) & (psd[:, 1] < 1e-36)]
    if len(rows) < 2:
        raise RingdownError("A PSD has no values near a detector's 1e-46 / Hz. It may be an ASD.")
    return rows


def stored_psds(arguments: Any, detectors: Sequence[str], stored: Mapping[str, Any]) -> dict[str, Array]:
    """The run's (frequencies, 2) PSDs, unless the user gives others."""
    psds = {} if arguments.psd_dict else stored.get("psds", {})
    return {name: _usable(np.frombuffer(psds[name]).reshape(-1, 2)) for name in detectors if name in psds}


def given_psds(arguments: Any, detectors: Sequence[str]) -> dict[str, Array]:
    """Those of `psd-dict`, which may name bilby's own curves."""
    psds = {}
    for name, file in option_dict(arguments, "psd_dict").items():
        if name in detectors and file:
            path = Path(file) if Path(file).is_file() else _BILBY_CURVES / file
            if not path.is_file():
                raise RingdownError(f"psd-dict: there is no file {file}.")
            psds[name] = _usable(np.column_stack(read_psd(path)))
    return psds


def path_text(path: Any, outdir: Path) -> str:
    """Absolute, so that the ini file runs from any folder; or relative to its own, if bilby_pipe can read only that."""
    if isinstance(path, list):
        return "[" + ", ".join(path_text(each, outdir) for each in path) + "]"
    for text in (os.path.abspath(path), os.path.relpath(path, outdir)):
        if _READABLE.fullmatch(text):
            return text
    raise RingdownError(f"bilby_pipe cannot read the spaces or punctuation in {os.path.abspath(path)}. Move the file.")


def file_options(arguments: Any, written: Mapping[str, Path], outdir: Path) -> dict[str, str]:
    """The options that name files: the user's, and the PSDs that are `written` for them."""
    given = option_dict(arguments, "psd_dict").items()
    psds = {name: path_text(file, outdir) if Path(str(file)).is_file() else file for name, file in given}
    psds |= {name: path_text(file, outdir) for name, file in written.items()}
    strain = {name: path_text(files, outdir) for name, files in option_dict(arguments, "data_dict").items()}
    named = {"data-dict": strain, "psd-dict": psds}
    for option in ("spline_calibration_envelope_dict", "calibration_lookup_table"):
        named[option.replace("_", "-")] = {
            n: path_text(file, outdir) for n, file in option_dict(arguments, option).items()
        }
    lines = {name: ini_dict(files) for name, files in named.items() if files}
    others = {"prior-file": arguments.prior_file, "injection-file": arguments.injection_file}
    return lines | {name: path_text(file, outdir) for name, file in others.items() if file and Path(file).is_file()}
