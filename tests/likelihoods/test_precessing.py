import math
import pickle

import bilby
import lal
import numpy as np
import pandas as pd
import pykerr
import pytest
from bilby.core.prior import Constraint, Sine, Uniform
from scipy import special, stats

from bilby_ringdown_fstat import (
    FStatisticLikelihood,
    PrecessingRingdownLikelihood,
    RingdownError,
    generate_ringdown_parameters,
    reweight_to_full_signal_priors,
    ringdown_surrogate,
    savage_dickey,
)
from bilby_ringdown_fstat.cli import main
from bilby_ringdown_fstat.results.summary import read_table
from tests import events, reference

MEANS = dict(start=0, duration=0.1, surrogate_uncertainty=False)


def wigner_d(degree, m, mu, beta):
    """Eq. 14 of arXiv:2512.05193."""
    factorial, total = math.factorial, 0.0
    for s in range(max(0, mu - m), min(degree + mu, degree - m) + 1):
        powers = np.cos(beta / 2) ** (2 * degree + mu - m - 2 * s) * np.sin(beta / 2) ** (m - mu + 2 * s)
        total += (-1) ** s * powers / math.prod(map(factorial, (degree + mu - s, s, m - mu + s, degree - m - s)))
    return total * np.sqrt(math.prod(map(factorial, (degree + m, degree - m, degree + mu, degree - mu))))


def complex_strain(binary, start, times):
    """h+ - i hx by Eqs. 1, 15 and 19, from LAL's harmonics and pykerr."""
    fits, mass = ringdown_surrogate(binary), binary["total_mass"] * lal.MTSUN_SI
    angle, tilt = (binary["iota"], fits["final_spin_tilt"]) if "iota" in binary else (binary["theta_jn"], 0.0)
    strain = 0
    for degree, m in [(2, 2), (2, -2), (2, 1), (2, -1), (3, 3), (3, -3)]:
        label = f"{degree}{m}0".replace("-", "m")
        remnant = (mass * fits["final_mass"] / pykerr.qnm.MTSUN, fits["final_spin"], degree, m, 0)
        frequency, damping_time = pykerr.qnmfreq(*remnant), pykerr.qnmtau(*remnant)
        harmonic = sum(
            wigner_d(degree, m, mu, tilt) * lal.SpinWeightedSphericalHarmonic(angle, 0, -2, degree, mu)
            for mu in range(-degree, degree + 1)
        )
        amplitude = fits[f"amplitude_{label}"] * mass * lal.C_SI / (binary["luminosity_distance"] * 1e6 * lal.PC_SI)
        amplitude *= np.exp(-(start + times - (20 + fits["delta_t_emop"]) * mass) / damping_time)
        # Our phases: that of -m has the sign that makes it equal +m's for aligned spins, and seen from
        # the far side of the remnant's axis, odd m gains pi.
        phase = np.sign(m) * binary[f"phase_{label}"] + np.pi * (degree * (m < 0) + m * (angle < tilt))
        strain += amplitude * harmonic * np.exp(-1j * (2 * np.pi * frequency * times + phase))
    return strain


@pytest.mark.parametrize("view", [dict(theta_jn=0.9), dict(iota=2.0), dict(iota=0.1)], ids=str)
def test_likelihood_equals_a_dense_one_with_an_explicit_wigner_sum(view):
    binary = {name: value for name, value in events.BINARY.items() if name != "theta_jn"} | view
    ifos = events.simulated(events.BINARY, ("H1", "L1", "V1"), 2048)
    settings = MEANS | dict(start="6ms", first_sample="nearest")
    likelihood = PrecessingRingdownLikelihood(ifos, events.binary_priors(**dict.fromkeys(view, Sine())), settings)
    dense, expected = reference.DenseLikelihood.like(likelihood), 0.0
    for factor, data, times, antenna in dense.detectors:
        strain, (plus, cross) = complex_strain(binary, 0.006, times), antenna(binary["psi"])
        model = dense.whiten(factor, plus * strain.real - cross * strain.imag)
        expected += data @ model - 0.5 * model @ model
    assert likelihood.log_likelihood_ratio(binary) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("aligned", [False, True])
