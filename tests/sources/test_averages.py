"""An average over sources is what a loop over them gives."""

import bilby
import numpy as np
import pytest
from bilby.core.prior import Constraint, Cosine, Gaussian, Uniform

from bilby_ringdown_fstat import (
    FStatisticLikelihood,
    PrecessingRingdownLikelihood,
    RingdownError,
    TruncatedTimeDomainLikelihood,
    generate_ringdown_parameters,
)
from bilby_ringdown_fstat.results.averaged import at_source, source_evidences
from bilby_ringdown_fstat.results.rebuilt import stored_likelihood
from bilby_ringdown_fstat.samplers import averaging
from bilby_ringdown_fstat.samplers.target import Goal, Target
from bilby_ringdown_fstat.storage import digest
from tests import events
from tests.sources import fixed_at, write_table

SETTINGS = dict(modes=["220", "330"], start="6ms")
UNPLACED = dict.fromkeys(events.SKY)


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "sources.csv", 8), SETTINGS | dict(sources=str(tmp_path / "sources.csv"))


def test_the_tables_values_and_not_its_name_decide_the_seed_and_what_is_reused(ifos, table, tmp_path):
    def identity(name):
        settings = SETTINGS | dict(sources=str(tmp_path / name))
        return digest(FStatisticLikelihood(ifos, events.priors(**UNPLACED), settings).identity())

    (tmp_path / "copy.csv").write_bytes((tmp_path / "sources.csv").read_bytes())
    write_table(tmp_path / "other.csv", 9)
    assert identity("sources.csv") == identity("copy.csv") != identity("other.csv")


@pytest.mark.parametrize("conditioning", [{}, events.PAPERS, events.PAPERS | dict(first_sample="nearest")])
@pytest.mark.parametrize("kind", [FStatisticLikelihood, TruncatedTimeDomainLikelihood, PrecessingRingdownLikelihood])
def test_each_source_has_the_likelihood_that_it_would_have_alone(ifos, table, kind, conditioning):
    rows, settings = table
    priors = events.binary_priors if kind is PrecessingRingdownLikelihood else events.priors
    conditioning = dict(duration=0.4) | conditioning
    averaged = kind(ifos, priors(**UNPLACED), settings | conditioning)
    points = averaged.priors.sample(12) | {"source": np.tile([5, 0, 7], 4)}
    found = averaged.log_likelihood_ratio(points)
    for row in (0, 5, 7):
        alone = kind(ifos, priors(**fixed_at(rows, row)), SETTINGS | conditioning)
        own = points["source"] == row
        expected = alone.log_likelihood_ratio({name: points[name][own] for name in alone.priors.non_fixed_keys})
        np.testing.assert_allclose(found[own], expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "priors", "options"),
    [
        (FStatisticLikelihood, dict(frequency_220=Constraint(40, 80)), {}),
        (TruncatedTimeDomainLikelihood, dict(delta_frequency_330=Uniform(-0.1, 0.1)), dict(collapse=False)),
    ],
)
def test_the_average_is_that_of_a_plain_loop(ifos, table, kind, priors, options):
    rows, settings = table
    priors = priors | dict(amplitude=Uniform(0, 2e-20))
    result = events.batch_result(kind(ifos, events.priors(**priors), settings), effective_samples=2000, **options)
    loop = [
        events.batch_result(FStatisticLikelihood(ifos, events.priors(**priors | fixed_at(rows, row)), SETTINGS))
        for row in rows.index
    ]
    expected, (values, errors) = np.array([own.log_evidence for own in loop]), source_evidences(result)
    assert np.ptp(expected) > 5
    assert np.abs((values - expected) / errors).max() < 4
    assert result.log_evidence == pytest.approx(expected.mean(), abs=4 * errors.mean() / np.sqrt(len(rows)))
    assert result.log_evidence_err == pytest.approx(expected.std(ddof=1) / np.sqrt(len(rows)), rel=0.05)
    assert result.posterior["source"].value_counts().nunique() == 1  # the loudest counts no more than the rest
    assert result.meta_data["effective_samples"] >= 2000
    mixture = np.concatenate([own.posterior["final_mass"][:4000] for own in loop])
    points = [0.05, 0.5, 0.95]
    found = result.posterior["final_mass"].quantile(points)
    np.testing.assert_allclose(found, np.quantile(mixture, points), atol=0.2 * mixture.std())
    face_on = np.mean([np.mean(own.posterior["theta_jn"] < 0.25) for own in loop])  # where the 330's amplitude is large
    assert np.mean(result.posterior["theta_jn"] < 0.25) == pytest.approx(face_on, abs=0.015)


