"""Posterior samples of a full inspiral-merger-ringdown analysis: a text table, or a bilby or PESummary file."""

import json
from collections.abc import Iterable
from pathlib import Path

import bilby
import h5py
import numpy as np
import pandas as pd

from ..errors import RingdownError
from .tables import numbers, read_text_table

# Each name's spellings, the preferred first. All masses are redshifted.
_SPELLINGS = {
    "final_mass": ["final_mass", "final_mass_non_evolved", "final_mass_detector", "mf", "m_f"],
    "final_spin": ["final_spin", "final_spin_non_evolved", "af", "a_f", "chif", "chi_f"],
    "ra": ["ra", "right_ascension"],
    "dec": ["dec", "declination"],
    "psi": ["psi"],
    "geocent_time": ["geocent_time"],
    "peak_time": ["peak_time"],
}
_BINARY = ["mass_1", "mass_2", "a_1", "a_2", "tilt_1", "tilt_2"]


def _runs(path: Path) -> dict[str, pd.DataFrame]:
    """The tables in a file, by run label. Only PESummary files have labels."""
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            groups = {name: group for name, group in file.items() if isinstance(group, h5py.Group)}
            tables = {
                name: group["posterior_samples"] for name, group in groups.items() if "posterior_samples" in group
            }
            runs = {name: pd.DataFrame(table[()]) for name, table in tables.items()}
    elif path.suffix == ".json":
        groups = {name: group for name, group in json.loads(path.read_bytes()).items() if isinstance(group, dict)}
        tables = {name: group["posterior_samples"] for name, group in groups.items() if "posterior_samples" in group}
        runs = {
            name: pd.DataFrame(table["samples"], columns=table["parameter_names"]) for name, table in tables.items()
        }
    else:
        return {"": read_text_table(path, [*_SPELLINGS["final_mass"], "final_spin", "mass_1"])}
    return runs or {"": bilby.read_in_result(str(path)).posterior}


def _fitted_remnant(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """LALSuite's fits (arXiv:1611.00332 and 1605.01938), for results that hold only the binary."""
    from lalinference.imrtgr import nrutils

    binary = [numbers(table[name]).to_numpy() for name in _BINARY]
    phi_12 = numbers(table["phi_12"]).to_numpy() if "phi_12" in table else np.zeros(len(table))
    return {
        "final_mass": nrutils.bbh_final_mass_projected_spins(*binary, "UIB2016"),
        "final_spin": np.abs(nrutils.bbh_final_spin_precessing(*binary, phi_12, "HBR2016")),
    }


def _standard(table: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, spellings in _SPELLINGS.items():
        if found := [spelling for spelling in spellings if spelling in table]:
            columns[name] = numbers(table[found[0]]).to_numpy()
    if "final_mass" not in columns or "final_spin" not in columns:
        if not set(_BINARY) <= set(table):
            raise RingdownError(
                "it needs the redshifted final_mass (or Mf) and final_spin (or af), or else "
                f"{', '.join(_BINARY)}. Its columns are {', '.join(table.columns[:20])}"
            )
        columns |= _fitted_remnant(table)
    if len(table) < 2 or not (np.abs(columns["final_spin"]) <= 1).all() or not (columns["final_mass"] > 0).all():
        raise RingdownError("it needs two or more samples, each with a positive mass and a spin of at most 1")
    return pd.DataFrame(columns)


def read_full_signal(names: Iterable[str]) -> dict[str, pd.DataFrame]:
    """Sets of samples by label. A PESummary file gives every run, or just one if written `file.h5:label`."""
    sets: dict[str, pd.DataFrame] = {}
    for name in names:
        file, _, label = (name, "", "") if Path(name).exists() or ":" not in name else name.partition(":")
        try:
            runs = _runs(Path(file))
            if label and label not in runs:
                raise RingdownError(f"it has no run '{label}', only {', '.join(map(repr, runs))}")
            for run in [label] if label else runs:
                title = run or Path(file).stem
                sets[f"{file} {run}".strip() if title in sets else title] = _standard(runs[run])
        except (OSError, ValueError, bilby.core.result.FileLoadError) as error:
            raise RingdownError(f"Cannot read full-signal samples from {file}: {error}") from None
    return sets