def test_batches_pickles_and_generated_rows_agree(ifos, aligned):
    likelihood = PrecessingRingdownLikelihood(ifos, events.binary_priors(aligned), dict(start=0))
    assert sum(name.startswith("latent") for name in likelihood.priors) == (7 if aligned else 10)
    batch = likelihood.priors.sample(3000)
    values = likelihood.log_likelihood_ratio(batch)
    row = generate_ringdown_parameters({name: column[-1] for name, column in batch.items()}, likelihood)
    assert np.isfinite(values).all()
    assert pickle.loads(pickle.dumps(likelihood)).log_likelihood_ratio(row) == pytest.approx(values[-1])
    snr = row["network_optimal_snr"]
    assert snr * row["network_matched_filter_snr"] - snr**2 / 2 == pytest.approx(values[-1])
    assert likelihood.log_likelihood_ratio(row | dict(mass_ratio=1.5)) == -np.inf


@pytest.mark.parametrize("spins", ["precessing", "aligned"])
def test_an_injection_through_bilby_pipe_is_the_template(tmp_path, spins):
    binary = events.BINARY | dict(luminosity_distance=400.0)
    priors = dict(events.SKY, total_mass=280, mass_ratio=0.4, luminosity_distance=400)
    if spins == "aligned":
        binary = {name: value for name, value in binary.items() if name[:2] not in ("a_", "ti") and name != "phi_12"}
        binary |= dict(chi_1=0.5, chi_2=-0.3)
    priors |= {name: value for name, value in binary.items() if name.startswith(("a_", "chi_"))}
    options = [
        *("--zero-noise", "--enforce-signal-duration", "False"),
        *("--injection-waveform-generator", "bilby_ringdown_fstat.RingdownWaveformGenerator"),
        "--trigger-time",
        events.PEAK,
        "--prior-dict",
        events.ini_dict(priors),
    ]
    options += ["--injection-dict", events.ini_dict(binary), "--extra-likelihood-kwargs", "{ringdown: {start: 6ms}}"]
    options += ["--injection-frequency-domain-source-model", "bilby_ringdown_fstat.precessing_ringdown"]
    options += ["--likelihood-type", "bilby_ringdown_fstat.PrecessingRingdownLikelihood"]
    likelihood = events.through_pipe("GW231123.ini", tmp_path, *options).likelihood
    truth = generate_ringdown_parameters(generate_ringdown_parameters(binary), likelihood)
    assert truth["network_optimal_snr"] > 80
    assert np.sqrt(-2 * likelihood.log_likelihood(truth)) < 0.1
    assert truth["amplitude_3m30"] == pytest.approx(likelihood.model.generated(truth)["amplitude_3m30"], abs=0)


@pytest.mark.parametrize(("distance", "turn"), [(500.0, 0.5), (500.0, 3.0), (8000.0, 0.5)])
def test_the_integral_over_distance_and_phase_matches_a_fine_grid(distance, turn, rng):
    """With a `turn` of 0.5, the peak lies across the cut in the angle."""
    phases = [name for name in events.BINARY if name.startswith("phase")]
    signal = events.BINARY | dict(luminosity_distance=distance)
    signal |= {name: signal[name] - turn for name in phases}
    likelihood = PrecessingRingdownLikelihood(events.simulated(signal), events.binary_priors(), MEANS)
    collapsed = likelihood.collapsed(likelihood.priors)
    offsets = signal | {name: signal[name] - signal["phase_220"] for name in phases}
    angles, distances = np.linspace(0, 2 * np.pi, 3000, endpoint=False), np.geomspace(100, 10_000, 3000)
    turned = offsets | {name: offsets[name] + angles for name in phases}
    near, far = (likelihood.log_likelihood_ratio(turned | {"luminosity_distance": each}) for each in (500, 1000))
    u, cells = 1000 / distances, distances**3 / np.sum(distances**3)
    values = np.outer(2 * far - near / 2, u) + np.outer(near / 2 - far, u**2) + np.log(cells / len(angles))
    assert collapsed.log_likelihood_ratio(offsets) == pytest.approx(special.logsumexp(values), abs=0.02)
    drawn = collapsed.draw(offsets | dict(a_1=np.full(3000, signal["a_1"])), rng)
    wanted = np.sum(special.softmax(values) * (np.outer(2 * far - near / 2, u) + np.outer(near / 2 - far, u**2)))
    assert likelihood.log_likelihood_ratio(signal | drawn).mean() == pytest.approx(wanted, abs=0.1)
    assert all(0 <= drawn[name].min() <= drawn[name].max() < 2 * np.pi for name in phases)


