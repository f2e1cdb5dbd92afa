"""What a sampler is asked for, and the likelihood as it sees it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields

import numpy as np

from ..arrays import Array
from ..errors import RingdownError, SamplingError
from .spectrum import Spectrum

Function = Callable[[Array], Array]
ISLANDS = 16  # the groups of particles that sequential Monte Carlo keeps apart
FEW_DIMENSIONS = 7  # past which a mixture misses minor branches, and importance sampling comes out low


@dataclass(frozen=True)
class Goal:
    """The sampler's options. docs/samplers.md describes them."""

    evidence_error: float = 0.05
    effective_samples: int | None = None
    particles: int = 2000
    max_evaluations: int = 20_000_000

    def __post_init__(self) -> None:
        limits = [(1e-3, 10), (1, 2_000_000), (200, 1_000_000), (1000, 1e12)]
        for field, (low, high) in zip(fields(self), limits, strict=True):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            if not isinstance(value, int | float | np.number) or not low <= value <= high:
                raise RingdownError(f"sampler-kwargs: {field.name} must be from {low:g} to {high:g}, not {value!r}.")

    def wanted(self, target: Target) -> int:
        """The fewest effective samples."""
        return self.effective_samples or (5000 if target.dimensions <= FEW_DIMENSIONS else 1000)

    def population(self, target: Target) -> int:
        """The number of particles, which divides evenly between the islands."""
        return (
            int(self.particles)
            * (1 if target.dimensions <= 5 else 2 if target.dimensions <= FEW_DIMENSIONS else 4)
            // ISLANDS
            * ISLANDS
        )


@dataclass(frozen=True)
class Samples:
    """Equally weighted posterior points in the cube, with their ln L."""

    points: Array
    log_likelihoods: Array
    log_evidence: float
    log_evidence_error: float
    effective_samples: float


class Target:
    """ln L for (points, dimensions) in the unit cube, where the prior is flat. It counts evaluations.

    `estimate` is a cheaper ln L, good to a fraction of a nat, for the stages that only shape a proposal.
    `spectrum` may be set to the modes' frequencies, which show where to look for peaks.
    `quiet` is set once the signal is known to be too weak for narrow peaks or thin branches. Rougher fits then serve.
    """

    def __init__(self, log_likelihood: Function, periodic: Array, budget: float, estimate: Function | None = None):
        self._log_likelihood, self._estimate = log_likelihood, estimate or log_likelihood
        self.periodic = periodic
        self.dimensions = len(periodic)
        self.budget = budget
        self.spectrum: Spectrum | None = None
        self.quiet = False
        self.evaluations = 0
        self.progress = "it had not left the prior"

    @contextmanager
    def estimated(self) -> Iterator[None]:
        """Within this, calls give the estimate."""
        exact, self._log_likelihood = self._log_likelihood, self._estimate
        try:
            yield
        finally:
            self._log_likelihood = exact

    def __call__(self, points: Array) -> Array:
        self.evaluations += len(points)
        if self.evaluations > self.budget:
            raise SamplingError(
                f"The sampler did not converge in {self.budget:g} likelihood evaluations: {self.progress}. "
                "Raise max_evaluations or particles, narrow the priors, use FStatisticLikelihood, or use dynesty."
            )
        values = self._log_likelihood(points)
        if not (values < np.inf).all():
            raise SamplingError("The likelihood is NaN or infinite inside the prior.")
        return values
