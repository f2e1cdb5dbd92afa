"""The precessing template on one core: its cost, GW190521 over seeds, and a loud simulated signal.

    python -m benchmarks.precessing [--dynesty MODEL ...]

With --dynesty, only check those models (such as aligned+means) at 6 ms. Each takes tens of minutes.
"""

import argparse
import tempfile
import time

import bilby
import numpy as np
from bilby.core.prior import PowerLaw
from threadpoolctl import threadpool_limits

from benchmarks.speed import microseconds
from bilby_ringdown_fstat import PrecessingRingdownLikelihood, generate_ringdown_parameters
from tests import events

MODELS = ("aligned+means", "precessing+means", "aligned", "precessing")


def timed(likelihood, **options):
    start = time.process_time()
    result = events.batch_result(likelihood, **options)
    result.posterior = generate_ringdown_parameters(result.posterior, likelihood)
    return result, time.process_time() - start


def evidence_of(value, result):
    return f"ln B {value:.2f} +/- {result.log_evidence_err:.2f}"


def gw190521(seeds=5):
    print("| Model | Start | Batch, one call | Median, longest run | ln B | Scatter | Quoted |\n" + "|---" * 7 + "|")
    for model in MODELS:
        for start in ("6ms", "12ms"):
            likelihood = events.gw190521(model, start, events.SECOND_PAPER)
            costs = [microseconds(likelihood, likelihood.priors.sample(5000), single) for single in (False, True)]
            results, seconds = zip(*(timed(likelihood, seed=seed) for seed in range(seeds)), strict=True)
            values, quoted = np.transpose([(result.log_evidence, result.log_evidence_err) for result in results])
            times = f"{costs[0]:.1f}, {costs[1]:.0f} us | {np.median(seconds):.1f}, {max(seconds):.1f} s"
            evidence = f"{values.mean():.2f} | {values.std(ddof=1):.3f} | {quoted.mean():.3f}"
            print(f"| {model} | {start} | {times} | {evidence} |", flush=True)


def loud(distance=1000.0):
    signal = events.BINARY | dict(luminosity_distance=distance)
    ifos, settings = (
        events.simulated(signal, ("H1", "L1", "V1"), 2048),
        dict(start=0) | events.PAPERS | dict(duration=0.1),
    )
    for aligned in (False, True):
        priors = events.binary_priors(aligned, luminosity_distance=PowerLaw(2, 100, 1e4))
        result, seconds = timed(PrecessingRingdownLikelihood(ifos, priors, settings), seed=0)
        print(f"\nLoud signal, aligned={aligned}, {seconds:.0f} s: {evidence_of(result.log_evidence, result)}")
        for name in (
            "network_optimal_snr",
            "total_mass",
            "mass_ratio",
            "luminosity_distance",
            "a_1",
            "tilt_1",
            "theta_jn",
        ):
            if name in result.posterior:
                points = result.posterior[name].quantile([0.05, 0.5, 0.95]).round(2).tolist()
                print(f"  {name}: {points}, injected {signal.get(name)}")


def with_dynesty(model):
    likelihood = events.gw190521(model, options=events.SECOND_PAPER)
    options = dict(nlive=400, sample="acceptance-walk", naccept=20, check_point=False, print_progress=False, save=False)
    with tempfile.TemporaryDirectory() as folder:
        result = bilby.run_sampler(likelihood, likelihood.priors, outdir=folder, **options)
    print(f"{model}: {evidence_of(result.log_bayes_factor, result)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--dynesty", nargs="+")
    models = parser.parse_args().dynesty
    bilby.core.utils.logger.setLevel("ERROR")
    bilby.core.utils.random.seed(0)
    with threadpool_limits(1):
        for name in models or []:
            with_dynesty(name)
        if not models:
            gw190521()
            loud()