def test_what_cannot_be_integrated_is_left_to_the_sampler(ifos):
    def integrated(**priors):
        likelihood = PrecessingRingdownLikelihood(ifos, events.binary_priors(**priors), MEANS)
        return getattr(likelihood.collapsed(likelihood.priors), "integrated", None)

    assert integrated(chi_eff=Constraint(0, 1)) == ["phase_220", "luminosity_distance"]
    assert integrated(phase_330=1.0) == ["luminosity_distance"]
    assert integrated(luminosity_distance=1000.0) == ["phase_220"]
    assert integrated(amplitude_2m20=Constraint(0, 1e-21)) is None


def test_integrating_changes_neither_the_evidence_nor_the_posterior():
    signal = events.BINARY | dict(luminosity_distance=6000.0)
    priors = events.binary_priors(aligned=True, chi_eff=Constraint(-0.2, 1))
    likelihood = PrecessingRingdownLikelihood(events.simulated(signal), priors, MEANS | dict(modes=[220, 330]))
    goal = dict(effective_samples=1000, particles=500, seed=0)
    with_, without = (events.batch_result(likelihood, collapse=choice, **goal) for choice in (True, False))
    assert with_.log_evidence == pytest.approx(without.log_evidence, abs=0.12)
    for name in ("total_mass", "luminosity_distance", "phase_220", "phase_330"):
        assert stats.ks_2samp(with_.posterior[name], without.posterior[name]).statistic < 0.08


def test_a_loud_precessing_signal_is_recovered():
    signal = events.BINARY | dict(luminosity_distance=1500.0)
    ifos = events.simulated(signal, ("H1", "L1", "V1"), noise=False)
    likelihood = PrecessingRingdownLikelihood(ifos, events.binary_priors(), MEANS)
    posterior = generate_ringdown_parameters(
        events.batch_result(likelihood, effective_samples=300).posterior, likelihood
    )
    truth = generate_ringdown_parameters(signal, likelihood)
    assert truth["network_optimal_snr"] > 30
    for name in ("total_mass", "mass_ratio", "luminosity_distance", "final_spin", "chi_p", "amplitude_ratio_210"):
        assert posterior[name].quantile(0.01) < truth[name] < posterior[name].quantile(0.99)


def test_a_very_loud_signal_keeps_its_tail_of_unequal_masses():
    """The values are those of seven million evaluations with `collapse: False`. Without the tail, ln B is 0.3 lower."""
    ifos = events.simulated(events.BINARY | dict(luminosity_distance=1000.0), ("H1", "L1", "V1"), 2048)
    settings = events.PAPERS | dict(start=0, duration=0.1)
    result = events.batch_result(PrecessingRingdownLikelihood(ifos, events.binary_priors(), settings))
    assert result.log_evidence == pytest.approx(4503.91, abs=0.15)
    assert np.mean(result.posterior["mass_ratio"] < 0.15) == pytest.approx(0.09, abs=0.04)


def test_evidence_equals_plain_monte_carlo_for_a_faint_signal():
    ifos = events.simulated(events.BINARY | dict(luminosity_distance=16000.0))
    likelihood = PrecessingRingdownLikelihood(ifos, events.binary_priors(), dict(start=0, duration=0.1))
    values = likelihood.log_likelihood_ratio(likelihood.priors.sample(500_000))
    error = np.sqrt(np.sum(special.softmax(values) ** 2))
    assert error < 0.06
    result = events.batch_result(likelihood, effective_samples=300)
    expected = special.logsumexp(values, b=1 / len(values))
    assert result.log_evidence == pytest.approx(expected, abs=3 * np.hypot(error, result.log_evidence_err))


