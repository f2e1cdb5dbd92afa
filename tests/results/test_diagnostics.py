"""Diagnostics, the ArviZ export, and every model through the commands."""

import shutil

import arviz
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bilby_ringdown_fstat.cli import main
from bilby_ringdown_fstat.results.diagnostics import remnant_agreement, residual_tests
from bilby_ringdown_fstat.storage import read_result
from tests import events

DEMO = str(events.ROOT / "ini_examples" / "demo.ini")
QUICK = ["--sampler-kwargs", "{effective_samples: 500, particles: 500}"]
PRIORS = "final_mass: Uniform(150, 400), final_spin: Uniform(0, 0.99), geocent_time: 1400000000, ra: 1.4, dec: 0.6"


def run(folder, *options):
    assert main(["run", DEMO, "--outdir", str(folder), *map(str, options)]) == 0
    return read_result(folder / "demo_result.hdf5")


def test_the_remnant_level_is_that_of_two_gaussians(rng):
    ours, theirs = (
        pd.DataFrame(rng.normal([mass, 0.6], [5, 0.02], (5000, 2)), columns=["final_mass", "final_spin"])
        for mass in (250, 262)
    )
    assert remnant_agreement(ours, theirs) == pytest.approx(stats.chi2.cdf(144 / 50, 2), abs=0.03)


def test_residual_tests_pass_sound_fits_and_fail_a_missing_mode(tmp_path):
    sound = pd.concat(residual_tests(run(tmp_path, *QUICK, "--generation-seed", seed)) for seed in range(8))
    assert (sound.filter(like="p, ") < 0.05).mean(axis=None) < 0.12
    assert sound["variance"].mean() == pytest.approx(1, abs=0.06)
    wrong = run(tmp_path, *QUICK, "--extra-likelihood-kwargs", "{ringdown: {modes: 440, start: 0}}")
    assert residual_tests(wrong)["p, early excess"].max() < 1e-6


def test_the_export_holds_the_likelihood_sample_by_sample(tmp_path):
    result = run(tmp_path, *QUICK, "--likelihood-type", "bilby_ringdown_fstat.TruncatedTimeDomainLikelihood")
    assert main(["export", str(tmp_path)]) == 0
    data = arviz.from_netcdf(tmp_path / "demo_result.nc")
    total = data.log_likelihood["whitened_strain"].sum(["detector", "time_index"]).to_numpy()
    noise = stats.norm.logpdf(data.observed_data["whitened_strain"]).sum()
    np.testing.assert_allclose(total - noise, data.sample_stats["log_likelihood_ratio"], atol=1e-4)
    assert float(data.posterior["final_mass"].median()) == result.posterior["final_mass"].median()
    assert 2 < arviz.loo(data).p < 12
    assert data.posterior.attrs["log_bayes_factor"] == pytest.approx(result.log_bayes_factor)


@pytest.mark.parametrize(
    ("settings", "priors", "null", "model", "shown"),
    [
        ("polarization: generic", "amplitude_scale: Uniform(0, 2e-20)", "220", "220+330", "ellipticity_330"),
        ("harmonics: spheroidal", "amplitude: Uniform(0, 1e-19)", "220", "220+220r+220x220", "amplitude_220x220"),
        (
            "duration: 0.2",
            "amplitude: Uniform(0, 2e-20), frequency: Uniform(40, 200), damping_time: Uniform(0.002, 0.03)",
            "ds1",
            "ds1+ds2",
            "frequency_ds2",
        ),
        (
            "spectrum: charged.spectrum",
            "amplitude: Uniform(0, 1e-19), charge: Uniform(0, 0.5)",
            "220",
            "220+330",
            "charge",
        ),
    ],
)
def test_every_model_works_in_background_and_report(tmp_path, monkeypatch, settings, priors, null, model, shown):
    shutil.copy(events.ROOT / "ini_examples" / "charged.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    options = [
        "--extra-likelihood-kwargs",
        f"{{ringdown: {{start: 0, {settings}}}}}",
        "--prior-dict",
        f"{{{PRIORS}, psi: 0.5, {priors}}}",
    ]
    assert (
        main(
            ["background", DEMO, "--outdir", "out", "--null", null, "--modes", model, "--trials", "2", *QUICK, *options]
        )
        == 0
    )
    fitted = read_result(tmp_path / "out" / pd.read_csv("out/summary.csv")["file"][0]).posterior["network_optimal_snr"]
    drawn = [np.random.default_rng([1, trial, 0]).integers(len(fitted)) for trial in range(2)]
    injected = pd.read_csv("out/trials.csv")["injected_snr"]
    # Each trial is one of the fits, so it has that very sample's SNR.
    np.testing.assert_allclose(injected, [fitted[index] for index in drawn], rtol=2e-3)
    (tmp_path / "charged.py").unlink()
    assert main(["report", "out"]) == 0
    page = (tmp_path / "out" / "report.html").read_text()
    assert f"<td>{shown}</td>" in page
    sigmas = pd.read_csv("out/summary.csv").filter(like="significance_").iloc[-1]
    assert len(sigmas) == len(model.split("+"))
    assert all(f"<td>{value:.1f} sigma</td>" in page for value in sigmas)
