"""The shipped ini files on stock bilby_pipe."""

import os
import subprocess
import sys
from pathlib import Path

import bilby
import numpy as np
import pytest

from bilby_ringdown_fstat import RingdownError
from tests import events

ALWAYS = {"final_mass", "final_spin", "theta_jn"}


def run_pipe(ini, folder, *options):
    """Run bilby_pipe --local in `folder`, and read its final result."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bilby_pipe", events.ROOT / "ini_examples" / ini, "--local", "--outdir", "outdir", *options]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    (file,) = (folder / "outdir" / "final_result").glob("*_result.hdf5")
    return bilby.read_in_result(file)


@pytest.mark.parametrize(
    "sampler",
    [
        pytest.param(
            ["--sampler-kwargs", "{nlive: 400, naccept: 10, check_point_plot: False}", "--main-input-class", "None"],
            marks=pytest.mark.slow,
        ),
        ["--sampler", "ringdown_batch"],
    ],
    ids=["dynesty with no hooks", "ringdown_batch"],
)
def test_gw231123_end_to_end_with_merging(real_data, tmp_path, sampler):
    options = [
        *events.local_data_options("GW231123"),
        *events.papers_options(),
        *sampler,
        "--sampling-seed",
        "1",
        "--n-parallel",
        "2",
    ]
    result = run_pipe("GW231123.ini", tmp_path, *options)
    parts = [bilby.read_in_result(path).log_evidence for path in tmp_path.glob("outdir/result/*_par?_result.hdf5")]
    assert parts[0] != parts[1]
    assert result.log_evidence == pytest.approx(np.logaddexp(*parts) - np.log(2), abs=1e-9)
    assert result.log_bayes_factor == pytest.approx(87.1, abs=0.3)
    assert result.posterior["final_mass"].median() == pytest.approx(305, abs=10)
    assert result.posterior["final_spin"].median() == pytest.approx(0.83, abs=0.028)
    assert np.isfinite(result.posterior[["amplitude_200", "damping_time_220", "L1_matched_filter_snr"]]).all(axis=None)


@pytest.mark.parametrize(
    ("ini", "sampled"),
    [
        ("GW231123_time_domain.ini", {"amplitude_220", "phase_220", "amplitude_200", "phase_200"}),
        ("GW231123_no_hair.ini", {"delta_frequency_200"}),
        ("GW150914_overtone.ini", set()),
    ],
)
def test_examples_find_their_signal(real_data, tmp_path, ini, sampled):
    inputs = events.through_pipe(ini, tmp_path, *events.local_data_options(ini[:8]))
    likelihood = inputs.likelihood
    assert set(inputs.search_priors.non_fixed_keys) == ALWAYS | sampled
    points = inputs.search_priors.sample(200_000)
    points |= {name: points[name] / 30 for name in sampled if name.startswith("amplitude")}
    assert 40 < likelihood.log_likelihood_ratio(points).max() < 130


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--time-marginalization"], "time-marginalization"),
        (["--phase-marginalization"], "phase-marginalization"),
        (["--distance-marginalization"], "distance-marginalization"),
        (["--time-reference", "H1"], "time reference asks for H1_time"),
        (["--extra-likelihood-kwargs", "{ringdwon: {modes: 220, start: 0}}"], "Check its spelling"),
        (
            ["--extra-likelihood-kwargs", "{ringdown: {modes: 220, start: 0}, duration: 0.2}"],
            "'duration' belongs inside",
        ),
        (
            ["--prior-dict", "{final_mass: 300, final_spin: 0.7, amplitude: 1e-21, ra: 1, dec: 1}"],
            "geocent_time is sampled",
        ),
    ],
)
def test_options_that_would_be_ignored_stop_the_generation_stage(tmp_path, options, message):
    with pytest.raises(RingdownError, match=message):
        events.through_pipe("demo.ini", tmp_path, *options).save_data_dump()
