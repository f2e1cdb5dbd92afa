import copy
import multiprocessing
import pickle

import bilby
import numpy as np
import pandas as pd
import pytest
from bilby.core.prior import Constraint, Gaussian, LogUniform, PowerLaw, PriorDict, Sine, Uniform

from bilby_ringdown_fstat import FStatisticLikelihood, RingdownError, RingdownPriorDict, TruncatedTimeDomainLikelihood
from tests import events

SETTINGS = dict(modes="220+330", start=0)
KINDS = [FStatisticLikelihood, TruncatedTimeDomainLikelihood]


@pytest.fixture(params=["marginal", "profile", "time domain"])
def likelihood(request, ifos):
    if request.param == "time domain":
        return TruncatedTimeDomainLikelihood(ifos, events.priors(), SETTINGS)
    return FStatisticLikelihood(ifos, events.priors(), SETTINGS | dict(statistic=request.param))


def test_a_batch_equals_single_calls(likelihood):
    batch = pd.DataFrame(likelihood.priors.sample(5000))
    values = likelihood.log_likelihood(dict(batch))
    assert values.shape == (5000,)
    for index in (0, 2047, 2048, 4999):
        single = likelihood.log_likelihood(dict(batch.iloc[index]))
        assert isinstance(single, float)
        assert single == values[index]
    assert likelihood.log_likelihood(dict(batch[:1])).shape == (1,)
    assert likelihood.log_likelihood(dict(batch[:0])).shape == (0,)


def test_calls_leave_no_state_and_survive_pickling(likelihood):
    point = likelihood.priors.sample()
    before, given = pickle.dumps(likelihood), dict(point)
    value = likelihood.log_likelihood_ratio(point)
    assert pickle.dumps(likelihood) == before
    assert point == given
    assert pickle.loads(before).log_likelihood_ratio(point) == value


def test_pool_and_joint_likelihood(ifos):
    likelihood = FStatisticLikelihood(ifos, events.priors(), SETTINGS)
    points = [likelihood.priors.sample() for _ in range(4)]
    expected = [likelihood.log_likelihood(point) for point in points]
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert pool.map(likelihood.log_likelihood, points) == expected
    joint = bilby.core.likelihood.JointLikelihood(likelihood, likelihood)
    assert joint.log_likelihood(points[0]) == 2 * expected[0]


@pytest.mark.parametrize(
    "change", [dict(final_spin=1.2), dict(final_spin=-1.2), dict(final_mass=0), dict(theta_jn=np.nan)]
)
def test_unphysical_points_have_zero_likelihood(likelihood, change):
    assert likelihood.log_likelihood_ratio(events.SIGNAL | change) == -np.inf


def test_bad_calls_are_named(likelihood):
    with pytest.raises(RingdownError, match="'final_spin' is missing"):
        likelihood.log_likelihood(dict(final_mass=300))
    with pytest.raises(RingdownError, match="equal lengths"):
        likelihood.log_likelihood(events.SIGNAL | dict(final_mass=np.ones(3), final_spin=np.ones(2)))
    with pytest.raises(RingdownError, match="ra was fixed"):
        likelihood.log_likelihood(events.SIGNAL | dict(ra=1.0))


@pytest.mark.parametrize("copier", [lambda priors: priors, copy.deepcopy, lambda priors: priors.copy()])
def test_priors_stay_fit_for_the_next_likelihood(ifos, copier):
    priors, always = events.priors(amplitude_220=Uniform(0, 1e-19)), {"final_mass", "final_spin", "theta_jn"}
    first = FStatisticLikelihood(ifos, priors, SETTINGS)
    assert set(priors.non_fixed_keys) == always
    priors = copier(priors)
    TruncatedTimeDomainLikelihood(ifos, priors, SETTINGS)
    assert (priors["amplitude_220"].maximum, priors["amplitude_330"].maximum) == (1e-19, 5e-19)
    assert (priors["amplitude_330"].latex_label, priors["phase_330"].boundary) == ("$A_{330}$", "periodic")
    priors = copier(priors)
    TruncatedTimeDomainLikelihood(ifos, priors, SETTINGS | dict(modes=220))
    assert set(priors.non_fixed_keys) == always | {"amplitude_220", "phase_220"}
    np.testing.assert_equal(FStatisticLikelihood(ifos, priors, SETTINGS).meta_data, first.meta_data)
    assert set(first.priors.non_fixed_keys) == always


