"""Cost per call beside a dense likelihood, and the import. Uses one core.

python -m benchmarks.speed
"""

import subprocess
import sys
import time
import timeit

import bilby
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.baseline import DenseBaseline
from bilby_ringdown_fstat import FStatisticLikelihood, TruncatedTimeDomainLikelihood
from tests import events
from tests.reference import posterior_points


def microseconds(likelihood, batch, single):
    """Per point, the best of nine passes in processor time: all at once, or through one dict each."""
    count = len(batch["ra"])
    rows = [{name: float(column[index]) for name, column in batch.items()} for index in range(min(count, 300))]
    if single:
        best = min(
            timeit.repeat(
                lambda: [likelihood.log_likelihood_ratio(row) for row in rows], "pass", time.process_time, 9, 1
            )
        )
        return 1e6 * best / len(rows)
    # In another order each time, since the precessing template remembers the batches that it has just seen.
    batches = iter([{name: np.roll(column, shift) for name, column in batch.items()} for shift in range(9)])
    best = min(timeit.repeat(lambda: likelihood.log_likelihood_ratio(next(batches)), "pass", time.process_time, 9, 1))
    return 1e6 * best / count


def pair(ifos, settings):
    return [kind(ifos, events.priors(), settings) for kind in (TruncatedTimeDomainLikelihood, FStatisticLikelihood)]


def headline():
    time_domain, marginal = pair(events.gw231123_conditioned(), events.SETTINGS | events.PAPERS)
    own_rate = pair(events.recorded("GW231123"), events.SETTINGS)
    dense = DenseBaseline(time_domain)
    posterior = posterior_points(marginal, 2000, np.random.default_rng(0))
    print("| GW231123, 220+200 | Points | Batch | One call |\n|---|---|---|---|")
    for name, batch in (("posterior", posterior), ("prior", marginal.priors.sample(2000))):
        batch = time_domain.priors.sample(2000) | batch
        row = {key: column[0] for key, column in batch.items()}
        np.testing.assert_allclose(dense.log_likelihood_ratio(row), time_domain.log_likelihood_ratio(row), rtol=1e-4)
        slow = microseconds(dense, batch, single=True)
        print(f"| Dense | {name} | | {slow:.0f} us |")
        labels = [
            f"{kind}, {how}"
            for how in ("papers' at 1024 Hz", "default at 4096 Hz")
            for kind in ("Time domain", "Marginal")
        ]
        for label, likelihood in zip(labels, (time_domain, marginal, *own_rate), strict=True):
            costs = [microseconds(likelihood, batch, single) for single in (False, True)]
            print(f"| {label} | {name} | " + " | ".join(f"{cost:.1f} us, {slow / cost:.0f}x" for cost in costs) + " |")


def importing():
    code = (
        "import time, bilby; start = time.process_time(); from bilby_ringdown_fstat import *; "
        "print(time.process_time() - start)"
    )
    seconds = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))
    print(f"\nImporting every public name adds {seconds:.2f} s to importing bilby.")


if __name__ == "__main__":
    bilby.core.utils.logger.setLevel("ERROR")
    bilby.core.utils.random.seed(0)
    with threadpool_limits(1):
        headline()
    importing()
