"""A binary's likelihood with the distance and one phase integrated out, and the way back to them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from bilby.core.prior import DeltaFunction, JointPrior, Prior, Uniform

from .. import kernels
from ..arrays import Array
from ..models.base import DISTANCE
from ..models.points import Layout, Points
from ..solvers.base import Solver
from .collapsed import Collapsed

_FINEST = 2**14  # nodes in a grid, which resolve an SNR of 1500
_TAIL = 1e-12  # of a prior that reaches zero or infinity, left out
_NO_DRAWS = np.empty((0, 4))


@cache
def _circle() -> Array:
    """The table of kernels/distance_phase.py for the angle."""
    grids = (np.arange(2 ** (n + 1)) / 2**n for n in range(_FINEST.bit_length()))
    angles = np.concatenate([[0, 0], *grids]) * 2 * np.pi
    return np.array([np.cos(angles), np.sin(angles)])


def _distances(prior: Prior) -> tuple[Array, tuple[float, float]]:
    """The table for the inverse distance, and its ends."""
    near = prior.minimum if prior.minimum > 0 else prior.rescale(_TAIL)
    far = prior.maximum if prior.maximum < np.inf else prior.rescale(1 - _TAIL)
    logs = -np.log(far) + np.log(far / near) * (np.arange(_FINEST) + 0.5) / _FINEST
    shares = prior.prob(np.exp(-logs)) * np.exp(-logs)
    grids = [np.array([logs, shares / shares.sum()])]
    while grids[0].shape[1] > 1:
        grids.insert(0, (grids[0][:, ::2] + grids[0][:, 1::2]) * [[0.5], [1]])
    table = np.concatenate([grids[0], *grids], axis=1)
    return np.array([np.exp(table[0]), table[1]]), (1 / float(far), 1 / float(near))


def _is_whole_turn(prior: Prior | None) -> bool:
    return prior is not None and type(prior) is Uniform and abs(prior.maximum - prior.minimum - 2 * np.pi) < 0.01


class DistanceAndPhase(Collapsed):
    """It takes any prior on the distance, and a phase that is uniform over a turn. What it cannot take stays sampled.

    The phase is the first of the model's `common_turn`. The others there are then sampled as offsets from it.
    """

    def __init__(
        self, solver: Solver, turn: tuple[tuple[str, ...], Array], priors: Any, fixed: Mapping[str, float]
    ) -> None:
        self._solver, (phases, turns) = solver, turn
        self._distances, self._ends = np.ones((2, 2)), (1.0, 1.0)
        self._held: dict[str, float] = {}  # the values at which the kernel wants the amplitudes
        self._lowest_phases, self._turns = {}, 0 * turns
        if all(_is_whole_turn(priors.get(name)) for name in phases):
            self._lowest_phases, self._turns = {name: float(priors[name].minimum) for name in phases}, turns
            self._held[phases[0]] = self._lowest_phases[phases[0]]
        if not isinstance(priors.get(DISTANCE), DeltaFunction | JointPrior | None):
            self._held[DISTANCE], (self._distances, self._ends) = 1.0, _distances(priors[DISTANCE])
        self.integrated, self._layout = list(self._held), Layout([*solver.model.names, *solver.names], fixed)

    def _integrate(self, points: Points, fineness: float, rng: np.random.Generator | None) -> Array:
        products, polar = self._solver.products(points), self._solver.model.amplitudes(points)
        uniforms = rng.random((points.count, 4)) if rng else _NO_DRAWS
        tables = _circle(), self._distances, self._ends
        return np.asarray(
            kernels.integrate_distance_and_phase(products, polar, self._turns, *tables, fineness, uniforms)
        )

    def _at(self, parameters: Mapping[str, Any], fineness: float, rng: np.random.Generator | None = None) -> Array:
        return np.moveaxis(self._layout.map(self._integrate, {**parameters, **self._held}, fineness, rng), -1, 0)

    def log_likelihood_ratio(self, parameters: Mapping[str, Any]) -> Array:
        return np.asarray(self._at(parameters, 1.0)[0])

    def estimate(self, parameters: Mapping[str, Any]) -> Array:
        return np.asarray(self._at(parameters, 0.5)[0])

    def draw(self, parameters: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Any]:
        """A draw is spread evenly over its cell, so the grids are finer here."""
        _, angle, inverse = self._at(parameters, 8.0, rng)
        before = {**parameters, **self._held}
        drawn = {name: (before[name] + angle - low) % (2 * np.pi) + low for name, low in self._lowest_phases.items()}
        return drawn | ({DISTANCE: 1 / inverse} if DISTANCE in self._held else {})
