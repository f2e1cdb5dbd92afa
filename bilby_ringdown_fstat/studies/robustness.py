"""The choices that `scan --robustness` varies, one at a time, and the spread that they cause."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from bilby.core.prior import DeltaFunction, PowerLaw, Uniform
from bilby.core.utils import logger
from bilby.gw.detector import get_empty_interferometer

from ..errors import RingdownError
from ..likelihoods.priors import fixed_source
from ..results.summary import log10_bayes_factors, model_names
from ..settings import BAND_EDGE, Settings
from .ini import Study
from .plan import MAX_ANALYSES, Analysis, Variation

SKY_DRAWS = 10


def _conditioning(study: Study, settings: Settings) -> Iterator[Variation]:
    rate = study.interferometers.sampling_frequency
    for fraction in (-0.5, -0.25, 0.25, 0.5):
        yield Variation("start", f"{fraction:+} sample", delay=fraction / rate)
    for other in (rate / 2, rate * 2):
        if 256 <= other <= 16384:
            yield Variation("sampling rate", f"{other:g} Hz", rate=other)
    lowest = min(interferometer.minimum_frequency for interferometer in study.interferometers)
    cutoff = lowest if settings.highpass == BAND_EDGE else settings.highpass or 0.0
    for factor in (0.75, 1.25) if cutoff else ():
        yield Variation("high-pass", f"{factor * cutoff:g} Hz", {"highpass": factor * cutoff})
    highest = max(interferometer.maximum_frequency for interferometer in study.interferometers)
    for factor in (0.5, 0.875):
        yield Variation("band edge", f"{factor * highest:g} Hz", band_scale=factor)
    for level in sorted({3, 10, 100, 1000} - {settings.out_of_band}):
        yield Variation("out-of-band level", str(level), {"out_of_band": level})
    for factor in (0.5, 2):
        yield Variation("duration", f"{factor * settings.duration:g} s", {"duration": factor * settings.duration})


def _priors(study: Study) -> Iterator[Variation]:
    bounded = {
        name: prior
        for name, prior in study.priors.items()
        if name.startswith("amplitude") and "ratio" not in name and isinstance(prior, Uniform | PowerLaw)
    }
    for factor in (0.2, 5):
        scaled = {name: copy.copy(prior) for name, prior in bounded.items() if factor * prior.maximum > prior.minimum}
        for prior in scaled.values():
            prior.maximum *= factor
        if scaled:
            yield Variation("amplitude range", f"x{factor}", priors=scaled)
    psi = study.priors.get("psi")
    for turn in (-0.1, 0.1) if isinstance(psi, DeltaFunction) else ():
        yield Variation("psi", f"{turn:+} rad", priors={"psi": DeltaFunction(psi.peak + turn)})


def _sources(study: Study, samples: pd.DataFrame, label: str) -> Iterator[Variation]:
    """Sky positions and peak times from full-signal samples.

    Their `geocent_time` is a coalescence time, not a peak, so only its scatter is used: the samples'
    median arrival at the first detector is moved to the ini file's. A `peak_time` column is used as it is.
    """
    source, fixed = fixed_source(study.priors, study.likelihood_options["time_reference"])
    time_name, first = next(iter(fixed)), study.interferometers[0]
    samples = samples.sample(min(len(samples), 500), random_state=0)

    def delays(interferometer: Any) -> np.ndarray:
        delay = interferometer.time_delay_from_geocenter
        return np.array(
            [delay(ra, dec, source.geocent_time) for ra, dec in zip(samples["ra"], samples["dec"], strict=True)]
        )

    if "peak_time" in samples:
        peaks = samples["peak_time"].to_numpy()
    else:
        arrivals = samples["geocent_time"].to_numpy() + delays(first) if "geocent_time" in samples else 0.0
        arrival = source.geocent_time + first.time_delay_from_geocenter(source.ra, source.dec, source.geocent_time)
        peaks = arrival + (arrivals - np.median(arrivals)) - delays(first)
    if time_name != "geocent_time":
        peaks = peaks + delays(get_empty_interferometer(time_name.removesuffix("_time")))
    # psi is correlated with the sky position, so a fixed one moves with it.
    names = ["ra", "dec", *(["psi"] if "psi" in samples and isinstance(study.priors.get("psi"), DeltaFunction) else [])]
    for index in range(min(len(samples), SKY_DRAWS)):
        values = {name: samples[name].iloc[index] for name in names} | {time_name: peaks[index]}
        priors = {name: DeltaFunction(float(value)) for name, value in values.items()}
        yield Variation("sky and peak time", f"{label}{index + 1}", priors=priors)


def with_variations(study: Study, analyses: Sequence[Analysis], full_signal: dict[str, pd.DataFrame]) -> list[Analysis]:
    """The analyses, and then each again under every variation."""
    settings = Settings.parse({**study.ringdown, "modes": analyses[0].modes, "start": analyses[0].start})
    variations = [*_conditioning(study, settings), *_priors(study)]
    for number, (name, samples) in enumerate(full_signal.items(), start=1):
        if "ra" in samples and "dec" in samples:
            variations += _sources(study, samples, f"set {number} draw ")
        else:
            logger.warning(f"{name} has no ra and dec columns, so it does not vary the sky position and peak time.")
    if len(analyses) * (1 + len(variations)) > MAX_ANALYSES:
        raise RingdownError(f"With {len(variations)} variations of each, that is over {MAX_ANALYSES} analyses.")
    return [*analyses, *(replace(analysis, variation=variation) for variation in variations for analysis in analyses)]


def comparisons(table: pd.DataFrame, reference: str) -> pd.DataFrame:
    """robustness.csv with `model` and its `log10_bayes_factor`: against `reference`, or noise if that is alone."""
    table = table.assign(model=model_names(table))
    if (table["model"] == reference).all():
        return table.assign(log10_bayes_factor=table["log_bayes_factor"] / np.log(10), against="noise")
    table = table.assign(log10_bayes_factor=log10_bayes_factors(table, reference)[0], against=reference)
    return table[table["model"] != reference]


def spread(compared: pd.DataFrame) -> pd.DataFrame:
    """For each comparison, its value as written, and the lowest and highest with the choices that gave them."""
    rows = []
    for (model, against, start), group in compared.groupby(["model", "against", "start"], sort=False):
        values = group["log10_bayes_factor"].dropna()
        if values.empty:
            continue
        row = {"model": model, "against": against, "start": start}
        row["log10 B"] = group.loc[group["choice"] == "", "log10_bayes_factor"].iloc[0]
        for name, index in (("lowest", values.idxmin()), ("highest", values.idxmax())):
            cause = f"{group.at[index, 'choice']} {group.at[index, 'value']}".strip() or "as written"
            row |= {name: values[index], f"{name} with": cause}
        masses = group.get("final_mass_50", pd.Series([np.nan]))
        rows.append(row | {"mass from": masses.min(), "mass to": masses.max()})
    return pd.DataFrame(rows)
