"""`background --tail`, and the proposals that trials share."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import tail as exact
from bilby_ringdown_fstat.cli import main
from bilby_ringdown_fstat.commands import analyse
from bilby_ringdown_fstat.results.tail import describe_tail, tail_entries, weighted_probability
from bilby_ringdown_fstat.trials import tail
from bilby_ringdown_fstat.trials.search import Search
from bilby_ringdown_fstat.trials.shifts import Shifts
from tests import events
from tests.trials.test_trials import DEMO, SEARCH, background_of, command


def shifted(rng, count, length=5.5):
    """Weighted trials of half a chi-squared with two degrees of freedom, from a ring of shifts with uneven chances."""
    angles = np.linspace(0, 2 * np.pi, 30, endpoint=False)
    chances = 2 + np.cos(angles)
    means = length * np.transpose([np.cos(angles), np.sin(angles), 0 * angles])
    shifts = Shifts.around(means, chances / chances.sum(), 0 * angles, rng)
    noise, log_weights, _ = map(np.array, zip(*(shifts.draw(rng) for _ in range(count)), strict=True))
    return pd.DataFrame(dict(log10_bayes_factor=np.sum(noise[:, :2] ** 2, axis=1) / 2, weight=np.exp(log_weights)))


def entries(observed, table, plain):
    louder = int((plain >= observed).sum())
    counted = dict(false_alarm_probability=(louder + 1) / (len(plain) + 1), interval_90=(0, 1), louder=louder)
    return tail_entries(counted | dict(observed=dict(log10_bayes_factor=observed)), table, plain)


def test_the_interval_holds_the_truth_nine_times_in_ten(rng):
    table, covered, widths = shifted(rng, 12_000), 0, []
    for part in np.split(table.to_numpy(), 40):
        _, low, high = weighted_probability(part[part[:, 0] > 15, 1], len(part))
        covered += low < np.exp(-15) < high
        widths.append(high / low)
    assert covered >= 33
    assert np.median(widths) < 2.5


def test_each_way_to_the_probability_is_named(rng):
    table, plain = shifted(rng, 2000), rng.exponential(size=500)
    weighted, counted, bound = (entries(observed, table, plain) for observed in (15, 1, 200))
    assert [each["method"] for each in (weighted, counted, bound)] == ["weighted", "counted", "bound"]
    assert weighted["sigma"] == pytest.approx(stats.norm.isf(np.exp(-15)), abs=0.05)
    assert counted["false_alarm_probability"] == counted["counted_probability"]
    assert bound["interval_90"] == (0, bound["false_alarm_probability"])
    assert "is below" in describe_tail(bound)
    assert 0 < bound["false_alarm_probability"] < 1e-9


def test_weights_that_contradict_the_plain_trials_are_not_used(rng):
    found = entries(15, shifted(rng, 2000), 1.5 + rng.exponential(size=500))
    assert (found["method"], found["false_alarm_probability"]) == ("counted", 1 / 501)
    assert "disagree" in describe_tail(found)


def test_a_failed_weighted_trial_counts_as_louder(rng):
    table = shifted(rng, 2000)
    table.loc[(table["weight"] - 1e-4).abs().idxmin(), "log10_bayes_factor"] = np.nan
    before, after = (entries(12, each, rng.exponential(size=500)) for each in (table.dropna(), table))
    assert after["tail_failed"] == 1
    assert after["false_alarm_probability"] - before["false_alarm_probability"] == pytest.approx(1e-4 / 2000, rel=0.2)


def test_five_sigma_matches_a_closed_form_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(analyse, "tail_count", lambda trials: 300)
    monkeypatch.setattr(tail, "_ROUNDS", (20, 30, 50))
    options = exact.known_remnant(0.6e-21)
    for _ in range(2):
        command("background", tmp_path, *SEARCH, *options, "--trials", 30, "--tail")
    found, printed = json.loads((tmp_path / "significance.json").read_text()), capsys.readouterr()
    wanted = exact.exact_probability(options, found["observed"]["log10_bayes_factor"])
    assert wanted < 1e-5
    assert 0.6 < found["false_alarm_probability"] / wanted < 1.6
    assert "Gaussian noise on the null model" in printed.out
    assert (tmp_path / "trials.jsonl").read_text().count("\n") == 330
    assert main(["report", str(tmp_path)]) == 0
    assert "From 300 weighted trials" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--noise", "off-source"], "cannot be used with --noise off-source"),
        (["--extra-likelihood-kwargs", events.ini_dict(dict(ringdown=events.PAPERS | dict(start=0)))], "conditioning"),
    ],
)
def test_noise_of_unknown_density_is_refused(tmp_path, capsys, options, message):
    assert main(["background", str(DEMO), "--outdir", str(tmp_path), *SEARCH, "--tail", *options]) == 2
    assert message in capsys.readouterr().err


def test_a_shared_proposal_gives_the_whole_samplers_evidence_even_for_a_stranger(tmp_path):
    """The last data are the event's, with a loud 330 that no pilot had."""
    work = background_of(tmp_path, 8)
    shared, whole = work.searches[""], Search(work)
    data = [work.data(trial, work.earliest)[2] for trial in work.items] + [work.event]
    found = np.array(
        [[fit.log_bayes_factor for fit in search(each).fits.values()] for each in data for search in (shared, whole)]
    )
    differences = found[::2] - found[1::2]
    assert np.abs(differences).max() < 0.6
    assert abs(differences.mean()) < 0.12


def test_trials_of_an_average_share_a_proposal_and_find_their_shifts(tmp_path):
    times = 1400000000 + np.array([-0.00151, -0.00043, 0.00052, 0.00147])
    pd.DataFrame(dict(peak_time=times, ra=1.4, dec=0.6, psi=0.5)).to_csv(tmp_path / "sources.csv", index=False)
    settings = events.ini_dict(dict(ringdown=dict(start="2ms", sources=str(tmp_path / "sources.csv"))))
    work = background_of(tmp_path, 3, options=["--extra-likelihood-kwargs", settings])
    shared, whole = work.searches[""], Search(work)
    for data in (work.data(trial, work.earliest)[2] for trial in work.items):
        assert shared(data).against_null[1] == pytest.approx(whole(data).against_null[1], abs=0.5)
    aimed, pilots = tail.Tail(work, shared), work.pilots(range(32), lambda: work.items[0].signal)
    plain = list(map(aimed._pilot, pilots[:8]))
    aimed._refit(plain, 12.0)
    aimed._refit(list(map(aimed._pilot, pilots[8:20])), 12.0)
    assert np.median([aimed._pilot(each).log_bayes_factor for each in pilots[20:]]) > 5
    assert pickle.loads(pickle.dumps(aimed)).weight() > 0  # as a DAG sends it
    assert np.median([pilot.log_bayes_factor for pilot in plain]) < 0
