"""Peaks in which modes have changed places are found, and the evidence is right where they are thin."""

from itertools import pairwise

import numpy as np
import pytest
from bilby.core.prior import Uniform
from scipy import special, stats

from benchmarks.no_hair import random_test
from bilby_ringdown_fstat import FStatisticLikelihood, RingdownPriorDict, TruncatedTimeDomainLikelihood
from bilby_ringdown_fstat.samplers import strategy
from bilby_ringdown_fstat.samplers.mixture import Mixture
from bilby_ringdown_fstat.samplers.spectrum import Spectrum
from bilby_ringdown_fstat.samplers.strategy import sample
from bilby_ringdown_fstat.samplers.target import Goal, Target
from bilby_ringdown_fstat.studies.study import Study
from tests import events

CONDITIONING = dict(first_sample="exact", out_of_band=10, duration=0.4)
FLAT = np.zeros(4, bool)


def toy_frequencies(x):
    """Two axes set the first mode, and two stretch the second's frequency and damping rate by 0 to 4 times."""
    frequency, rate = np.exp(2 * x[:, 0]), np.exp(2 * x[:, 1])
    return np.transpose([frequency + 1j * rate, 4 * x[:, 2] * frequency + 4j * x[:, 3] * rate])


def toy_fit(omega, wanted, width):
    """A unit Gaussian in the logarithms of a mode's frequency and damping rate."""
    return sum(stats.norm.logpdf(np.log(part(omega)), np.log(part(wanted)), width) for part in (np.real, np.imag))


def toy_samples(log_likelihood, seed):
    target = Target(lambda x: log_likelihood(*toy_frequencies(x).T), FLAT, 1e6)
    target.spectrum = Spectrum(toy_frequencies, FLAT)
    return sample(target, Goal(particles=500, effective_samples=2000), np.random.default_rng(seed))


def test_a_total_mass_is_replaced_only_where_other_axes_share_its_work(rng):
    def frequencies(x):
        remnant = (1 + x[:, 1:].prod(axis=1)) * np.exp(1j * (0.1 + 0.2 * x[:, 1]))
        return np.outer(remnant / (1 + 4 * x[:, 0]), [1, 1.5])

    assert not Spectrum(frequencies, FLAT[:2]).deviations
    spectrum = Spectrum(frequencies, FLAT)
    assert [deviation.axis for deviation in spectrum.deviations] == [0]
    mixture = Mixture(rng.random((2000, 4)), np.ones(2000), FLAT, 6, 5, rng, spectrum)
    drawn, density = mixture.draw(100_000, rng)
    assert np.mean(np.exp(-density) * (drawn[:, 0] < drawn[:, 1] ** 2)) == pytest.approx(1 / 3, abs=0.01)
    inside = drawn[(np.abs(drawn - 0.5) < 0.499).all(axis=1)]
    assert np.corrcoef(mixture.chart.coordinates(inside)[0][:, 0], spectrum.features(inside)[:, 0])[0, 1] ** 2 > 0.9999


def test_draws_in_frequency_coordinates_follow_their_density(rng):
    spectrum = Spectrum(toy_frequencies, FLAT)
    assert [deviation.axis for deviation in spectrum.deviations] == [2, 3]
    mixture = Mixture(rng.random((2000, 4)), np.ones(2000), FLAT, 6, 5, rng, spectrum)
    mixture.patch(np.arange(2000) < 500, rng.random(500), 2, 0.2, rng)
    drawn, density = mixture.draw(200_000, rng)
    inside = np.flatnonzero((np.abs(drawn - 0.5) < 0.499).all(axis=1))[:500]
    np.testing.assert_allclose(mixture.log_density(drawn[inside]), density[inside], atol=1e-6)
    assert np.mean(np.exp(-density)) == pytest.approx(1, abs=0.02)
    assert np.mean(np.exp(-density) * (drawn[:, 2] < drawn[:, 0] ** 2)) == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_needle_with_the_modes_exchanged_gets_its_share(seed):
    low, high, width = 2 + 2j, 6 + 5j, 1e-4

    def either_order(first, second):
        return np.logaddexp(
            *(toy_fit(first, a, width) + toy_fit(second, b, width) for a, b in ((low, high), (high, low)))
        )

    # The prior's density in the four logarithms is x2 x3 / 4.
    own, exchanged = (3 / 4) * (2.5 / 4) / 4, (1 / 12) * (1 / 10) / 4
    samples = toy_samples(either_order, seed)
    assert samples.log_evidence == pytest.approx(np.log(own + exchanged), abs=4 * samples.log_evidence_error)
    assert np.mean(samples.points[:, 2] < 0.25) == pytest.approx(exchanged / (own + exchanged), rel=0.4)


def test_a_signal_that_either_mode_can_fit_alone_gives_both_sheets():
    signal, width = 3 + 3j, 1e-4
    samples = toy_samples(lambda *modes: np.logaddexp(*(toy_fit(mode, signal, width) for mode in modes)), 0)
    # The second mode's density in either logarithm is the mean of 3 / (4 e^(2 x)), over x uniform on (0, 1).
    first, second = 1 / 4, (3 / 8 * (1 - np.exp(-2))) ** 2
    assert samples.log_evidence == pytest.approx(np.log(first + second), abs=4 * samples.log_evidence_error)
    by_second = np.abs(toy_frequencies(samples.points)[:, 1] - signal) < 0.01
    assert by_second.mean() == pytest.approx(second / (first + second), abs=0.04)