def test_later_edits_to_the_priors_count(ifos):
    priors = PriorDict(dict(events.priors()))
    first = FStatisticLikelihood(ifos, priors, SETTINGS)
    priors["amplitude"], priors["theta_jn"] = Uniform(0, 5e-18), 0.9
    second = FStatisticLikelihood(ifos, priors, SETTINGS)
    change = second.log_likelihood(events.SIGNAL) - first.log_likelihood(events.SIGNAL)
    assert change == pytest.approx(-2 * np.log(10), abs=0.01)
    assert "theta_jn" in priors.fixed_keys


def test_priors_written_as_text():
    assert RingdownPriorDict(dict(theta_jn="Sine()"))["theta_jn"].maximum == np.pi
    with pytest.raises(RingdownError, match="Cannot read the prior final_spin"):
        RingdownPriorDict(dict(final_mass="Uniform(1, 2)", final_spin="Unifrom(0, 1)"))


def test_a_plain_dict_is_left_alone(ifos):
    priors = dict(events.priors()) | events.SKY
    before = dict(priors)
    assert isinstance(FStatisticLikelihood(ifos, priors, SETTINGS).priors["theta_jn"], Sine)
    assert priors == before


def test_a_detector_time_names_the_same_peak(ifos):
    delay = ifos[1].time_delay_from_geocenter(3.24, 0.25, events.PEAK)
    by_detector = FStatisticLikelihood(
        ifos[:1], events.priors(geocent_time=None, L1_time=events.PEAK + delay), SETTINGS
    )
    expected = FStatisticLikelihood(ifos[:1], events.priors(), SETTINGS).log_likelihood_ratio(events.SIGNAL)
    assert by_detector.log_likelihood_ratio(events.SIGNAL) == pytest.approx(expected, abs=0.02)


def test_a_constraint_on_a_frequency_is_applied(ifos):
    priors = events.priors(frequency_220=Constraint(60, 70))
    likelihood = FStatisticLikelihood(ifos, priors, SETTINGS)
    frequencies = likelihood.model.generated(priors.sample(50))["frequency_220"]
    assert 60 < frequencies.min() < frequencies.max() < 70


def test_meta_data_changes_with_the_data_priors_and_settings(ifos):
    def describe(data=ifos, settings=SETTINGS, **changes):
        return FStatisticLikelihood(data, events.priors(**changes), settings).meta_data

    base = describe()
    assert describe(events.simulated(seed=5))["data_hash"] != base["data_hash"]
    assert describe(amplitude=Uniform(0, 1e-19))["priors"] != base["priors"]
    assert describe(settings=SETTINGS | dict(statistic="profile"))["settings"] != base["settings"]
    delay = ifos[0].time_delay_from_geocenter(3.24, 0.25, events.PEAK)
    assert base["detectors"]["H1"]["first_sample_time"] == pytest.approx(events.PEAK + delay + 0.5 / 1024, abs=1e-6)


