import bilby
import numpy as np
import pandas as pd
import pytest
from bilby.core.prior import Constraint, HalfNormal, Uniform
from scipy import special, stats

from bilby_ringdown_fstat import (
    FStatisticLikelihood,
    RingdownError,
    SamplingError,
    TruncatedTimeDomainLikelihood,
    full_log_bayes_factor,
    generate_ringdown_parameters,
)
from tests import events, reference

PAPER = events.SETTINGS | events.AS_CONDITIONED


def run_sampler(likelihood, folder, **options):
    options = dict(sampler="ringdown_batch", conversion_function=generate_ringdown_parameters, save=False) | options
    return bilby.run_sampler(likelihood, likelihood.priors, outdir=str(folder), **options)


def test_gw231123_equals_quadrature_and_the_seed_decides_everything(gw231123, tmp_path):
    likelihood = FStatisticLikelihood(gw231123, events.priors(), PAPER)
    first, again, other = (run_sampler(likelihood, tmp_path, seed=seed, save="json") for seed in (1, 1, 2))
    evidence, mass, _ = reference.grid_posterior(likelihood, (80, 60, 120))
    assert first.log_bayes_factor == pytest.approx(evidence, abs=0.03)
    np.testing.assert_allclose(first.posterior["final_mass"].quantile([0.05, 0.5, 0.95]), mass, atol=3)
    pd.testing.assert_frame_equal(first.posterior, again.posterior)
    assert other.log_bayes_factor != first.log_bayes_factor
    merged = bilby.core.result.ResultList([first, other]).combine()
    assert merged.log_evidence == pytest.approx(
        special.logsumexp([first.log_evidence, other.log_evidence], b=0.5), abs=1e-9
    )


@pytest.mark.parametrize("collapse", [True, False])
def test_the_two_likelihoods_agree_on_gw231123(gw231123, collapse):
    marginal = FStatisticLikelihood(gw231123, events.priors(), PAPER)
    expected = events.batch_result(marginal)
    posterior = generate_ringdown_parameters(expected.posterior, marginal)
    likelihood = TruncatedTimeDomainLikelihood(gw231123, events.priors(), PAPER)
    result = events.batch_result(likelihood, collapse=collapse)
    assert result.log_evidence == pytest.approx(expected.log_evidence, abs=0.05)
    for name in result.search_parameter_keys:
        assert stats.ks_2samp(result.posterior[name], posterior[name]).statistic < 0.04
    np.testing.assert_allclose(likelihood.log_likelihood_ratio(result.posterior), result.posterior["log_likelihood"])


def test_sampled_amplitudes_keep_both_peaks_of_a_no_hair_test(gw231123):
    results = [
        events.batch_result(kind(gw231123, events.priors(delta_frequency_200=Uniform(-1, 1)), PAPER), collapse=False)
        for kind in (FStatisticLikelihood, TruncatedTimeDomainLikelihood)
    ]
    assert results[1].log_evidence == pytest.approx(results[0].log_evidence, abs=0.1)
    shares = [np.mean(result.posterior["delta_frequency_200"] > 0.5) for result in results]
    assert shares[1] == pytest.approx(shares[0], abs=0.05)


def test_a_constraint_on_amplitudes_and_a_smooth_prior(ifos):
    """Against the marginal's posterior, reweighted and cut."""
    flat, smooth, settings = Uniform(0, 5e-20), HalfNormal(5e-21), dict(modes="220+330", start=0)
    marginal = FStatisticLikelihood(ifos, events.priors(amplitude=flat), settings)
    wide = events.batch_result(marginal, effective_samples=20_000)
    drawn = generate_ringdown_parameters(wide.posterior, marginal)[["amplitude_220", "amplitude_330"]].to_numpy()
    weights = np.prod(smooth.prob(drawn) / flat.prob(drawn), axis=1) * (drawn[:, 1] < drawn[:, 0]) / 0.5
    priors = events.priors(amplitude=smooth, ratio=Constraint(0, 1))
    priors.conversion_function = lambda sample: {**sample, "ratio": sample["amplitude_330"] / sample["amplitude_220"]}
    result = events.batch_result(TruncatedTimeDomainLikelihood(ifos, priors, settings))
    assert result.log_evidence == pytest.approx(wide.log_evidence + np.log(weights.mean()), abs=0.06)


