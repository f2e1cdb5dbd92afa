"""The sampler on targets with known integrals."""

import numpy as np
import pytest
from scipy import special, stats

from bilby_ringdown_fstat import SamplingError
from bilby_ringdown_fstat.samplers.mixture import Mixture
from bilby_ringdown_fstat.samplers.strategy import sample
from bilby_ringdown_fstat.samplers.target import Goal, Target


def run(log_likelihood, periodic, seed=0, **options):
    goal = Goal(**options)
    return sample(Target(log_likelihood, np.array(periodic), goal.max_evaluations), goal, np.random.default_rng(seed))


def peaks(shares, centres, widths):
    """A normalised mixture, so that ln Z = 0."""
    return lambda x: special.logsumexp(
        [stats.norm.logpdf(x, centre, width).sum(axis=1) for centre, width in zip(centres, widths, strict=True)],
        b=np.array(shares)[:, None],
        axis=0,
    )


def test_mixture_draws_follow_its_normalised_density(rng):
    points = np.vstack([rng.beta(2, 9, (500, 2)), rng.normal([0.7, 1.0], 0.05, (500, 2)) % 1])
    mixture = Mixture(points, np.ones(1000), np.array([False, True]), 4, 5, rng)
    drawn, density = mixture.draw(200_000, rng)
    np.testing.assert_allclose(mixture.log_density(drawn[:100]), density[:100], atol=1e-6)
    assert np.mean(np.exp(-density) * (drawn[:, 0] < 0.3)) == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize("dimensions", [2, 9])
def test_a_step_leaves_the_mixture_unchanged(dimensions, rng):
    points = np.vstack([rng.beta(2, 9, (1500, dimensions)), rng.beta(30, 9, (500, dimensions))])
    mixture = Mixture(points, np.ones(2000), np.zeros(dimensions, bool), 4, 5, rng)
    fresh, start = (mixture.chart.coordinates(mixture.draw(20_000, rng)[0])[0] for _ in range(2))
    moved = start
    for _ in range(8):
        memory = rng.choice([0, 0.7, 0.95], len(moved), p=[0.02, 0.49, 0.49])
        moved = mixture.step(moved, *mixture.assess(moved, rng)[1:], memory, rng)
    assert np.corrcoef(start[:, 0], moved[:, 0])[0, 1] > 0.3
    for measure in (lambda x: x[:, 0], lambda x: mixture.assess(x, rng)[0]):
        assert stats.ks_2samp(measure(fresh), measure(moved)).pvalue > 1e-3


@pytest.mark.parametrize("dimensions", [1, 3, 8])
def test_separate_peaks_get_their_shares(dimensions):
    widths = 0.02 * np.array([1, 1 / 20, 1 / 5]) ** (1 / dimensions)  # volumes that differ twentyfold
    samples = run(peaks([0.6, 0.3, 0.1], [0.2, 0.5, 0.85], widths), [False] * dimensions)
    assert samples.log_evidence == pytest.approx(0, abs=4 * samples.log_evidence_error)
    shares = np.histogram(samples.points[:, 0], [0, 0.35, 0.7, 1])[0] / len(samples.points)
    np.testing.assert_allclose(shares, [0.6, 0.3, 0.1], atol=0.025)


def test_a_peak_across_a_periodic_boundary_is_whole():
    samples = run(lambda x: 50 * np.cos(2 * np.pi * x).sum(axis=1), [True, True])
    assert samples.log_evidence == pytest.approx(2 * np.log(special.i0(50)), abs=0.03)
    assert stats.kstest(np.angle(np.exp(2j * np.pi * samples.points[:, 0])), stats.vonmises(50).cdf).pvalue > 1e-3


def test_a_flat_likelihood_returns_the_prior():
    samples = run(lambda x: np.zeros(len(x)), [False, True])
    assert samples.log_evidence == pytest.approx(0, abs=0.03)
    assert stats.kstest(samples.points[:, 0], "uniform").pvalue > 1e-3


def test_quoted_errors_match_the_scatter():
    def banana(x):
        return stats.norm.logpdf(x[:, 0], 0.5, 0.08) + stats.norm.logpdf(x[:, 1], 0.2 + 3 * (x[:, 0] - 0.5) ** 2, 0.003)

    runs = [run(banana, [False] * 2, seed, effective_samples=500, particles=500) for seed in range(40)]
    pulls = np.array([each.log_evidence / each.log_evidence_error for each in runs])
    assert abs(pulls.mean()) < 0.6
    assert 0.6 < pulls.std() < 1.5


@pytest.mark.parametrize("goal", [dict(evidence_error=0.003, effective_samples=10), dict(effective_samples=30_000)])
@pytest.mark.parametrize("dimensions", [3, 9])
def test_it_runs_until_both_goals_are_met(goal, dimensions):
    samples, wanted = run(peaks([1], [0.4], [0.03]), [False] * dimensions, **goal), Goal(**goal)
    assert samples.log_evidence_error <= wanted.evidence_error
    assert len(np.unique(samples.points, axis=0)) >= samples.effective_samples >= wanted.effective_samples


@pytest.mark.parametrize(
    ("log_likelihood", "options", "message"),
    [
        (peaks([1], [0.4], [1e-4]), dict(max_evaluations=10_000), "did not converge.*tempered"),
        (
            peaks([1], [0.4], [0.1]),
            dict(max_evaluations=30_000, evidence_error=1e-3),
            "did not converge.*evidence error",
        ),
        (lambda x: np.where(x[:, 0] > 0.9, np.nan, 0), {}, "NaN"),
        (lambda x: np.full(len(x), -np.inf), {}, "zero"),
    ],
)
def test_failure_is_loud(log_likelihood, options, message):
    with pytest.raises(SamplingError, match=message):
        run(log_likelihood, [False] * 2, **options)


@pytest.mark.parametrize("seed", range(8))
def test_another_processors_rounding_does_not_change_the_draws(seed):
    def evidence(rounding):
        def log_likelihood(x):
            return -0.5 * np.sum((x - 0.4) ** 2, axis=1) / 0.02**2 * (1 + rounding * np.sin(1e3 * x[:, 0]))

        return run(log_likelihood, [False] * 3, seed, particles=400, effective_samples=300).log_evidence

    assert evidence(1e-14) == pytest.approx(evidence(0), abs=1e-9)