@pytest.mark.parametrize("part", ["strain", "psd"])
@pytest.mark.parametrize(("change", "same"), [(1e-14, True), (1e-4, False)])
def test_the_identity_ignores_rounding_error_and_nothing_larger(ifos, rng, part, change, same):
    """Another processor rounds differently, and must still recognise finished work."""
    before, first = FStatisticLikelihood(ifos, events.priors(), SETTINGS), ifos[0]
    if part == "strain":
        strain = first.time_domain_strain * (1 + change * rng.normal(size=len(first.time_array)))
        first.strain_data.set_from_time_domain_strain(
            strain, first.sampling_frequency, first.duration, first.start_time
        )
    else:
        psd = first.power_spectral_density
        values = psd.psd_array * (1 + change * rng.normal(size=len(psd.psd_array)))
        first.power_spectral_density = type(psd)(frequency_array=psd.frequency_array, psd_array=values)
    after = FStatisticLikelihood(ifos, events.priors(), SETTINGS)
    assert after.meta_data["data_hash"] != before.meta_data["data_hash"]
    assert (after.identity() == before.identity()) is same


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(final_spn=0.5), "Did you mean 'final_spin'"),
        (dict(iota=0.5), "Unknown prior 'iota'"),
        (dict(amplitude_221=Uniform(0, 1)), "221 is not in modes"),
        (dict(delta_frequency_200=Uniform(0, 1)), "200 is not in modes"),
        (dict(amplitude=None), "amplitude_220 has no prior"),
        (dict(final_mass=None), "final_mass has no prior"),
        (dict(ra=Uniform(0, 6)), "ra is sampled"),
        (dict(dec=None), "dec is missing"),
        (dict(dec=45), "radians"),
        (dict(geocent_time=Uniform(0, 1)), "geocent_time is sampled.*peak of h"),
        (dict(H1_time=events.PEAK), "time-reference = H1"),
        (dict(final_spin=Uniform(0, 1)), "final_spin.*0.9997"),
        (dict(final_spin=Uniform(-1, 0.5)), "final_spin"),
        (dict(delta_damping_time_330=Uniform(-2, 2)), "1 \\+ delta"),
        (dict(amplitude=Uniform(-1e-20, 1e-20)), "amplitude_220"),
        (dict(final_mass=Uniform(10, 60)), "above the Nyquist frequency"),
        (dict(recalib_H1_phase_0=Gaussian(0, 1)), "no detector has that calibration model"),
        (dict(mass_1=Constraint(0, 1)), "mass_1 would be ignored"),
    ],
)
def test_bad_priors_are_named_and_left_as_they_were(ifos, kind, change, message):
    priors = events.priors(**change)
    before = dict(priors)
    with pytest.raises(RingdownError, match=message):
        kind(ifos, priors, SETTINGS)
    assert dict(priors) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(amplitude_330=bilby.prior.HalfNormal(1e-21)), "HalfNormal prior of amplitude_330"),
        (dict(amplitude_330=1e-21), "DeltaFunction prior of amplitude_330"),
        (dict(amplitude=PowerLaw(9, 0, 1e-19)), "PowerLaw prior of amplitude_220"),
        (dict(phase_220=0.3), "phase_220 to be uniform"),
        (dict(phase_220=Uniform(0, np.pi)), "phase_220 to be uniform"),
    ],
)
def test_only_the_time_domain_takes_other_amplitude_priors(ifos, change, message):
    with pytest.raises(RingdownError, match=message):
        FStatisticLikelihood(ifos, events.priors(**change), SETTINGS)
    likelihood = TruncatedTimeDomainLikelihood(ifos, events.priors(**change), SETTINGS)
    assert np.isfinite(likelihood.log_likelihood(likelihood.priors.sample()))


def test_a_log_uniform_prior_from_zero_is_refused(ifos):
    with pytest.raises(RingdownError, match="diverges at 0"):
        FStatisticLikelihood(ifos, events.priors(amplitude=LogUniform(0, 1e-19)), SETTINGS)


def test_the_profile_is_refused_in_the_time_domain(ifos):
    with pytest.raises(RingdownError, match="is for FStatisticLikelihood"):
        TruncatedTimeDomainLikelihood(ifos, events.priors(), SETTINGS | dict(statistic="profile"))


@pytest.mark.parametrize("modes", ["220", "220+330", "220+221"])
def test_a_copy_on_another_analysis_s_samples_equals_a_new_likelihood(modes):
    def build(modes, data=None):
        return FStatisticLikelihood(ifos, events.priors(), dict(modes=modes, start=0, duration=0.3), data=data)

    ifos = events.simulated(events.SIGNAL)
    first = build(modes)
    data = first.data.with_simulated_noise([np.zeros(len(ifo.time_array)) for ifo in ifos])
    copied, points = first.with_data(data, build("220+330", data).solver), dict(first.priors.sample(50))
    found = copied.log_likelihood_ratio(points)
    np.testing.assert_allclose(found, build(modes, data).log_likelihood_ratio(points), rtol=0, atol=1e-5)
    assert np.abs(found - first.log_likelihood_ratio(points)).max() > 1
