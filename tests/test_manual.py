"""The commands of the README and the tutorial, the figures' example and the notebook, as they are written."""

import re
import shlex
import subprocess

import nbformat
import pytest
from nbclient import NotebookClient

import bilby_ringdown_fstat
from bilby_ringdown_fstat.cli import main
from bilby_ringdown_fstat.results.summary import read_table
from tests import events

DOCS = events.ROOT / "docs"
FILES = {
    "ini_examples": events.ROOT / "ini_examples",
    **{f"{name}.hdf5": file for name, file in events.STRAIN["GW150914"].items()},
    **{name: events.DATA / "imr" / name for name in ("GW150914_2-OGC.hdf", "GW231123_NRSur7dq4_remnant.txt")},
}
# Fewer sources, samples and trials than a user would have.
QUICK = ["--sampler-kwargs", "{effective_samples: 300, particles: 300}"]
SMALLER = {"init": ["--sources", "5"], "scan": QUICK, "background": [*QUICK, "--trials", "2"]}
RUN_BY_CI = {"pip install .", "make demo", "make test", "make docs"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


TUTORIAL = commands(DOCS / "tutorial.md")
SECOND_EVENT = next(index for index, words in enumerate(TUTORIAL) if "ini_examples/GW231123.ini" in words)


def test_the_readme_has_no_command_that_the_tutorial_or_ci_does_not_run():
    rest = [words for words in commands(events.ROOT / "README.md") if words not in TUTORIAL]
    assert set(map(shlex.join, rest)) <= RUN_BY_CI
    made = re.findall(r"^make (.*)", (events.ROOT / ".ci/run").read_text(), re.MULTILINE)
    assert {"demo", "test", "docs"} <= set(" ".join(made).split())


def follow(lines, folder):
    for name, file in FILES.items():
        (folder / name).symlink_to(file)
    for program, *words in lines:
        if program == "bilby_ringdown":
            local = events.local_data_options("GW231123")[:6] * ("ini_examples/GW231123.ini" in words)
            assert main([*words, *local, *SMALLER.get(words[0], [])]) == 0, words
        elif shlex.join([program, *words]) not in RUN_BY_CI:
            subprocess.run([events.COMMAND.with_name(program), *words], check=True, capture_output=True)


def test_the_tutorial_goes_from_a_posterior_to_a_report(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow(TUTORIAL[:SECOND_EVENT], tmp_path)
    assert read_table("scan/summary.csv")["probability_vs_first"].iloc[-1] < 0.2
    assert "none is favoured over 220" in (tmp_path / "scan/report.html").read_text(encoding="utf-8")
    assert list(tmp_path.glob("piped/report/*/report.html"))
    exec(blocks(DOCS / "report.md", "python")[0], {})
    assert (tmp_path / "overtone.pdf").stat().st_size > 5000


@pytest.mark.slow
def test_the_tutorial_says_what_the_second_modes_evidence_rests_on(real_data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    follow([*TUTORIAL[SECOND_EVENT:], ["bilby_ringdown", "report", "robust"]], tmp_path)
    table = read_table("robust/robustness.csv").query("modes == '220+200'")
    factors = table.set_index(["choice", "value"])["log10_bayes_factor_vs_first"]
    assert factors["", ""] == pytest.approx(6, abs=0.2)
    assert factors["distrust below"].is_monotonic_decreasing
    assert factors["distrust below", "25 Hz"] < factors["", ""] - 2
    assert 0.15 < factors["noise estimate"].std() < 1
    for text in (capsys.readouterr().out, (tmp_path / "robust/report.html").read_text(encoding="utf-8")):
        assert "noise error" in text
        assert "against 220 from 12M rests on the strain below" in text
        assert "from 10 to 30 Hz" in text
    assert "and its full-signal probability is" in (tmp_path / "background/report.html").read_text(encoding="utf-8")


def test_the_notebook_finds_the_overtone_that_its_stored_output_shows(real_data, monkeypatch):
    def printed(notebook):
        text = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", []))
        return list(map(float, re.findall(r"[-+]?\d+\.\d+", text)))

    monkeypatch.setenv("RINGDOWN_DATA", str(events.DATA))
    notebook = nbformat.read(DOCS / "GW250114.ipynb", 4)
    stored = printed(notebook)
    factor, _, low, high = found = printed(NotebookClient(notebook).execute())
    assert found == pytest.approx(stored, abs=0.11)
    assert factor > 3
    assert low < 0 < high


def test_the_reference_has_every_public_name():
    documented = set(re.findall(r":: (\w+)", (DOCS / "api.md").read_text(encoding="utf-8")))
    assert set(bilby_ringdown_fstat.__all__) <= documented
