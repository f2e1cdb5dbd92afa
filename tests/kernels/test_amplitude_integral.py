import numba
import numpy as np
import pytest
from bilby.core.prior import LogUniform, PowerLaw, Uniform
from scipy import special, stats

from bilby_ringdown_fstat import FStatisticLikelihood
from bilby_ringdown_fstat.kernels import vector_math
from tests import events, reference

PRIORS = [
    Uniform(0, 5e-19),
    Uniform(2e-21, 5e-20),
    LogUniform(1e-24, 5e-19),
    PowerLaw(-2, 1e-22, 1e-19),
    PowerLaw(-0.5, 0, 1e-19),
    PowerLaw(2, 0, 1e-19),
]


def errors(likelihood, points, integrate):
    dense = reference.DenseLikelihood.like(likelihood)
    rows = [dict(zip(points, row, strict=True)) for row in zip(*points.values(), strict=True)]
    return likelihood.log_likelihood_ratio(points) - [integrate(*dense.products(row)) for row in rows]


@pytest.mark.parametrize("prior", PRIORS, ids=lambda prior: f"{type(prior).__name__}-{prior.minimum}-{prior.maximum}")
@pytest.mark.parametrize(("modes", "limit"), [("220", 0.03), ("220+221", 0.03), ("220+330+200", 0.05)])
def test_marginal_equals_brute_force_with_a_weak_mode(modes, limit, prior, rng):
    ifos = events.simulated(events.louder(events.SIGNAL, 0.4))
    likelihood = FStatisticLikelihood(ifos, events.priors(amplitude=prior), dict(modes=modes, start=0))
    priors = [prior] * len(likelihood.settings.modes)
    points = reference.posterior_points(likelihood, 6, rng)
    found = errors(likelihood, points, lambda *products: reference.brute_force_marginal(*products, priors, rng)[0])
    assert np.sqrt(np.mean(found**2)) < limit


@pytest.mark.parametrize(
    "priors",
    [(Uniform(0, 6e-22), Uniform(0, 1e-21)), (Uniform(2e-21, 3e-21), LogUniform(1e-22, 5e-22))],
    ids=["above the maximum", "below the minimum"],
)
def test_marginal_equals_quadrature_when_the_signal_is_outside_the_prior(priors, rng):
    ifos = events.simulated(events.louder(events.SIGNAL, 0.4))
    stated = events.priors(amplitude=None, amplitude_220=priors[0], amplitude_221=priors[1])
    likelihood = FStatisticLikelihood(ifos, stated, dict(modes="220+221", start=0))
    points = reference.posterior_points(likelihood, 4, rng)
    found = errors(likelihood, points, lambda *products: reference.quadrature_marginal(*products, priors, 24, 96))
    assert np.abs(found).max() < 0.03


@pytest.mark.parametrize("prior", PRIORS, ids=lambda prior: f"{type(prior).__name__}-{prior.minimum}-{prior.maximum}")
def test_an_invisible_mode_changes_nothing_and_returns_its_prior(ifos, prior, rng):
    """Face-on, the 200 mode has no strain, so the integral over it is the prior's normalisation."""
    point = dict(final_mass=280.0, final_spin=0.7, theta_jn=0.0)
    one, two = (
        FStatisticLikelihood(ifos, events.priors(**extra), dict(modes=modes, start=0))
        for modes, extra in (("220", {}), ("220+200", dict(amplitude_200=prior)))
    )
    assert two.log_likelihood_ratio(point) == pytest.approx(one.log_likelihood_ratio(point), abs=0.02)
    drawn = two.derived(point | dict(theta_jn=np.zeros(3000)), rng)
    assert stats.kstest(drawn["amplitude_200"], prior.cdf).pvalue > 1e-3
    assert stats.kstest(drawn["phase_200"], stats.uniform(0, 2 * np.pi).cdf).pvalue > 1e-3


@pytest.mark.parametrize("prior", [Uniform(0, 3e-21), LogUniform(1e-23, 3e-21)], ids=["uniform", "log-uniform"])
def test_drawn_amplitudes_follow_the_posterior(prior, rng):
    """Against prior draws weighted by the dense likelihood, for a signal weak enough to allow that."""
    ifos = events.simulated(events.louder(events.SIGNAL, 0.1))
    likelihood = FStatisticLikelihood(ifos, events.priors(amplitude=prior), dict(modes="220+221", start=0))
    gram, projections = reference.DenseLikelihood.like(likelihood).products(events.SIGNAL)
    amplitudes, phases = prior.rescale(rng.random((2, 2_000_000))), rng.uniform(0, 2 * np.pi, (2, 2_000_000))
    quadratures = np.stack([amplitudes * np.cos(phases), amplitudes * np.sin(phases)], axis=1).reshape(4, -1)
    weights = special.softmax(projections @ quadratures - 0.5 * np.sum(quadratures * (gram @ quadratures), axis=0))
    assert 1 / np.sum(weights**2) > 5000
    chosen = rng.choice(len(weights), 1000, p=weights)
    drawn = likelihood.derived(events.SIGNAL | dict(final_mass=np.full(3000, 280.0)), rng)
    for index, mode in enumerate(("220", "221")):
        assert stats.ks_2samp(drawn[f"amplitude_{mode}"], amplitudes[index, chosen]).pvalue > 1e-3
        assert stats.ks_2samp(drawn[f"phase_{mode}"], phases[index, chosen]).pvalue > 1e-3


@pytest.mark.parametrize("prior", [*PRIORS, Uniform(0, 1e-15), Uniform(1e-19, 2e-19), Uniform(0, 1e-24)], ids=repr)
def test_marginal_is_finite_and_below_the_profile_everywhere(ifos, prior):
    settings = dict(modes="220+221+222+200", start=0)
    marginal, profile = (
        FStatisticLikelihood(ifos, events.priors(amplitude=prior), settings | dict(statistic=statistic))
        for statistic in ("marginal", "profile")
    )
    points = marginal.priors.sample(300)
    values = marginal.log_likelihood_ratio(points)
    assert np.isfinite(values).all()
    assert (values < profile.log_likelihood_ratio(points) + 0.05).all()


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
@pytest.mark.parametrize("first_sample", ["exact", "before"])
def test_the_corners_of_the_prior_never_give_nan(ifos, prior, first_sample, rng):
    free = {name: Uniform(-1, 1) for name in ("delta_frequency_200", "delta_damping_time_200", "delta_frequency_221")}
    settings = dict(modes="220+221+200", start=0, first_sample=first_sample)
    likelihood = FStatisticLikelihood(ifos, events.priors(amplitude=prior, **free), settings)
    names = likelihood.priors.non_fixed_keys
    corners = special.ndtr(rng.normal(0, 3, (len(names), 3000)))
    assert (
        likelihood.log_likelihood_ratio(dict(zip(names, likelihood.priors.rescale(names, corners), strict=True))) < 1e3
    ).all()


def test_vectorised_exp_and_log_equal_numpy(rng):
    @numba.njit
    def both(values):
        return [(vector_math.exp(x), vector_math.log(np.exp(x))) for x in values]

    values = rng.uniform(-690, 690, 1000)
    np.testing.assert_allclose(both(values), np.transpose([np.exp(values), values]), rtol=2e-12, atol=2e-12)
