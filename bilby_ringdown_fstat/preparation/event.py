"""What a new ini file needs to know of an event, from its full-signal samples and its strain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from bilby.gw.detector import InterferometerList, PowerSpectralDensity

from ..arrays import Array
from ..data.conditioned import ConditionedData
from ..data.geometry import Source, median_source
from ..data.sources import FACE_ON_TIME
from ..errors import RingdownError
from ..settings import SOLAR_MASS_SECONDS, Settings
from ..signals import binaries, peaks
from ..solvers.base import strain_snr
from ..studies.study import Study
from ..trials.signals import Signal
from .data_options import ini_dict

# Of the samples' lightest and heaviest remnants. The ringdown alone fixes little but its frequency, which a spin of 0
# gives at 0.56 of the mass if the true spin is 0.9, and a spin of 0.99 at 1.9 times the mass if the true one is 0.5.
_MASS_RANGE = (0.4, 2.2)
_FASTEST = 1.5  # M omega that stays in the band, for the median mass: above the 440 mode at a spin of 0.9
_HEADROOM = 100  # the largest amplitude over the peak strain, since a mode may be seen where it is weak
_ROLL_OFF = 0.875  # of the Nyquist frequency, above which resampling has damped the strain
_LOWEST = 20.0  # Hz, where the run states no minimum frequency
LIKELIHOOD = "bilby_ringdown_fstat.FStatisticLikelihood"


class UnreadStrainError(RingdownError):
    """The options are sound, but their strain could not be had."""


@dataclass(frozen=True)
class Band:
    """The sampling rate, each detector's minimum frequency, and the maximum frequency, in Hz."""

    rate: int
    lowest: dict[str, float]
    highest: float

    @classmethod
    def of(
        cls, samples: pd.DataFrame, detectors: Sequence[str], psds: Mapping[str, Array], most: float = 16384
    ) -> Band:
        """Inside the `psds`, at a rate of at `most` the strain's own."""
        wanted = _FASTEST / (2 * np.pi * samples["final_mass"].median() * SOLAR_MASS_SECONDS) / _ROLL_OFF
        rate = int(min(max(2 ** np.ceil(np.log2(2 * wanted)), 1024), most))
        stated = samples.attrs.get("minimum_frequencies", {})
        lowest = {name: stated.get(name, _LOWEST) for name in detectors}
        lowest |= {name: max(lowest[name], float(np.ceil(psd[0, 0]))) for name, psd in psds.items()}
        ends = [2 * psd[-1, 0] - psd[-2, 0] for psd in psds.values()]
        return cls(rate, lowest, float(np.floor(_ROLL_OFF * min([rate / 2, *ends]))))

    def options(self) -> dict[str, str]:
        """As lines of an ini file."""
        lowest = {name: f"{low:g}" for name, low in self.lowest.items()}
        return {
            "sampling-frequency": str(self.rate),
            "minimum-frequency": ini_dict(lowest) if len(set(lowest.values())) > 1 else min(lowest.values()),
            "maximum-frequency": f"{self.highest:g}",
            "fetch-open-data-kwargs": f"{{sample_rate: {4096 if self.rate < 4096 else 16384}}}",
        }


@dataclass(frozen=True)
class Event:
    """What the ini file is written from."""

    source: Source
    psi: float | None  # if the samples have one
    sources: pd.DataFrame  # the table for the setting of that name
    mass: float
    masses: tuple[float, float]  # the prior's ends
    amplitude: float
    aligned: bool
    snr: float
    scatter: float  # of the peak time, in M
    face_on: float  # how much later the peak is when seen face-on, in M
    peaks: pd.DataFrame  # from `peak_table`


def read_strain(options: Mapping[str, str], psds: Mapping[str, Array], event: Source) -> ConditionedData:
    """The strain that an ini file with these `options` and PSDs would analyse, under the default conditioning."""
    own = {
        "trigger-time": f"{event.geocent_time:.6f}",
        "likelihood-type": LIKELIHOOD,
        "extra-likelihood-kwargs": "{ringdown: {modes: 220, start: 0}}",
        "prior-dict": ini_dict(event.as_parameters("geocent_time")),
    }
    with TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{name}_psd.dat") for name in psds}
        for name, file in files.items():
            np.savetxt(file, psds[name])
        lines = {**options, **own, "outdir": folder} | ({"psd-dict": ini_dict(files)} if files else {})
        Path(folder, "draft.ini").write_text("".join(f"{name} = {value}\n" for name, value in lines.items()), "utf-8")
        study = Study.read(Path(folder, "draft.ini"))
        try:
            interferometers = study.interferometers
        except (RingdownError, OSError) as error:
            raise UnreadStrainError(str(error)) from error
    return ConditionedData(interferometers, Settings(), event)


def _without_strain(band: Band, psds: Mapping[str, Array], event: Source) -> ConditionedData:
    """Silence under the `psds`, or else under the detectors' design curves."""
    interferometers = InterferometerList(list(band.lowest))
    for ifo in interferometers:
        ifo.minimum_frequency, ifo.maximum_frequency = band.lowest[ifo.name], band.highest
        if ifo.name in psds:
            ifo.power_spectral_density = PowerSpectralDensity(psds[ifo.name][:, 0], psd_array=psds[ifo.name][:, 1])
    interferometers.set_strain_data_from_zero_noise(band.rate, 8, event.geocent_time - 4)
    return ConditionedData(interferometers, Settings(), event)


def describe_event(
    samples: pd.DataFrame,
    arguments: Mapping[str, Any],
    band: Band,
    psds: Mapping[str, Array],
    data: ConditionedData | None,
    count: int,
) -> Event:
    """From `count` samples, and the one of them that reaches the first detector at the median time.

    `data` is the strain, if it is had.
    """
    table, first = peaks.peak_table(samples, arguments, data, count), next(iter(band.lowest))
    sources = [Source.of(row, "peak_time") for row in table.to_dict("records")]
    sample = table.iloc[median_source(sources, first)].to_dict()
    model = dict(arguments) if sample["timing"] == peaks.OWN else binaries.stand_in(arguments)
    signal = Signal({name: sample[name] for name in (*binaries.BINARY, "ra", "dec", "psi", "peak_time")}, model)
    data = data or _without_strain(band, psds, signal.source)
    binary, mass = binaries.as_binary(sample), float(samples["final_mass"].median())
    lightest, heaviest = samples["final_mass"].quantile([0.01, 0.99]).to_numpy() * _MASS_RANGE
    unit, times = mass * SOLAR_MASS_SECONDS, binaries.peak_and_remnant(binary, **model)
    return Event(
        source=signal.source,
        psi=sample["psi"] if "psi" in samples else None,
        sources=table[["peak_time", "ra", "dec", *(name for name in ("psi", "redshift") if name in samples)]].join(
            table.filter([FACE_ON_TIME])
        ),
        mass=mass,
        masses=(lightest, heaviest),
        amplitude=_HEADROOM * np.hypot(*binaries.polarizations(binary, band.rate, 0, model)).max(),
        aligned=peaks.is_aligned(samples),
        snr=strain_snr(data.with_signal(signal.strain(data.interferometers)).cut(signal.source, 0.0)),
        scatter=float(np.std([source.arrival(first, sample["peak_time"]) for source in sources])) / unit,
        face_on=(times["face_on_peak_time"] - times["peak_time"]) / unit,
        peaks=table,
    )
