"""Find the peaks, by tempering from the prior to the posterior.

The proposals here are fitted to the very particles that they move, which biases the evidence, by whole nats in
twenty dimensions. So this only prepares the proposal from which importance.py or islands.py get the answer.
"""

import numpy as np

from ..arrays import Array
from ..errors import SamplingError
from .mixture import Mixture
from .particles import Particles
from .target import Target
from .weights import from_logs

_SURVIVAL = 0.35  # the share of effective particles that each rise in beta keeps
_PRIOR_DRAWS = 3  # per particle
_LOG_BOOST = 3.0


def _from_prior(target: Target, count: int, rng: np.random.Generator) -> Particles:
    """`count` points where the likelihood is not zero."""
    points: list[Array] = []
    values: list[Array] = []
    while (found := sum(map(len, values))) < count:
        if len(values) == 100 and not found:
            raise SamplingError("The likelihood is zero, or the constraints fail, everywhere that the prior was tried.")
        drawn = rng.random((count, target.dimensions))
        tried = target(drawn)
        points.append(drawn[tried > -1e300])
        values.append(tried[tried > -1e300])
    return Particles(np.vstack(points)[:count], np.concatenate(values)[:count], 1)


def temper(target: Target, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Points in the cube, their ln L and their weights, roughly following the posterior.

    A narrow peak holds little of the tempered posterior until late, and resampling would lose it. So particles
    that the mixture fails to cover are multiplied, and their weights divided, until it gives them a component.
    """
    particles = _from_prior(target, _PRIOR_DRAWS * count, rng)
    log_boosts = np.zeros(_PRIOR_DRAWS * count)
    components, steps = (3 + target.dimensions, 3) if target.quiet else (7 + target.dimensions, 6)
    while True:
        particles.heat(_SURVIVAL * count)
        if particles.beta == 1:
            return particles.points, particles.values, from_logs(particles.log_weights)
        target.progress = f"it had tempered the likelihood to the power {particles.beta:.2g}"
        weights = from_logs(particles.log_weights + log_boosts)
        used = weights > 1e-4
        mixture = Mixture(
            particles.points[used], weights[used], target.periodic, components, steps, rng, target.spectrum
        )
        excess = particles.beta * particles.values - mixture.log_density(particles.points)
        log_boosts = np.clip(excess - np.sort(excess[used])[int(0.95 * used.sum())], log_boosts / 2, _LOG_BOOST)
        log_boosts = log_boosts[particles.resample(count, log_boosts, rng)]
        particles.move(target, mixture, 1.0, rng)
