"""Where and when the source is: one fixed place, or a table of them with draws of the calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from bilby.core.prior import Constraint, DeltaFunction, JointPrior, Prior
from bilby.core.utils import logger
from scipy.stats import qmc

from ..arrays import Array
from ..data import calibration
from ..data.geometry import Source
from ..data.sources import Sources, read_sources
from ..errors import RingdownError
from ..models.priors import PEAK_TIME
from ..settings import FACE_ON, Settings

DRAWS = 200  # rows of a table that is made from priors, or for the calibration alone
_WIDEST_SKY = 0.5  # radians from their middle, within which nine in ten of a prior's positions must lie
_WIDEST_TIME = 0.05  # seconds, within which nine in ten of its peaks must reach each detector
NEEDS_OUR_SAMPLER = (
    "An average over sources or calibration needs sampler = ringdown_batch, which weighs them equally. To evaluate "
    "the likelihood yourself, give the parameter `source`, a row of the table."
)
_MEANINGS = {
    "time": "the GPS time of the peak of h+^2 + hx^2, which is not a full-signal model's coalescence time",
    "ra": "the right ascension in radians",
    "dec": "the declination in radians",
}


def is_time_or_calibration(name: str) -> bool:
    """Whether a prior is one that must go when another source takes the place of the stated one."""
    return bool(PEAK_TIME.fullmatch(name)) or name.startswith(calibration.PREFIX)


@dataclass(frozen=True, eq=False)
class Placement:
    """The `source`, with its time under the name `time_name`. If there are many `sources`, it is row `typical`."""

    source: Source
    time_name: str
    fixed: Mapping[str, float]  # the source as priors state it, with psi if the table gives that
    sources: Sources | None = None
    typical: int = 0
    is_spread: bool = False  # whether the rows are a table's or a prior's, and not only draws of the calibration

    def into(self, stated: Mapping[str, Prior]) -> dict[str, Prior]:
        """The priors as a model sees them: with this source fixed, and without the calibration's."""
        if self.sources is None:
            return dict(stated)
        kept = {name: prior for name, prior in stated.items() if not is_time_or_calibration(name)}
        return kept | {name: DeltaFunction(value) for name, value in self.fixed.items()}

    def columns(self, rows: Array) -> dict[str, Array]:
        """What the posterior says of these rows of the table."""
        assert self.sources is not None
        distinct, repeats = np.unique(rows, return_inverse=True)
        times = [self.sources[row].as_parameters(self.time_name)[self.time_name] for row in distinct]
        named = [name for name in self.sources.columns if name in self.fixed or name == "redshift"]
        return {self.time_name: np.take(times, repeats)} | {name: self.sources.columns[name][rows] for name in named}


def _time_name(priors: Mapping[str, Prior], time_reference: str | None) -> str:
    times = [name for name in priors if PEAK_TIME.fullmatch(name)]
    time = times[0] if times else "geocent_time"
    if time_reference is not None:
        time = "geocent_time" if time_reference.startswith("geocent") else f"{time_reference}_time"
    for other in set(times) - {time}:
        raise RingdownError(
            f"There is a prior for {other}, but the time reference asks for {time}. Give one peak time, "
            f"and set time-reference = {other.removesuffix('_time')} to use {other}."
        )
    return time


def _unplaced(name: str, fault: str) -> RingdownError:
    return RingdownError(
        f"{name} is {fault}. It decides which samples are analysed, so it must be fixed, or known closely. In the "
        f"priors write `{name}: <number>`, with {_MEANINGS.get(name, _MEANINGS['time'])}. Or give a table of "
        "`sources`, as `bilby_ringdown init` does."
    )