@pytest.mark.parametrize("dimensions", [3, 9])
def test_evidences_are_right_where_the_sources_differ_widely(rng, dimensions):
    """Gaussians of known mass, a few of which lie far from what their features suggest."""
    count, width = 24, 0.03
    centres = 0.5 + 0.04 * rng.standard_normal((count, dimensions))
    centres[:3, 0], heights = 0.15, rng.uniform(0, 50, count)

    def targets(rows):
        def log_likelihood(points):
            own = np.repeat(rows, len(points) // len(rows))
            return heights[own] - 0.5 * np.sum((points - centres[own]) ** 2, axis=1) / width**2

        return Target(log_likelihood, np.zeros(dimensions, bool), 1e8)

    each = averaging.sample_each(targets, centres[:, 1:], Goal(particles=500, effective_samples=1000), rng)
    exact = heights + dimensions * np.log(np.sqrt(2 * np.pi) * width)
    pulls = [(own.log_evidence - value) / own.log_evidence_error for own, value in zip(each, exact, strict=True)]
    assert np.sqrt(np.mean(np.square(pulls))) < 1.6
    np.testing.assert_allclose([own.points.mean(axis=0) for own in each], centres, atol=width)


@pytest.mark.parametrize(("extension", "count", "conditioning"), [("hdf5", 1, {}), ("json", 6, events.PAPERS)])
def test_a_stored_average_gives_each_source_again(ifos, tmp_path, extension, count, conditioning):
    rows = write_table(tmp_path / "sources.csv", count)
    settings = SETTINGS | conditioning | dict(sources=str(tmp_path / "sources.csv"))
    likelihood = FStatisticLikelihood(ifos, events.priors(), settings)
    options = dict(outdir=str(tmp_path), save=extension, conversion_function=generate_ringdown_parameters)
    bilby.run_sampler(likelihood, likelihood.priors, sampler="ringdown_batch", effective_samples=300, **options)
    (tmp_path / "sources.csv").unlink()
    result = bilby.read_in_result(str(tmp_path / f"label_result.{extension}"))
    posterior, own = result.posterior, rows.loc[result.posterior["source"]].reset_index(drop=True)
    np.testing.assert_array_equal(posterior[["geocent_time", "ra", "psi"]], own[["peak_time", "ra", "psi"]])
    np.testing.assert_allclose(posterior["final_mass_source"] * (1 + own["redshift"]), posterior["final_mass"])
    assert result.log_bayes_factor == pytest.approx(source_evidences(result)[0].mean())
    last = posterior.iloc[-1]
    assert likelihood.log_likelihood_ratio(dict(last)) == pytest.approx(last["log_likelihood"], abs=1e-8)
    one = at_source(result, count - 1)
    again = stored_likelihood(one).log_likelihood_ratio(one.posterior)
    np.testing.assert_allclose(again, one.posterior["log_likelihood"], atol=1e-5)


def test_a_sampler_that_would_weigh_sources_by_their_evidence_is_refused(ifos, table, tmp_path):
    likelihood = FStatisticLikelihood(ifos, events.priors(), table[1])
    with pytest.raises(RingdownError, match="needs sampler = ringdown_batch"):
        bilby.run_sampler(likelihood, likelihood.priors, sampler="dynesty", outdir=str(tmp_path))
    with pytest.raises(RingdownError, match="from 0 to 7"):
        likelihood.log_likelihood_ratio(likelihood.priors.sample() | {"source": 8})


def test_narrow_priors_on_the_time_and_sky_make_a_table(ifos):
    narrow = dict(geocent_time=None, H1_time=Gaussian(events.PEAK, 2e-3), ra=Uniform(3.1, 3.4))
    likelihood = FStatisticLikelihood(ifos, events.priors(**narrow), SETTINGS)
    columns = likelihood.placed({"source": np.arange(200)})
    assert np.std(columns["H1_time"] - events.PEAK) == pytest.approx(2e-3, rel=0.05)
    assert np.quantile(columns["ra"], [0, 0.5, 1]) == pytest.approx([3.1, 3.25, 3.4], abs=0.01)
    assert set(columns["dec"]) == {events.SKY["dec"]}
    assert likelihood.priors.non_fixed_keys == ["final_mass", "final_spin", "theta_jn"]


@pytest.mark.parametrize(
    ("wide", "message"),
    [
        (dict(geocent_time=Uniform(events.PEAK - 0.1, events.PEAK + 0.1)), "geocent_time .* uncertain by 180 ms"),
        (dict(ra=Uniform(0, 2 * np.pi), dec=Cosine()), "ra is sampled over more than 0.5 radians"),
    ],
)
def test_wide_priors_on_them_are_refused(ifos, wide, message):
    with pytest.raises(RingdownError, match=message):
        FStatisticLikelihood(ifos, events.priors(**wide), SETTINGS)


def test_a_prior_on_psi_is_still_sampled(ifos, table):
    likelihood = FStatisticLikelihood(ifos, events.priors(psi=Uniform(0, np.pi)), table[1])
    point = likelihood.priors.sample() | {"source": 2}
    alone = FStatisticLikelihood(ifos, events.priors(**fixed_at(table[0], 2) | dict(psi=point["psi"])), SETTINGS)
    expected = alone.log_likelihood_ratio({name: point[name] for name in alone.priors.non_fixed_keys})
    assert likelihood.log_likelihood_ratio(point) == pytest.approx(expected, abs=1e-3)
