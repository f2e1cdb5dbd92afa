"""Ini files as other tools and other habits write them, through `bilby_ringdown` and through bilby_pipe's stages."""

import sys
from pathlib import Path

import bilby
import numpy as np
import pytest
from bilby_pipe.data_analysis import create_analysis_parser
from bilby_pipe.data_generation import create_generation_parser
from bilby_pipe.main import main as bilby_pipe

from bilby_ringdown_fstat import RingdownAnalysisInput, RingdownError, RingdownGenerationInput, RingdownPriorDict
from bilby_ringdown_fstat.cli import main
from bilby_ringdown_fstat.modes import join_modes, parse_modes
from bilby_ringdown_fstat.studies.study import Study
from tests import events

DEMO = (events.ROOT / "ini_examples" / "demo.ini").read_text()
QUICK = "sampler-kwargs = {effective_samples: 200, particles: 200, evidence_error: 0.3}\naccounting = a.b\n"
ASIMOV = """
time-reference=geocenter
waveform-generator=bilby.gw.waveform_generator.GWSignalWaveformGenerator
waveform-approximant=SEOBNRv5PHM
conversion-function=None
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_ini(*changes, more=""):
    text = DEMO
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = new.join(text.rsplit(old, 1))
    Path("a.ini").write_text(text + QUICK + more, encoding="utf-8")
    return Path("a.ini")


@pytest.fixture
def build_dag(monkeypatch):
    def build():
        monkeypatch.setattr(sys, "argv", ["bilby_pipe", "a.ini", "--overwrite-outdir"])
        bilby_pipe()

    return build


@pytest.fixture
def analysis_job(build_dag):
    """bilby_pipe's three stages, in this process."""

    def job():
        build_dag()
        common = ["outdir_demo/demo_config_complete.ini", "--idx", "0", "--local"]
        RingdownGenerationInput(*create_generation_parser().parse_known_args(common)).save_data_dump()
        (dump,) = Path("outdir_demo", "data").glob("demo_data_dump.pickle")
        return RingdownAnalysisInput(*create_analysis_parser().parse_known_args([*common, f"--data-dump-file={dump}"]))

    return job


def test_einstein_telescope_and_cosmic_explorer_recover_the_injection(analysis_job):
    write_ini("[H1, L1]", "[ET, CE]", more="psd-dict = {ET: ET_B_psd.txt, CE: CE_psd.txt}\n")
    assert main(["run", "a.ini", "--outdir", "out"]) == 0
    posterior = bilby.read_in_result("out/demo_result.hdf5").posterior
    assert posterior["final_mass"].median() == pytest.approx(250, abs=2)
    likelihood, _ = analysis_job().get_likelihood_and_priors()
    assert [ifo.name for ifo in likelihood.interferometers] == ["CE", "ET1", "ET2", "ET3"]
    frequencies, psd = np.loadtxt(Path(bilby.gw.detector.__file__).with_name("noise_curves") / "ET_B_psd.txt").T
    for ifo in likelihood.interferometers[1:]:
        found = ifo.power_spectral_density.power_spectral_density_interpolated(50)
        assert (ifo.minimum_frequency, found) == (20, pytest.approx(np.interp(50, frequencies, psd), rel=1e-6, abs=0))


def test_an_ini_file_from_asimovs_template_runs(analysis_job):
    ours = "bilby_ringdown_fstat.generate_ringdown_parameters", "bilby_ringdown_fstat.RingdownPriorDict"
    assert main(["run", str(write_ini()), "--outdir", "plain"]) == 0
    write_ini(ours[0], "None", ours[1], "BBHPriorDict", "enforce-signal-duration = False", "", more=ASIMOV)
    assert main(["run", "a.ini", "--outdir", "out"]) == 0
    plain, found = (bilby.read_in_result(f"{name}/demo_result.hdf5") for name in ("plain", "out"))
    assert found.log_bayes_factor == pytest.approx(plain.log_bayes_factor, abs=4 * plain.log_evidence_err)
    likelihood, _ = analysis_job().get_likelihood_and_priors()
    assert likelihood.noise_log_likelihood() == pytest.approx(found.log_noise_evidence)


