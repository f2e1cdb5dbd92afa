"""A stored result's priors and likelihood, for evaluating it at points that its posterior does not hold."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from bilby.core.prior import Prior

from ..arrays import Array
from ..data.segment import Segment
from ..errors import RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..likelihoods.binary import PostMergerRingdownLikelihood, PrecessingRingdownLikelihood
from ..likelihoods.f_statistic import FStatisticLikelihood
from ..likelihoods.time_domain import TruncatedTimeDomainLikelihood
from ..models.base import Model
from ..models.deviations import QUANTITIES
from ..models.registry import build_model
from ..modes import per_mode
from ..pipe.priors import RingdownPriorDict
from .averaged import is_averaged
from .stored import description, stored_segments, stored_settings

_CHECKED = 200  # samples
_TOLERANCE = 0.1  # nats of scatter, which allows for another release's quadrature of the amplitudes


@lru_cache(maxsize=256)
def _parsed(name: str, text: str) -> Prior:
    return RingdownPriorDict({name: text})[name]


def stored_priors(result: Any) -> dict[str, Prior]:
    """All of them. bilby stores those that were sampled, and the integrated ones are read from their text."""
    texts = description(result)["priors"]
    return {name: result.priors[name] if name in result.priors else _parsed(name, texts[name]) for name in texts}


def searched_range(prior: Prior, samples: Array) -> Array:
    """A prior's two ends. The posterior's own stands in for one that is infinite."""
    ends = np.array([prior.minimum, prior.maximum], float)
    return np.where(np.isfinite(ends), ends, [samples.min(), samples.max()])


def original_model(result: Any) -> Model:
    """Unlike that of `stored_solver` it works at any point, so a user's own spectrum must be at hand and unchanged."""
    described = description(result)
    model = build_model(stored_settings(result), described["priors"])
    if "spectrum_parameters" in described:  # it is a user's own
        rows = result.posterior[:_CHECKED]
        again = model.generated(rows)
        for name in per_mode(model.modes, *QUANTITIES):
            if name in again and not np.allclose(again[name], rows[name], rtol=1e-6, atol=0):
                raise RingdownError(f"The model has been edited since the result was made: its {name} differs.")
    return model


class _StoredData:
    """Stands in for `ConditionedData`, with the one cut that a result stores."""

    def __init__(self, segments: list[Segment]) -> None:
        self._segments, self.rate = segments, segments[0].rate
        self.highest_frequency = self.rate / 2

    def under(self, _: Any) -> _StoredData:
        return self

    def cut(self, *_: Any) -> list[Segment]:
        return self._segments


def stored_likelihood(result: Any) -> RingdownLikelihood:
    """The likelihood that was sampled, on the stored data. Of an average, give it one source's part: `at_source`.

    Raises
    ------
    RingdownError
        If it does not give the posterior's own `log_likelihood`, as when that came from a user's subclass.
    """
    if is_averaged(result):
        raise RingdownError("It is an average over sources, each of which has its own likelihood.")
    settings = replace(stored_settings(result), noise_check=False)
    kind: type[RingdownLikelihood] = FStatisticLikelihood
    if settings.model == PrecessingRingdownLikelihood.default_model:
        kind = PrecessingRingdownLikelihood
    elif settings.model == PostMergerRingdownLikelihood.default_model:
        kind = PostMergerRingdownLikelihood
    elif settings.waveform or any(name.startswith("phase_") for name in result.priors):
        kind = TruncatedTimeDomainLikelihood
    data: Any = _StoredData(stored_segments(result))
    likelihood = kind([], RingdownPriorDict(stored_priors(result)), settings, data=data)
    rows = result.posterior[:: 1 + len(result.posterior) // _CHECKED]
    again = likelihood.log_likelihood_ratio({name: rows[name].to_numpy() for name in result.search_parameter_keys})
    if not (scatter := np.std(again - rows["log_likelihood"].to_numpy())) < _TOLERANCE:
        raise RingdownError(
            f"Evaluated again, its log likelihood differs from the stored one by {scatter:.2g}. It was made with a "
            "changed likelihood, or with a model that has been edited since."
        )
    return likelihood