def test_gw190521_scan_snrs_and_the_two_bayes_factors(real_data, tmp_path):
    options = [
        "--modes",
        "precessing+means",
        "aligned+means",
        "--outdir",
        str(tmp_path),
        *events.local_data_options("GW190521"),
    ]
    assert main(["scan", str(events.ROOT / "ini_examples" / "GW190521.ini"), *options]) == 0
    precessing, aligned = read_table(tmp_path / "summary.csv").to_dict("records")
    assert 10.3 < aligned["network_matched_filter_snr_50"] < 10.9  # the paper's interval
    assert 0 < aligned["outside_training_range"] < precessing["outside_training_range"] < 1
    estimate = savage_dickey(bilby.read_in_result(tmp_path / precessing["file"]))
    ratio = aligned["log_bayes_factor"] - precessing["log_bayes_factor"]
    assert estimate.log_bayes_factor == pytest.approx(ratio, abs=3 * estimate.error)
    assert main(["report", str(tmp_path), "--reweight", "25", "250", "--relative-to", "aligned+means"]) == 0
    assert {"binary_6ms.pdf", "amplitude_ratios_6ms.pdf", "whitened_strain.pdf"} <= {
        path.name for path in tmp_path.iterdir()
    }
    assert f"{ratio / np.log(10):.2f} ±" in (tmp_path / "report.html").read_text(encoding="utf-8")


def prior_as_result(priors):
    result = bilby.result.Result(priors=priors, search_parameter_keys=priors.non_fixed_keys)
    result.posterior = pd.DataFrame(priors.sample(400_000))
    return result


def test_savage_dickey_is_one_for_the_prior_and_refuses_too_few_samples():
    result = prior_as_result(events.binary_priors(tilt_1=Sine(), tilt_2=Sine()))
    estimate = savage_dickey(result)
    assert estimate.log_bayes_factor == pytest.approx(0, abs=3 * estimate.error)
    assert estimate.error < 0.03
    result.posterior = result.posterior.query("1 < tilt_1 < 2")
    with pytest.raises(RingdownError, match="too few"):
        savage_dickey(result)


def test_reweighting_the_prior_gives_the_full_signal_prior(rng):
    result = prior_as_result(events.binary_priors(aligned=True))
    weights, effective = reweight_to_full_signal_priors(result, (50, 250))
    masses = np.sort(rng.uniform(50, 250, (2, 200_000)), axis=0)
    spins = rng.uniform(0, 0.99, 200_000) * rng.uniform(-1, 1, 200_000)
    assert weights @ result.posterior["total_mass"] == pytest.approx(masses.sum(axis=0).mean(), rel=0.01)
    assert weights @ result.posterior["mass_ratio"] == pytest.approx(np.mean(masses[0] / masses[1]), rel=0.01)
    assert weights @ result.posterior["chi_2"] ** 2 == pytest.approx(np.mean(spins**2), rel=0.02)
    assert effective == pytest.approx(1 / np.sum(weights**2))


@pytest.mark.parametrize(
    ("priors", "settings", "message"),
    [
        (dict(mass_ratio=Uniform(1, 10)), {}, "it is m2 / m1"),
        (dict(chi_1=0.3), {}, "not both"),
        (dict(a_2=None), {}, "a_2 has no prior"),
        (dict(iota=1.0, theta_jn=1.0), {}, "theta_jn or for iota"),
        (dict(final_mass=300), {}, "Unknown prior 'final_mass'"),
        (dict(phase_3m30=1.0), dict(modes=220), "330 is not in modes"),
        (dict(total_mass=Uniform(5, 20)), {}, "above the Nyquist"),
        ({}, dict(modes="220+221"), "has the modes 220.210.330"),
        ({}, dict(statistic="profile"), "is for FStatisticLikelihood"),
    ],
)
def test_bad_input_is_named(ifos, priors, settings, message):
    with pytest.raises(RingdownError, match=message):
        PrecessingRingdownLikelihood(ifos, events.binary_priors(**priors), dict(start=0) | settings)


def test_the_kerr_likelihoods_refuse_surrogate_settings(ifos):
    with pytest.raises(RingdownError, match="are for PrecessingRingdownLikelihood"):
        FStatisticLikelihood(ifos, events.priors(), MEANS | dict(modes=220))


def test_the_aligned_example_is_the_aligned_model_of_a_scan(real_data, tmp_path):
    options = [*events.local_data_options("GW190521"), *events.OUR_GENERATION]
    example = events.through_pipe("GW190521_aligned.ini", tmp_path, *options).likelihood
    np.testing.assert_equal(example.meta_data, events.gw190521("aligned").meta_data)