def test_a_reused_outdir_resumes_only_the_same_analysis(analysis_job):
    checkpoint = Path("outdir_demo", "result", "demo_resume.pickle")
    write_ini()
    analysis_job().get_likelihood_and_priors()
    checkpoint.write_text("samples")
    analysis_job().get_likelihood_and_priors()
    assert checkpoint.exists()
    write_ini("Uniform(100, 500)", "Uniform(100, 400)")
    analysis_job().get_likelihood_and_priors()
    assert not checkpoint.exists()


def test_the_files_of_a_pattern_are_sent_to_the_generation_job(build_dag):
    for name in ("H-1.gwf", "H-2.gwf", "L-1.gwf"):
        Path(name).touch()
    strain = "data-dict = {H1: H-*.gwf, L1: L-1.gwf}\nchannel-dict = {H1: H1:STRAIN, L1: L1:STRAIN}"
    write_ini("gaussian-noise = True", strain)
    build_dag()
    (submit,) = Path("outdir_demo", "submit").glob("*generation.submit")
    assert f",H-1.gwf,H-2.gwf,L-1.gwf,{submit.with_name('ringdown_kernels.zip').absolute()}\n" in submit.read_text()


def test_bilby_pipe_ends_with_a_sentence_for_a_slip_in_the_priors(build_dag):
    write_ini("Uniform(100, 500)", "Uniform(500, 100)")
    with pytest.raises(SystemExit) as stop:
        build_dag()
    assert stop.value.code.startswith("bilby_pipe: Cannot read the prior final_mass")
    assert not Path("outdir_demo").exists()


@pytest.mark.parametrize("modes", ["220 200", "'220 200'", "(220, 200)", "[(2, 2, 0), (2, 0, 0)]", "[220\xa0200]"])
def test_modes_may_be_tuples_or_stand_apart(modes):
    assert (
        join_modes(Study.read(write_ini("[220, 330]", modes, "# A sim", "\ufeff# A sim")).settings.modes) == "220+200"
    )


def test_labels_that_run_together_are_read_only_if_they_cannot_be_a_quadratic_mode():
    with pytest.raises(RingdownError, match=r"Write 220\+221 for the two, or 220x221 for the quadratic mode"):
        parse_modes(220221)
    assert join_modes(parse_modes(220221222)) == "220+221+222"


def test_a_prior_pasted_from_a_web_page_is_read():
    Path("a.prior").write_text("final_spin\xa0=\xa0Uniform(\u22120.5,\xa00.9)\n", encoding="utf-8")
    prior = RingdownPriorDict(filename="a.prior")["final_spin"]
    assert (prior.minimum, prior.maximum) == (-0.5, 0.9)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("[H1, L1]", "[H1, E1]"), "no detector 'E1'"),
        (("[H1, L1]", "[ET]", "gaussian-noise = True", ""), "cannot read strain for ET"),
        (("label = demo", "time-reference = Hanford"), "time-reference cannot be Hanford"),
        (("label = demo", "duration = four"), "--duration: invalid float value: 'four'"),
        (("1400000000\nsampling", "1,400,000,000\nsampling"), "ini file's trigger-time"),
        (("label = demo", "data-dict = H1.hdf5"), "Cannot read data-dict"),
        (("outdir_demo", "a.ini"), "a.ini is not a folder"),
        (("Uniform(100, 500)", "FromFile('missing.txt')"), "final_mass cannot read missing.txt"),
        (("ra: 1.4", "ra: 12h30m"), "neither a number nor a bilby prior"),
        (("  psi: 0.5,\n}\n\nmain", "}\n\nmain"), "injection needs a value for psi"),
        (("start: 0", "start: 0, spectrum: charged.spectrum"), "use numpy and not math"),
    ],
)
def test_an_ordinary_mistake_is_one_line_that_names_it(capsys, changes, message):
    Path("charged.py").write_text("import math\ndef spectrum(mode, f, tau): return math.sqrt(f), tau")
    assert main(["run", str(write_ini(*changes))]) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not Path("outdir_demo").exists()
