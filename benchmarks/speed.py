"""Cost per call beside a dense likelihood, its growth with size, set-up and import. Uses one core.

python -m benchmarks.speed
"""

import subprocess
import sys
import time
import timeit
import tracemalloc
from functools import partial

import bilby
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.baseline import DenseBaseline
from bilby_ringdown_fstat import FStatisticLikelihood, TruncatedTimeDomainLikelihood, generate_ringdown_parameters
from tests import events
from tests.reference import posterior_points


def microseconds(likelihood, batch, single):
    """Per point, the best of five passes: all at once, or through one dict each."""
    count = len(batch["ra"])
    rows = [{name: float(column[index]) for name, column in batch.items()} for index in range(min(count, 300))]
    if single:
        best = min(timeit.repeat(lambda: [likelihood.log_likelihood_ratio(row) for row in rows], number=1, repeat=9))
        return 1e6 * best / len(rows)
    return 1e6 * min(timeit.repeat(lambda: likelihood.log_likelihood_ratio(batch), number=1, repeat=9)) / count


def pair(ifos, settings):
    return [kind(ifos, events.priors(), settings) for kind in (TruncatedTimeDomainLikelihood, FStatisticLikelihood)]


def headline():
    time_domain, marginal = pair(events.gw231123_conditioned(), events.SETTINGS)
    dense = DenseBaseline(time_domain)
    posterior = posterior_points(marginal, 2000, np.random.default_rng(0))
    print("| GW231123, 220+200, 409 samples | Points | Batch | One call |\n|---|---|---|---|")
    for name, batch in (("posterior", posterior), ("prior", marginal.priors.sample(2000))):
        batch = time_domain.priors.sample(2000) | batch
        row = {key: column[0] for key, column in batch.items()}
        np.testing.assert_allclose(dense.log_likelihood_ratio(row), time_domain.log_likelihood_ratio(row), rtol=1e-4)
        slow = microseconds(dense, batch, single=True)
        print(f"| Dense | {name} | | {slow:.0f} us |")
        for label, likelihood in (("Time domain", time_domain), ("Marginal", marginal)):
            costs = [microseconds(likelihood, batch, single) for single in (False, True)]
            print(f"| {label} | {name} | " + " | ".join(f"{cost:.1f} us, {slow / cost:.0f}x" for cost in costs) + " |")


def scaling():
    print("\n| Rate, seconds | Samples | Detectors | Modes | Set-up | Time domain | Marginal | Reconstruction |")
    print("|---" * 8 + "|")
    modes, detectors = ["220", "221", "330", "210", "320", "200"], ["H1", "L1", "V1", "K1", "GEO600"]
    for rate, duration, detector_count, mode_count in [
        (1024, 0.4, 1, 1),
        (1024, 0.4, 2, 2),
        (1024, 0.4, 2, 3),
        (1024, 0.4, 5, 6),
        (4096, 0.4, 2, 2),
        (16384, 0.4, 2, 2),
        (16384, 1, 2, 2),
        (16384, 1, 5, 2),
    ]:
        ifos = events.simulated(
            events.SIGNAL, detectors[:detector_count], rate, band=(50 if detector_count > 4 else 20, 2000)
        )
        settings = dict(modes=modes[:mode_count], start=0, duration=duration)
        time_domain, marginal = pair(ifos, settings)
        start = time.perf_counter()
        FStatisticLikelihood(ifos, events.priors(), settings)
        seconds = time.perf_counter() - start
        tracemalloc.start()
        FStatisticLikelihood(ifos, events.priors(), settings)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        batch = time_domain.priors.sample(1000)
        costs = [microseconds(likelihood, batch, single=False) for likelihood in (time_domain, marginal)]
        batch = marginal.priors.sample(1000)
        costs.append(
            1e3 * min(timeit.repeat(partial(generate_ringdown_parameters, batch, marginal), number=1, repeat=3))
        )
        sizes = f"{rate}, {duration} | {int(rate * duration)} | {detector_count} | {mode_count}"
        print(
            f"| {sizes} | {seconds:.2f} s, {megabytes:.0f} MB | "
            + " | ".join(f"{cost:.1f} us" for cost in costs)
            + " |"
        )


def importing():
    code = (
        "import time, bilby; start = time.perf_counter(); from bilby_ringdown_fstat import *; "
        "print(time.perf_counter() - start)"
    )
    seconds = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))
    print(f"\nImporting every public name adds {seconds:.2f} s to importing bilby.")


if __name__ == "__main__":
    bilby.core.utils.logger.setLevel("ERROR")
    bilby.core.utils.random.seed(0)
    with threadpool_limits(1):
        headline()
        scaling()
    importing()
