import numba
import numpy as np
import pytest
from bilby.core.prior import LogUniform, PowerLaw, Uniform
from scipy import special, stats

from bilby_ringdown_fstat import FStatisticLikelihood
from bilby_ringdown_fstat.kernels import vector_math
from bilby_ringdown_fstat.likelihoods.integrals import AmplitudeIntegral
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


def flat_integral(gram, projections, top):
    labels = [f"22{n}" for n in range(len(gram) // 2)]
    priors = {f"amplitude_{label}": Uniform(0, top) for label in labels}
    priors |= {f"phase_{label}": Uniform(0, 2 * np.pi) for label in labels}
    return AmplitudeIntegral(priors, labels).log_marginal(np.vstack([gram, projections])[None], None)[0]


@pytest.mark.parametrize("modes", [1, 2, 3, 4])
@pytest.mark.parametrize("room", [1.01, 4], ids=["maximum just out of reach", "maximum far"])
def test_flat_priors_are_integrated_to_a_few_thousandths(modes, room, rng):
    """Random correlations, with modes from absent to loud."""
    found = []
    for _ in range(12):
        axes, deviations = stats.ortho_group.rvs(2 * modes, random_state=rng), 10 ** rng.uniform(-1.5, 0, 2 * modes)
        mean = np.repeat(10 ** rng.uniform(-2, 1.3, modes), 2) * rng.normal(size=2 * modes)
        gram, variances = axes / deviations**2 @ axes.T, axes**2 @ deviations**2
        top = room * np.max(np.hypot(mean[::2], mean[1::2]) + 3 * np.sqrt(variances[::2] + variances[1::2]))
        exact, _ = reference.brute_force_marginal(gram, gram @ mean, [Uniform(0, top)] * modes, rng, 40_000)
        found.append(flat_integral(gram, gram @ mean, top) - exact)
    assert np.sqrt(np.mean(np.square(found))) < 0.002


@pytest.mark.parametrize("amplitude", [0.0, 0.5, 3.0, 9.0, 15.0, 300.0])
@pytest.mark.parametrize("margin", [-1, 1, 2.5, 4.2, 4.3, 1000])
def test_one_circular_mode_equals_its_bessel_integral_wherever_the_maximum_lies(amplitude, margin):
    top = max(amplitude + margin, 0.5)
    radii = np.linspace(max(amplitude - 12, 0), min(top, amplitude + 12), 20_001)
    mass = np.trapezoid(np.exp(-0.5 * (radii - amplitude) ** 2) * special.i0e(radii * amplitude), radii)
    exact = amplitude**2 / 2 + np.log(mass / top)
    assert flat_integral(np.eye(2), [amplitude, 0], top) == pytest.approx(exact, abs=0.002 if margin > 4.25 else 0.01)


def test_two_generic_modes_are_as_accurate_as_aligned_ones(gw231123, rng):
    prior, settings = Uniform(0, 5e-19), dict(modes="220+200", polarization="generic")
    likelihood = FStatisticLikelihood(
        gw231123, events.priors(amplitude=prior), events.SETTINGS | events.AS_CONDITIONED | settings
    )
    points = reference.posterior_points(likelihood, 5, rng)
    products = likelihood.model.layout(likelihood.fixed, amplitudes=False).map(likelihood.solver.products, points)
    exact = [reference.brute_force_marginal(each[:-1], each[-1], [prior] * 4, rng, 30_000)[0] for each in products]
    np.testing.assert_allclose(likelihood.log_likelihood_ratio(points), exact, rtol=0, atol=0.003)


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


def test_draws_of_four_amplitudes_follow_the_posterior(ifos, rng):
    """Against draws from the likelihood's own Gaussian, weighted by the prior's 1 / |B|."""
    likelihood = FStatisticLikelihood(ifos, events.priors(), dict(modes="220+330", start=0, polarization="generic"))
    layout = likelihood.model.layout(likelihood.fixed, amplitudes=False)
    products = layout.map(likelihood.solver.products, events.SIGNAL)
    covariance = np.linalg.inv(products[:-1])
    normal = covariance @ products[-1] + rng.standard_normal((400_000, 8)) @ np.linalg.cholesky(covariance).T
    sizes = np.abs(normal.view(complex))
    weights = 1 / sizes.prod(axis=1)
    chosen = sizes[rng.choice(len(sizes), 5000, p=weights / weights.sum())]
    drawn = likelihood.derived(events.SIGNAL | dict(final_mass=np.full(10_000, 280.0)), rng)
    for label, expected in zip(likelihood.model.labels, chosen.T, strict=True):
        assert stats.ks_2samp(drawn[f"amplitude_{label}"], expected).pvalue > 1e-3
    assert min(stats.ks_2samp(*pair).pvalue for pair in zip(sizes[:5000].T, chosen.T, strict=True)) < 1e-10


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


def test_turned_equals_numpy_and_keeps_nan(rng):
    @numba.njit
    def turned(angles):
        return [vector_math.turned(3.0, angle) for angle in angles]

    angles = np.concatenate([rng.uniform(-100, 100, 1000), np.pi / 4 * np.arange(-8, 9), [np.nan]])
    np.testing.assert_allclose(turned(angles), 3 * np.exp(1j * angles), rtol=1e-12)
