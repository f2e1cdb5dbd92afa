"""`bilby_pipe --submit`."""

import os
import shutil
import signal

import bilby
import numpy as np
import pytest

from bilby_ringdown_fstat.cli import main
from tests import events
from tests.condor.dags import CHARGED, CLUSTER, DEMO, processes, shell, succeeds, until
from tests.sources import write_table

BINARY = (
    "{total_mass: Uniform(200, 350), mass_ratio: Uniform(0.3, 1), luminosity_distance: Uniform(200, 4000), "
    "chi_1: Uniform(-0.9, 0.9), chi_2: 0, theta_jn: 0.9, geocent_time: 1400000000, ra: 1.4, dec: 0.6}"
)
LIKELIHOODS = {
    "FStatisticLikelihood": [],
    "TruncatedTimeDomainLikelihood": ["--extra-likelihood-kwargs", "{ringdown: {modes: 220, start: 20ms}}"],
    "PrecessingRingdownLikelihood": [
        *("--extra-likelihood-kwargs", "{ringdown: {modes: 220, start: 30ms, surrogate_uncertainty: False}}"),
        *("--prior-dict", BINARY),
    ],
}
DYNESTY = ["--sampler", "dynesty", "--sampler-kwargs", "{nlive: 150, naccept: 10, check_point_plot: False}"]


def submit(folder, *options, ini=DEMO):
    words = (str(word).replace(" ", "") for word in options)
    shell(folder, "bilby_pipe", ini, "--submit", "--outdir", "out", *CLUSTER, "--request-memory-generation", 2, *words)


def agrees_with_a_local_run(folder, *options):
    (file,) = folder.glob("out/final_result/*_result.hdf5")
    assert main(["run", str(DEMO), "--outdir", str(folder / "local"), *options]) == 0
    there, here = bilby.read_in_result(file), bilby.read_in_result(folder / "local" / "demo_result.hdf5")
    assert there.log_noise_evidence == pytest.approx(here.log_noise_evidence, abs=1e-6)
    for name, local in here.meta_data["likelihood"]["detectors"].items():
        for part in ("whitened_strain", "filter"):  # the same, but for a job's rounding
            found = there.meta_data["likelihood"]["detectors"][name][part]
            np.testing.assert_allclose(found, local[part], rtol=0, atol=1e-12 * np.abs(local[part]).max())
    error = np.hypot(there.log_evidence_err, here.log_evidence_err)
    assert there.log_bayes_factor == pytest.approx(here.log_bayes_factor, abs=4 * error)
    masses = here.posterior["final_mass"]
    assert there.posterior["final_mass"].median() == pytest.approx(masses.median(), abs=0.3 * masses.std())
    (page,) = folder.glob("out/report/*/report.html")
    assert f"{there.log_bayes_factor:.2f} ±" in page.read_text()
    return file


@pytest.mark.short_dag
def test_parallel_jobs_merge_and_the_report_comes_last(tmp_path):
    submit(tmp_path, "--n-parallel", 2)
    succeeds(tmp_path)
    agrees_with_a_local_run(tmp_path)
    (merged,) = tmp_path.glob("out/result/*merge_result.hdf5")
    parts = [bilby.read_in_result(path) for path in tmp_path.glob("out/result/*_par?_result.hdf5")]
    assert len(bilby.read_in_result(merged).posterior) > 1.5 * len(parts[0].posterior)


@pytest.mark.parametrize(
    ("likelihood", "options"),
    [
        ("FStatisticLikelihood", [*DYNESTY, "--transfer-files", "False", "--n-parallel", 2]),
        ("TruncatedTimeDomainLikelihood", [*DYNESTY, "--request-cpus", 2]),
        ("TruncatedTimeDomainLikelihood", ["--transfer-files", "False"]),
        ("PrecessingRingdownLikelihood", DYNESTY),
        ("PrecessingRingdownLikelihood", ["--transfer-files", "False", "--n-parallel", 2, "--request-cpus", 2]),
    ],
)
def test_the_dag_gives_the_local_answer(tmp_path, likelihood, options):
    model = ["--likelihood-type", f"bilby_ringdown_fstat.{likelihood}", *LIKELIHOODS[likelihood]]
    submit(tmp_path, *model, *options)
    succeeds(tmp_path)
    agrees_with_a_local_run(tmp_path, *model)