def test_the_profile_has_its_own_posterior_and_the_full_evidence(gw231123, tmp_path):
    likelihood = FStatisticLikelihood(gw231123, events.priors(), PAPER | dict(statistic="profile"))
    result = run_sampler(likelihood, tmp_path, use_ratio=False, seed=1)
    assert result.log_bayes_factor == full_log_bayes_factor(result) == pytest.approx(83.18, abs=0.06)
    # The marginal piles up face-on, where the 200 mode may have any amplitude. The profile does not.
    assert np.mean(np.abs(np.cos(result.posterior["theta_jn"])) > 0.95) < 0.1


def test_amplitude_priors_that_cannot_be_integrated_are_sampled(ifos):
    priors = events.priors(amplitude=HalfNormal(4e-21), phase_220=1.0, theta_jn=0.9)
    likelihood = TruncatedTimeDomainLikelihood(ifos, priors, dict(modes=220, start=0))
    assert events.batch_result(likelihood).log_evidence == pytest.approx(
        reference.zoomed_evidence(likelihood, 60), abs=0.04
    )


def test_a_constraint_equals_the_narrower_prior(ifos):
    def with_ratio(sample):
        return {**sample, "twice": 2 * sample["final_mass"]}

    constrained = events.priors(twice=Constraint(500, 560))
    constrained.conversion_function = with_ratio
    results = [
        events.batch_result(FStatisticLikelihood(ifos, priors, dict(modes=220, start=0)))
        for priors in (constrained, events.priors(final_mass=Uniform(250, 280)))
    ]
    assert results[0].posterior["final_mass"].between(250, 280).all()
    assert results[0].log_evidence == pytest.approx(results[1].log_evidence, abs=0.05)


def below_the_fundamental(reference_parameters, amplitude_220):
    return dict(minimum=0, maximum=0.2 * amplitude_220)


def test_conditional_priors_are_honoured_or_refused(ifos):
    settings = dict(modes="220+330", start=0)
    stated = events.priors(amplitude_330=bilby.prior.ConditionalUniform(below_the_fundamental, minimum=0, maximum=1))
    with pytest.raises(RingdownError, match="ConditionalPriorDict"):
        TruncatedTimeDomainLikelihood(ifos, stated, settings)
    likelihood = TruncatedTimeDomainLikelihood(ifos, bilby.prior.ConditionalPriorDict(dict(stated)), settings)
    posterior = events.batch_result(likelihood, effective_samples=300, particles=500).posterior
    assert 200 < posterior["final_mass"].median() < 400
    assert (posterior["amplitude_330"] <= 0.2 * posterior["amplitude_220"]).all()


def test_a_loud_no_hair_signal_is_recovered():
    signal = events.louder(events.SIGNAL, 8) | dict(delta_frequency_330=0.2)
    priors = events.priors(delta_frequency_330=Uniform(-0.9, 1))
    likelihood = FStatisticLikelihood(events.simulated(signal, noise=False), priors, dict(modes="220+330", start=0))
    posterior = generate_ringdown_parameters(events.batch_result(likelihood).posterior, likelihood)
    for name in ("final_mass", "final_spin", "delta_frequency_330", "amplitude_330", "phase_330"):
        assert posterior[name].median() == pytest.approx(signal[name], abs=0.6 * posterior[name].std())


def test_bad_options_are_named_and_dynesty_defaults_pass(ifos):
    likelihood = FStatisticLikelihood(ifos, events.priors(), dict(modes=220, start=0))
    with pytest.raises(RingdownError, match="Did you mean 'effective_samples'"):
        events.batch_result(likelihood, effective_sample=10)
    with pytest.raises(RingdownError, match="evidence_error must be from"):
        events.batch_result(likelihood, evidence_error=0)
    assert len(events.batch_result(likelihood, nlive=1000, sampling_seed=3, effective_samples=600).posterior) < 1500


def test_a_joint_prior_is_refused(ifos):
    joint = bilby.prior.MultivariateGaussianDist(["final_mass", "final_spin"], bounds=[(100, 500), (0, 0.99)])
    priors = events.priors(**{name: bilby.prior.MultivariateGaussian(joint, name) for name in joint.names})
    likelihood = FStatisticLikelihood(ifos, priors, dict(modes=220, start=0))
    with pytest.raises(RingdownError, match="joint prior of final_mass, final_spin"):
        events.batch_result(likelihood)


def test_a_likelihood_without_batches_is_refused():
    class Scalar(bilby.Likelihood):
        def log_likelihood_ratio(self, parameters=None):
            return -np.sum(parameters["x"] ** 2)

    with pytest.raises(SamplingError, match="one value for each row"):
        events.batch_result(Scalar(), dict(x=Uniform(0, 1)))
