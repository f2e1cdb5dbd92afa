import bilby
import numpy as np
import pandas as pd
import pytest
from bilby.core.prior import Uniform

from bilby_ringdown_fstat import (
    FStatisticLikelihood,
    TruncatedTimeDomainLikelihood,
    full_log_bayes_factor,
    generate_ringdown_parameters,
)
from tests import events
from tests.reference import grid_posterior

SETTINGS = dict(modes=220, start=0)
DYNESTY = dict(nlive=400, sample="unif", bound="multi", check_point=False, print_progress=False, check_point_plot=False)


def sample(kind, ifos, outdir, settings=SETTINGS, **options):
    priors = events.priors(amplitude=Uniform(0, 1e-20), theta_jn=Uniform(0, 1.2))
    likelihood = kind(ifos, priors, settings)
    options = DYNESTY | dict(conversion_function=generate_ringdown_parameters, outdir=str(outdir)) | options
    return likelihood, bilby.run_sampler(likelihood, priors, **options)


@pytest.fixture
def weak():
    return events.simulated(events.louder(events.SIGNAL, 0.35))


@pytest.mark.slow
def test_the_two_likelihoods_agree_with_each_other_and_with_quadrature(weak, tmp_path):
    likelihood, marginal = sample(FStatisticLikelihood, weak, tmp_path, save=False)
    _, time_domain = sample(TruncatedTimeDomainLikelihood, weak, tmp_path, save=False, sample="rslice", nlive=600)
    for result in (marginal, time_domain):
        assert result.log_bayes_factor == pytest.approx(grid_posterior(likelihood)[0], abs=3 * result.log_evidence_err)
    assert set(marginal.posterior) == set(time_domain.posterior)
    for name in ("final_mass", "final_spin", "amplitude_220", "phase_220", "frequency_220", "network_optimal_snr"):
        low, median, high = marginal.posterior[name].quantile([0.05, 0.5, 0.95])
        assert time_domain.posterior[name].median() == pytest.approx(median, abs=0.1 * (high - low))


def test_the_profile_gives_the_full_evidence_after_merging(weak, tmp_path):
    settings = SETTINGS | dict(statistic="profile")
    runs = [sample(FStatisticLikelihood, weak, tmp_path, settings, save=False)[1] for _ in range(2)]
    merged = bilby.core.result.ResultList(runs).combine()
    priors = events.priors(amplitude=Uniform(0, 1e-20), theta_jn=Uniform(0, 1.2))
    expected = grid_posterior(FStatisticLikelihood(weak, priors, SETTINGS))[0]
    assert full_log_bayes_factor(merged) == pytest.approx(expected, abs=0.3)
    assert merged.log_bayes_factor > expected + 2


@pytest.mark.parametrize("extension", ["json", "hdf5"])
def test_a_stored_result_opens_whole_and_is_reused_only_for_the_same_analysis(weak, tmp_path, extension):
    options = dict(save=extension, nlive=60, injection_parameters=dict(events.SIGNAL))
    likelihood, result = sample(FStatisticLikelihood, weak, tmp_path, SETTINGS | dict(out_of_band=20), **options)
    stored = bilby.read_in_result(tmp_path / f"label_result.{extension}")
    np.testing.assert_equal(stored.meta_data["likelihood"], likelihood.meta_data)
    pd.testing.assert_frame_equal(stored.posterior, result.posterior, check_like=True)
    row = dict(stored.posterior.iloc[-1])
    assert likelihood.log_likelihood_ratio(row) == pytest.approx(row["log_likelihood"], abs=1e-9)
    assert stored.parameter_labels_with_unit[0] == r"$M_f$ [$M_\odot$]"
    _, other = sample(
        FStatisticLikelihood, events.simulated(seed=9), tmp_path, SETTINGS | dict(out_of_band=20), **options
    )
    assert other.log_bayes_factor < result.log_bayes_factor - 10


def test_reconstruction_follows_the_seed(ifos):
    likelihood = FStatisticLikelihood(ifos, events.priors(), SETTINGS)
    samples = pd.DataFrame(likelihood.priors.sample(20))
    draws = []
    for seed in (3, 3, 4):
        bilby.core.utils.random.seed(seed)
        draws.append(generate_ringdown_parameters(samples, likelihood)["amplitude_220"])
    assert draws[0].equals(draws[1])
    assert (draws[0] != draws[2]).all()
    assert "amplitude_220" not in samples


def test_one_point_gets_every_generated_parameter(ifos):
    likelihood = FStatisticLikelihood(ifos, events.priors(), SETTINGS)
    point = generate_ringdown_parameters(dict(final_mass=280.0, final_spin=0.7, theta_jn=0.9), likelihood)
    assert point["amplitude_220"] == pytest.approx(3e-21, rel=0.2)
    assert point["frequency_220"] == pytest.approx(0.5326 / (2 * np.pi * 280 * 4.9255e-6), rel=1e-3)
    assert generate_ringdown_parameters(dict(mass_1=30.0), likelihood=likelihood) == dict(mass_1=30.0)