def _stated_values(priors: Mapping[str, Prior], names: Sequence[str]) -> Array:
    """(rows, names): one row if all are fixed, and else `DRAWS` that cover their priors evenly."""
    for name in names:
        prior = priors.get(name)
        if isinstance(prior, Constraint | None) or (isinstance(prior, DeltaFunction) and not np.isfinite(prior.peak)):
            raise _unplaced(name, "missing")
        if isinstance(prior, JointPrior) or getattr(prior, "required_variables", None):
            raise _unplaced(name, "sampled with other parameters")
    if all(isinstance(priors[name], DeltaFunction) for name in names):
        values = np.array([[priors[name].peak for name in names]], float)
    else:
        quantiles = qmc.Halton(len(names), seed=0).random(DRAWS).T
        drawn = [np.broadcast_to(priors[n].rescale(row), DRAWS) for n, row in zip(names, quantiles, strict=True)]
        values = np.transpose(drawn)
    for _, ra, dec in values[(np.abs(values[:, 1:]) > [2 * np.pi, np.pi / 2]).any(axis=1)][:1]:
        raise RingdownError(f"ra = {ra:g} and dec = {dec:g} must be in radians.")
    return values


def _check_narrow(sources: Sequence[Source], time_name: str, timed: bool, places: Sequence[Any]) -> None:
    """Each draw counts equally, whatever the ringdown says of it. So a wide prior would average over nonsense."""
    ra, dec = np.array([(source.ra, source.dec) for source in sources]).T
    directions = np.transpose([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])
    middle = directions.mean(axis=0)
    if np.quantile(directions @ middle, 0.1) <= np.cos(_WIDEST_SKY) * np.linalg.norm(middle):
        wider = "ra" if np.ptp(ra) > np.ptp(dec) else "dec"
        raise _unplaced(wider, f"sampled over more than {_WIDEST_SKY:g} radians around one position")
    for place in places:
        arrivals = [source.arrival(place, sources[0].geocent_time) for source in sources]
        if (width := np.ptp(np.quantile(arrivals, [0.05, 0.95]))) > _WIDEST_TIME:
            fault = f"sampled so widely that the peak is uncertain by {1e3 * width:.0f} ms, over {1e3 * _WIDEST_TIME:g}"
            raise _unplaced(time_name if timed else "ra", fault)


def place(
    priors: Mapping[str, Prior],
    settings: Settings,
    interferometers: Sequence[Any],
    time_reference: str | None,
    lookup: Mapping[str, Any] | None = None,
) -> Placement:
    """From the table that the settings name, or else from the priors. `lookup` names files of calibration curves."""
    time_name = _time_name(priors, time_reference)
    names = [time_name, "ra", "dec"]
    if settings.sources:
        columns = read_sources(Path(settings.sources), settings.peak == FACE_ON)
    else:
        values = _stated_values(priors, names)
        drawn = [Source.reaching(time_name.removesuffix("_time"), *row) for row in values.tolist()]
        if len(drawn) > 1:
            _check_narrow(drawn, time_name, not isinstance(priors[time_name], DeltaFunction), interferometers)
        columns = {
            "peak_time": np.array([each.geocent_time for each in drawn]),
            "ra": values[:, 1],
            "dec": values[:, 2],
        }
    count = len(columns["peak_time"])
    responses = calibration.draw_responses(interferometers, priors, lookup, DRAWS if count == 1 else count)
    if not responses:
        for name in (name for name in priors if name.startswith(calibration.PREFIX)):
            raise RingdownError(f"There is a prior for {name}, but no detector has that calibration model.")
        if count == 1 and not settings.sources:
            return Placement(drawn[0], time_name, dict(zip(names, values[0].tolist(), strict=True)))
    elif count == 1:
        columns = {name: np.repeat(column, DRAWS) for name, column in columns.items()}
    sources = Sources(columns, responses)
    typical = sources.median(interferometers[0])
    fixed = sources[typical].as_parameters(time_name)
    if "psi" in columns and isinstance(priors.get("psi"), DeltaFunction | None):
        fixed["psi"] = float(columns["psi"][typical])
    calibrated = f", each with a draw of the calibration of {', '.join(responses)}" * bool(responses)
    logger.info(f"Averaging over {len(sources)} sources{calibrated}. They give {', '.join(fixed)}.")
    return Placement(sources[typical], time_name, fixed, sources, typical, bool(settings.sources) or count > 1)
