"""Arithmetic on importance weights."""

import numpy as np

from ..arrays import Array


def from_logs(log_weights: Array) -> Array:
    """Weights whose largest is 1."""
    return np.exp(log_weights - log_weights.max())


def effective_size(weights: Array) -> float:
    """Kish's number of equally weighted, independent points that would be as informative."""
    return float(weights.sum() ** 2 / (weights @ weights))


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Indices of `count` points by systematic resampling, which repeats a point only if it must."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, (np.arange(count) + rng.random()) / count * cumulative[-1])


def thin(weights: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Indices and weights of at most `count` distinct points that stand for them all."""
    repeats = np.bincount(resample(weights, count, rng))
    return np.flatnonzero(repeats), repeats[repeats > 0].astype(float)
