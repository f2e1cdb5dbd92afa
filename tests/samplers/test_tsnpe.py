"""`ringdown_tsnpe`. Training needs the extra `sbi`."""

import os
import re
import sys
from importlib.util import find_spec
from unittest import mock

import bilby
import numpy as np
import pytest
from bilby.core.prior import Uniform
from scipy import special, stats

from bilby_ringdown_fstat import (
    FStatisticLikelihood,
    PrecessingRingdownLikelihood,
    RingdownError,
    SamplingError,
    TruncatedTimeDomainLikelihood,
    generate_ringdown_parameters,
)
from bilby_ringdown_fstat.cli import main
from bilby_ringdown_fstat.samplers.correction import correct, divergence
from bilby_ringdown_fstat.samplers.schedules import schedule_from
from bilby_ringdown_fstat.samplers.simulator import Simulator
from bilby_ringdown_fstat.samplers.target import Goal, Target
from bilby_ringdown_fstat.samplers.tsnpe import RingdownTSNPE
from bilby_ringdown_fstat.storage import read_result
from tests import events, reference

needs_sbi = pytest.mark.skipif(not find_spec("sbi") and not os.environ.get("RINGDOWN_REQUIRE_DATA"), reason="no sbi")
TINY = dict(simulations=2000, max_epochs=2, max_rounds=2, transforms=2, effective_samples=300, truncation_quantile=1e-3)


def kerr(ifos, kind=TruncatedTimeDomainLikelihood, **settings):
    priors = events.priors(final_mass=Uniform(200, 400), amplitude=Uniform(0, 6e-21), theta_jn=0.9)
    return kind(ifos, priors, dict(modes=220, start=0, duration=0.1) | settings)


def test_templates_are_the_dense_whitened_ones(ifos):
    likelihood = kerr(ifos, modes="220+330", first_sample="after")
    simulator, points = Simulator(likelihood), likelihood.priors.sample(3)
    data, last = np.concatenate(
        reference.DenseLikelihood.like(likelihood).whitened({k: v[2] for k, v in points.items()}), axis=1
    )
    np.testing.assert_allclose(simulator(points)[2], last, atol=1e-5)
    np.testing.assert_allclose(simulator.observed, data, atol=1e-8)


def test_precessing_templates_give_the_likelihood(ifos):
    likelihood = PrecessingRingdownLikelihood(ifos, events.binary_priors(), dict(start="10ms"))
    simulator, points = Simulator(likelihood), likelihood.priors.sample(700)
    templates = simulator(points).astype(float)
    values = templates @ simulator.observed - 0.5 * np.sum(templates**2, axis=1)
    np.testing.assert_allclose(values, likelihood.log_likelihood_ratio(points), rtol=1e-5, atol=1e-4)


class Gaussian:
    def __init__(self, mean, width):
        self.distribution = stats.norm(mean, width)

    def draw(self, count, rng):
        x = self.distribution.rvs((count, 4), random_state=rng)
        return special.ndtr(x), (self.distribution.logpdf(x) - stats.norm.logpdf(x)).sum(axis=1)


@pytest.mark.parametrize(("mean", "width", "refined"), [(0.5, 0.13, False), (0.5, 0.03, True), (-1, 0.3, True)])
def test_a_poor_proposal_is_never_returned_as_it_is(rng, mean, width, refined):
    def log_likelihood(points):
        return stats.norm.logpdf(special.ndtri(points), 0.5, 0.1).sum(axis=1)

    samples, weighting = correct(Gaussian(mean, width), Target(log_likelihood, np.zeros(4, bool), 1e7), Goal(), rng)
    assert weighting.refined == refined
    assert samples.log_evidence == pytest.approx(4 * stats.norm.logpdf(0.5, 0, np.hypot(1, 0.1)), abs=0.05)
    assert special.ndtri(samples.points).std() == pytest.approx(0.0995, rel=0.03)
    with pytest.raises(SamplingError, match="did not converge"):
        correct(Gaussian(-1, 0.3), Target(log_likelihood, np.zeros(4, bool), 1.1e5), Goal(), rng)