@pytest.mark.parametrize(
    ("factor", "priors", "effort"),
    [
        (0.5, {}, 1 / 3),
        (0.5, dict(final_mass=Uniform(40, 3000)), 1),
        (0.5, dict(delta_frequency_330=Uniform(-0.5, 0.5)), 1),
        (2, {}, 1),
        (20, dict(delta_frequency_330=Uniform(-0.5, 0.5)), 2),
    ],
)
def test_the_search_for_peaks_follows_the_snr_unless_the_prior_can_hide_it(monkeypatch, factor, priors, effort):
    counts, temper = [], strategy.temper
    monkeypatch.setattr(
        strategy, "temper", lambda target, count, rng: temper(target, counts.append(count) or count, rng)
    )
    ifos = events.simulated(events.louder(events.SIGNAL, factor))
    events.batch_result(FStatisticLikelihood(ifos, events.priors(**priors), dict(modes="220+330", start=0)))
    assert counts == [int(2000 * effort)]


@pytest.mark.parametrize("seed", range(4))
def test_a_loud_signal_keeps_its_three_needles_in_inclination(seed):
    """Each is where a harmonic of 220+200+320 nearly vanishes."""
    posterior = events.batch_result(random_test(1041)[1], seed=seed).posterior
    shares = np.histogram(posterior["theta_jn"], [0, 1.3, 1.8, np.pi])[0] / len(posterior)
    np.testing.assert_allclose(shares, [0.21, 0.41, 0.38], atol=0.05)


def loud_demo(**further):
    """The demo, three times as loud. Gives a function that makes its no-hair test, with any changes to the priors."""
    signal = dict(final_mass=250, final_spin=0.7, theta_jn=0.9, geocent_time=1400000000, ra=1.4, dec=0.6, psi=0.5)
    signal |= dict(amplitude_220=1.2e-20, phase_220=1.0, amplitude_330=3e-21, phase_330=4.0, **further)
    study = Study.read(events.ROOT / "ini_examples" / "demo.ini", ["--injection-dict", events.ini_dict(signal)])
    modes = [name.removeprefix("phase_") for name in signal if name.startswith("phase_")]
    deviations = {
        f"delta_{name}_{mode}": Uniform(-1, 1) for mode in modes[1:] for name in ("frequency", "damping_time")
    }

    def likelihood(**changes):
        priors = RingdownPriorDict(dict(study.priors) | deviations | changes)
        return FStatisticLikelihood(study.interferometers, priors, dict(modes=modes, start=0) | CONDITIONING)

    return likelihood


def test_a_no_hair_bound_includes_the_peak_with_modes_exchanged():
    demo = loud_demo()
    # Each half of this prior holds one peak, so neither needs a search for the other.
    halves = [Uniform(-1, -0.3), Uniform(-0.3, 1)]
    parts = [
        events.batch_result(demo(delta_frequency_330=half)).log_evidence + np.log((half.maximum - half.minimum) / 2)
        for half in halves
    ]
    assert special.logsumexp(parts) == pytest.approx(4527.95, abs=0.03)
    assert special.softmax(parts)[0] == pytest.approx(0.09, abs=0.01)
    for seed in (1, 3, 7):
        result = events.batch_result(demo(), seed=seed)
        deviation = result.posterior["delta_frequency_330"]
        assert result.log_evidence == pytest.approx(4527.95, abs=0.03)
        assert np.mean(deviation < -0.3) == pytest.approx(special.softmax(parts)[0], abs=0.015)
        np.testing.assert_allclose(deviation.quantile([0.05, 0.95]), [-0.59, 0.01], atol=0.01)


def test_three_modes_with_four_deviations_give_one_answer():
    likelihood = loud_demo(amplitude_440=2e-21, phase_440=2.0)()
    results = [events.batch_result(likelihood, seed=seed, particles=1000, effective_samples=2000) for seed in range(3)]
    # The 330 has taken the 220's frequency, and the 220 the 330's: 1 + delta is the inverse square of their Kerr ratio.
    for result in results:
        assert result.posterior["delta_frequency_330"].quantile(0.05) == pytest.approx(1.57**-2 - 1, abs=0.02)
    for one, other in pairwise(results):
        error = np.hypot(one.log_evidence_err, other.log_evidence_err)
        assert one.log_evidence == pytest.approx(other.log_evidence, abs=3 * error)
        for name in ("final_mass", "delta_frequency_330", "delta_frequency_440"):
            assert stats.ks_2samp(one.posterior[name], other.posterior[name]).pvalue > 1e-4


def test_three_sampled_amplitudes_give_the_marginal_evidence(gw231123):
    """Their posterior has thin branches, where the modes nearly cancel, that hold a tenth of the evidence."""
    settings = events.SETTINGS | events.AS_CONDITIONED | dict(modes="220+210+200", duration=0.4)
    likelihood = TruncatedTimeDomainLikelihood(gw231123, events.priors(), settings)
    marginal, sampled = (
        events.batch_result(likelihood, seed=1, collapse=collapse, effective_samples=count)
        for collapse, count in ((True, 20_000), (False, 300))
    )
    assert sampled.log_evidence == pytest.approx(marginal.log_evidence, abs=0.05)
    shares = [np.mean(result.posterior["amplitude_220"] > 1e-20) for result in (marginal, sampled)]
    assert shares[1] == pytest.approx(shares[0], abs=0.022)


def test_runs_of_the_precessing_template_agree_within_their_errors(real_data):
    likelihood = events.gw190521("precessing+means")
    one, other = (events.batch_result(likelihood, seed=seed, effective_samples=300) for seed in range(2))
    error = np.hypot(one.log_evidence_err, other.log_evidence_err)
    assert abs(one.log_evidence - other.log_evidence) < 3 * error < 0.1
