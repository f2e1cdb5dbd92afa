"""Strain and PSD files, in the layouts that bilby_pipe alone would refuse or read a sample off."""

import re
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
from gwpy.timeseries import TimeSeries, TimeSeriesList

from ..arrays import Array
from ..errors import RingdownError
from ..tables import read_numbers, read_text_table

_TEXT, _HDF5 = (".txt", ".dat", ".csv"), (".hdf5", ".h5", ".hdf")


def read_psd(path: Path) -> tuple[Array, Array]:
    """Frequencies and the PSD, from the columns of those names, or else from two columns of text."""
    with suppress(ValueError, KeyError):
        frequencies, psd = read_text_table(path, ["psd"])[["frequency", "psd"]].to_numpy(float).T
        return frequencies, psd
    _, table = read_numbers(path)
    if table.shape[1] != 2:
        raise RingdownError(f"{path} has {table.shape[1]} columns. A PSD has two: the frequency in Hz, and its value.")
    return table[:, 0], table[:, 1]


def _from_text(path: Path) -> TimeSeries:
    header, table = read_numbers(path)
    if table.shape[1] == 2 and len(table) > 1:
        # GPS times are too coarse to give the step from one row to the next.
        rate = max(round((len(table) - 1) / (np.ptp(table[:, 0]) or 1)), 1)
        if not np.abs(table[:, 0] - table[0, 0] - np.arange(len(table)) / rate).max() < 0.1 / rate:
            raise RingdownError(f"{path}: the times are not evenly spaced. Write them with six decimals or more.")
        return TimeSeries(table[:, 1], t0=table[0, 0], sample_rate=rate)
    stated_rate, start = re.search(r"(\d+) samples per second", header), re.search(r"starting GPS ([\d.]+)", header)
    if table.shape[1] != 1 or not stated_rate or not start:
        raise RingdownError(f"{path} needs two columns, GPS time and strain; or one, under GWOSC's own header.")
    return TimeSeries(table[:, 0], t0=float(start[1]), sample_rate=int(stated_rate[1]))


def _from_hdf5(path: Path, channel: str) -> TimeSeries:
    with h5py.File(path) as file:
        gwosc, name = "strain/Strain" in file, channel if channel in file else None
    return TimeSeries.read(path, format="hdf5.gwosc") if gwosc else TimeSeries.read(path, path=name, format="hdf5")


def read_strain(paths: list[Path], channel: str) -> TimeSeries | None:
    """The whole of text or HDF5 files, with NaN between them. None for other formats, which gwpy tells apart."""
    suffix = Path(paths[0].name.removesuffix(".gz")).suffix.lower()
    if suffix not in (*_TEXT, *_HDF5):
        return None
    parts = [_from_text(path) if suffix in _TEXT else _from_hdf5(path, channel) for path in paths]
    return TimeSeriesList(*parts).join(pad=np.nan, gap="pad").astype(float)
