"""The jobs of a bilby_pipe DAG, each run with an empty cache of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from bilby_pipe.main import main as bilby_pipe

from bilby_ringdown_fstat import FStatisticLikelihood
from bilby_ringdown_fstat.pipe.precompiled import NAME
from tests import events

JOB = """
import sys
from {} import main
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    assert not main()
print(len(compiled.buffer))
"""
INI, LABEL = "out/demo_config_complete.ini", ["--label", "demo"]
GENERATION = ["bilby_pipe.data_generation", INI, *LABEL, "--idx", "0", "--local"]
ANALYSIS = ["bilby_pipe.data_analysis", INI, *LABEL, "--data-dump-file", "out/data/demo_data_dump.pickle"]
REPORT = ["bilby_ringdown_fstat.cli", "job", "report", "out/result/demo_result.hdf5"]


@pytest.fixture
def build(tmp_path, monkeypatch):
    def build(ini="demo.ini", *options):
        monkeypatch.chdir(tmp_path)
        words = [str(events.ROOT / "ini_examples" / ini), "--outdir", "out", "--accounting", "a.b", *options]
        monkeypatch.setattr(sys, "argv", ["bilby_pipe", *words])
        bilby_pipe()
        return Path("out", "submit", NAME)

    return build


def compilations(module, *words):
    scratch = Path(module).absolute()
    scratch.mkdir(exist_ok=True)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "cache"), "_CONDOR_SCRATCH_DIR": str(scratch)}
    return int(subprocess.check_output([sys.executable, "-c", JOB.format(module), *words], env=variables).split()[-1])


def test_no_job_compiles(build):
    """The generation job finds the file where transfer leaves it, and the report's job in the outdir."""
    file = build()
    Path(GENERATION[0]).mkdir()
    sent = shutil.move(file, GENERATION[0])
    assert [compilations(*job) for job in (GENERATION, ANALYSIS)] == [0, 0]
    shutil.move(sent, file)
    assert compilations(*REPORT) == 0


def test_the_file_is_sent_to_the_jobs_and_kept_out_of_the_ini_file(build):
    file = build()
    for job in ("generation", "postprocess_single"):
        (submit,) = file.parent.glob(f"*{job}.submit")
        assert str(file.absolute()) in re.search("transfer_input_files *= *(.*)", submit.read_text())[1].split(",")
    assert NAME not in Path(INI).read_text()


def test_another_model_is_sent_its_own_kernels(build):
    assert any("ladder_products" in name for name in ZipFile(build("demo_postmerger.ini")).namelist())


class OfTwoDetectors(FStatisticLikelihood):
    def __init__(self, interferometers, priors=None, ringdown=None, time_reference=None):
        self.second = interferometers[1]
        super().__init__(interferometers, priors, ringdown, time_reference)


@pytest.mark.parametrize(
    "options",
    [
        ["--duration", "32", "--extra-likelihood-kwargs", "{ringdown:{modes:220,start:9s}}"],
        ["--likelihood-type", f"{__name__}.OfTwoDetectors"],
    ],
)
def test_an_analysis_that_the_stand_in_cannot_hold_still_gets_its_dag(build, options):
    file = build("demo.ini", *options)
    assert not ZipFile(file).namelist()
    assert list(file.parent.glob("dag_*.submit"))