def test_the_divergence_is_in_nats(rng):
    assert divergence(rng.normal(0, 1, 50_000), rng.normal(0.4, 1, 50_000)) == pytest.approx(0.4**2 / 8, rel=0.12)
    assert divergence(rng.random(1000), 2 + rng.random(1000)) == pytest.approx(np.log(2))


@needs_sbi
@pytest.mark.slow
def test_a_real_training_run_learns_and_matches_the_exact_sampler(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    likelihood = kerr(events.simulated(events.louder(events.SIGNAL, 0.7) | dict(amplitude_330=0)))
    options = dict(simulations=12_000, max_epochs=10, max_rounds=2, batch_size=256, transforms=3, seed=1)
    bilby.run_sampler(
        likelihood,
        likelihood.priors,
        sampler="ringdown_tsnpe",
        outdir="out",
        conversion_function=generate_ringdown_parameters,
        save="hdf5",
        **options,
    )
    result, exact = read_result(tmp_path / "out" / "label_result.hdf5"), events.batch_result(likelihood)
    found = result.meta_data["tsnpe"]
    assert not found["refined"]
    assert found["efficiency"] > 0.05
    assert found["volumes"][-1] < 0.6
    assert result.log_bayes_factor == pytest.approx(exact.log_evidence, abs=0.05)
    for name in result.search_parameter_keys:
        assert divergence(result.posterior[name], exact.posterior[name]) < 0.01
        assert divergence(found["neural_samples"][name], exact.posterior[name]) < 0.2
    assert main(["report", "out"]) == 0
    assert "an efficiency of" in (tmp_path / "out" / "report.html").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@needs_sbi
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_resumed_run_equals_an_unbroken_one(ifos, tmp_path, capsys, preset):
    from bilby_ringdown_fstat.samplers.neural import Rounds

    likelihood = kerr(ifos)

    def run(folder, **changes):
        options = dict(
            outdir=str(tmp_path / folder), use_ratio=True, soft_init=True, meta_data={}, preset=preset, seed=3
        )
        small = dict(hidden_features=16, embedding_output=8) | TINY
        return RingdownTSNPE(likelihood, likelihood.priors, **options | small | changes).run_sampler()

    def evicted(rounds, progress):
        if rounds.state["volumes"]:
            raise KeyboardInterrupt
        step(rounds, progress)

    step = Rounds.step
    with mock.patch.object(Rounds, "step", evicted), pytest.raises(KeyboardInterrupt):
        run("broken")
    assert re.findall(r"Round \d", capsys.readouterr().out) == ["Round 1"]
    resumed = run("broken")
    assert re.findall(r"Round \d", capsys.readouterr().out) == ["Round 2"]
    np.testing.assert_array_equal(resumed.samples, run("whole").samples)
    assert not list(tmp_path.rglob("*.pt"))


@needs_sbi
def test_bad_choices_are_named(ifos):
    with pytest.raises(RingdownError, match="needs the amplitudes"):
        RingdownTSNPE(
            kerr(ifos, FStatisticLikelihood), kerr(ifos, FStatisticLikelihood).priors, soft_init=True
        ).run_sampler()
    for options, message in [
        (dict(preset="papre"), "Did you mean 'paper'"),
        (dict(simulations=1e9), "simulations must be"),
        (dict(epochs=3), "max_epochs"),
    ]:
        with pytest.raises(RingdownError, match=message):
            RingdownTSNPE.checked_options(options)
    assert schedule_from(dict(preset="paper", simulations=1e5)).simulations == 100_000


def test_without_the_extra_it_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "sbi", None)
    assert main(["run", str(events.ROOT / "ini_examples" / "demo.ini"), "--sampler", "ringdown_tsnpe"]) == 2
    assert 'pip install ".[sbi]"' in capsys.readouterr().err