def test_a_users_spectrum_travels_with_the_jobs(tmp_path, monkeypatch):
    shutil.copy(DEMO.with_name("charged.py"), tmp_path)
    submit(tmp_path, *CHARGED)
    succeeds(tmp_path)
    monkeypatch.chdir(tmp_path)
    agrees_with_a_local_run(tmp_path, *CHARGED)


def test_a_table_of_sources_travels_with_the_jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tables").mkdir()
    write_table("tables/sources.csv", 10, dict(geocent_time=1400000000, ra=1.4, dec=0.6, psi=0.5))
    options = ["--extra-likelihood-kwargs", "{ringdown: {modes: 220, start: 20ms, sources: tables/sources.csv}}"]
    submit(tmp_path, *options, "--n-parallel", 2)
    succeeds(tmp_path)
    merged = bilby.read_in_result(agrees_with_a_local_run(tmp_path, *options))
    assert merged.posterior["source"].nunique() == 10


def test_real_strain_is_sent_and_pesummary_invents_nothing(real_data, tmp_path):
    from pesummary.io import read

    ini = events.ROOT / "ini_examples" / "GW231123.ini"
    submit(tmp_path, *events.local_data_options("GW231123"), "--sampler", "ringdown_batch", ini=ini)
    succeeds(tmp_path)
    (file,) = tmp_path.glob("out/final_result/*_result.hdf5")
    result = bilby.read_in_result(file)
    assert result.log_bayes_factor == pytest.approx(86.18, abs=0.1)
    shell(tmp_path, "summarypages", "--webdir", "pages", "--samples", file, "--labels", "ringdown")
    published = read(str(tmp_path / "pages/samples/posterior_samples.h5"), package="core").samples_dict["ringdown"]
    assert set(published) <= set(result.posterior)
    assert np.median(published["final_mass"]) == pytest.approx(result.posterior["final_mass"].median())


@pytest.mark.parametrize("transfer", [True, False])
def test_an_analysis_killed_while_writing_starts_again(tmp_path, transfer):
    submit(tmp_path, "--transfer-files", transfer, "--sampler-kwargs", "{effective_samples: 200000}")
    pid = until(lambda: processes("bilby_pipe_analysis"))[0]
    results = (tmp_path / f"/proc/{pid}/cwd").resolve() / "out" / "result"
    until(lambda: any(results.glob(".writing-*/draft.hdf5")), pause=0.002)
    os.kill(pid, signal.SIGKILL)
    assert not any(path.stat().st_size for path in results.glob("*_result.hdf5"))
    succeeds(tmp_path)
    agrees_with_a_local_run(tmp_path)


def test_an_evicted_dynesty_job_resumes_from_its_checkpoint(tmp_path):
    submit(tmp_path, *DYNESTY[:3], "{nlive: 400, naccept: 20, check_point_plot: False}", "--periodic-restart-time", 15)
    succeeds(tmp_path)
    assert "Resume file successfully loaded" in "".join(path.read_text() for path in tmp_path.glob("out/log*/*.err"))
    agrees_with_a_local_run(tmp_path)


def test_jobs_with_no_cache_in_common_compile_nothing(tmp_path):
    """The cache is in each job's own scratch folder. numba prints what it loads and saves."""
    submit(tmp_path, "--environment-variables", "{NUMBA_CACHE_DIR: cache, NUMBA_DEBUG_CACHE: 1}")
    succeeds(tmp_path)
    logs = [path.read_text() for path in tmp_path.glob("out/log_*/*.out")]
    assert sum("[cache] data loaded" in log for log in logs) == 3
    assert not any("[cache] data saved" in log for log in logs)
