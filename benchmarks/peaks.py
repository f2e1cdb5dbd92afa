"""Does ringdown_batch find every peak, and is its error honest?

    python -m benchmarks.peaks [no_hair] [kerr] [precessing] [amplitudes] [--tests 100] [--first 1000] [--repeats 12]

no_hair: random no-hair tests, five seeds each, beside a far longer run. Those numbered below 1000 were used in tuning.
kerr: the same with no deviations, and often with the wrong mode.
precessing: the scatter of ln Z for the precessing template on GW190521.
amplitudes: three modes on GW231123 with their amplitudes sampled, beside the same with them integrated out.
"""

import argparse
import time

import bilby
import numpy as np
import pandas as pd
from scipy import spatial, stats

from benchmarks.no_hair import random_test
from benchmarks.sampler_speed import build
from bilby_ringdown_fstat import TruncatedTimeDomainLikelihood
from tests import events

LONG = dict(particles=10_000, effective_samples=25_000)  # five times the defaults
NEIGHBOURS = 10


def frequencies(likelihood, result):
    sampled = {name: result.posterior[name].to_numpy() for name in result.search_parameter_keys}
    return likelihood.model.frequencies({**likelihood.fixed, **sampled})


def lost_orders(omega, reference):
    """The share of the reference in the largest order of the modes' frequencies of which `omega` has under half."""
    shares, wanted = (
        pd.Series(map(tuple, np.argsort(each.real, axis=1))).value_counts(normalize=True) for each in (omega, reference)
    )
    return max(wanted[shares.reindex(wanted.index, fill_value=0) < wanted / 2], default=0.0)


def bare_share(omega, reference):
    """The share of the reference that has none of `omega` near it. This needs no idea of what a peak looks like.

    Two equally large sets are pooled. If they are alike, a point's neighbours are all its own set's once in 2^10.
    """
    sets = [np.random.default_rng(0).permutation(np.unique(each, axis=0)) for each in (reference, omega)]
    size = min(map(len, sets))
    ranks = stats.rankdata(np.vstack([each[:size] for each in sets]).view(float), axis=0)
    nearest = spatial.KDTree(ranks).query(ranks[:size], NEIGHBOURS + 1)[1]
    return np.mean((nearest < size).all(axis=1))


def repeated(likelihood, count, **options):
    """The results for `count` seeds, their ln Z, their quoted errors and the processor's seconds for each."""
    start = time.process_time()
    results = [events.batch_result(likelihood, seed=seed, **options) for seed in range(count)]
    values, quoted = np.transpose([(result.log_evidence, result.log_evidence_err) for result in results])
    return results, values, quoted, (time.process_time() - start) / count


def no_hair(options, deviations=True):
    rows = []
    for number in range(options.first, options.first + options.tests):
        description, likelihood = random_test(number, deviations)
        long = events.batch_result(likelihood, seed=5, **LONG)
        results, values, quoted, seconds = repeated(likelihood, 5)
        reference, found = frequencies(likelihood, long), [frequencies(likelihood, result) for result in results]
        row = dict(
            modes=len(likelihood.model.modes),
            variance=values.var(ddof=1),
            quoted=np.mean(quoted**2),
            offset=values.mean() - long.log_evidence,
            lost=max(lost_orders(omega, reference) for omega in found),
            bare=max(bare_share(omega, reference) for omega in found),
            seconds=seconds,
        )
        rows.append(row)
        print(
            f"{number}, {description}: scatter {row['variance'] ** 0.5:.3f}, quoted {row['quoted'] ** 0.5:.3f}, "
            f"offset {row['offset']:+.3f}, lost {row['lost']:.1%}, bare {row['bare']:.1%}, {seconds:.1f} s",
            flush=True,
        )
    print("\n| Modes | Tests | Lost a peak | Largest lost, bare | Scatter / quoted | Mean - long run | Median time |")
    print("|---" * 7 + "|")
    for modes, part in pd.DataFrame(rows).groupby("modes"):
        failed = (part[["lost", "bare"]].max(axis=1) > 0.01).sum()
        print(
            f"| {modes} | {len(part)} | {failed} | {part.lost.max():.1%}, {part.bare.max():.1%} "
            f"| {np.sqrt(part.variance.mean() / part.quoted.mean()):.2f} "
            f"| {part.offset.mean():+.4f} +/- {part.offset.sem():.4f} | {part.seconds.median():.1f} s |"
        )


def kerr(options):
    no_hair(options, deviations=False)


def scatter(name, likelihood, count, **options):
    _, values, quoted, seconds = repeated(likelihood, count, **options)
    spread, quoted = values.std(ddof=1), np.sqrt(np.mean(quoted**2))
    print(
        f"\n{name}, {count} seeds: ln B {values.mean():.3f} +/- {spread / np.sqrt(count):.3f}, scatter {spread:.3f}, "
        f"quoted {quoted:.3f}, ratio {spread / quoted:.2f}, {seconds:.1f} s each",
        flush=True,
    )


def precessing(options):
    scatter("GW190521, precessing", events.gw190521(), options.repeats)


def amplitudes(options):
    likelihood = build(TruncatedTimeDomainLikelihood, "220+210+200")
    scatter("GW231123, 220+210+200, amplitudes integrated out", likelihood, options.repeats)
    scatter("The same, with amplitudes sampled", likelihood, options.repeats, collapse=False)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (no_hair, kerr, precessing, amplitudes)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections))
    parser.add_argument("--tests", type=int, default=100)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=12)
    arguments = parser.parse_args()
    bilby.core.utils.logger.setLevel("ERROR")
    for chosen in arguments.sections:
        sections[chosen](arguments)
