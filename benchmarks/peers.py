"""The `ringdown` package beside us, on the same conditioned strain, covariance and priors. One core.

    python -m benchmarks.peers PYTHON OUTDIR [CASE ...]

PYTHON is an interpreter that has `ringdown`. Its runs are kept in OUTDIR, and reused.
"""

import argparse
import json
import os
import resource
import subprocess
import time
from pathlib import Path

import bilby
import numpy as np
from bilby.core.prior import Uniform
from threadpoolctl import threadpool_limits

from bilby_ringdown_fstat import FStatisticLikelihood, generate_ringdown_parameters
from bilby_ringdown_fstat.samplers.plugin import RingdownBatch
from tests import events, reference

UNIT, SEEDS = 1e-21, 100
ALIGNED = 3.16382  # its harmonics over LAL's, for every mode; its aligned amplitudes are that much smaller than ours


def gw150914():
    ifos, settings, stated = events.gw150914()
    priors = events.priors(**stated | dict(amplitude=None, amplitude_scale=Uniform(0, 1e-20)))
    return FStatisticLikelihood(ifos, priors, settings | dict(polarization="generic"))


def gw231123(polarization="generic"):
    priors = events.priors(
        amplitude=None, amplitude_scale=Uniform(0, 5e-20 * (ALIGNED if polarization == "aligned" else 1))
    )
    settings = events.SETTINGS | events.AS_CONDITIONED | dict(polarization=polarization)
    return FStatisticLikelihood(events.gw231123_conditioned(), priors, settings)


CASES = {"GW150914": gw150914, "GW231123": gw231123, "GW231123_aligned": lambda: gw231123("aligned")}


def theirs(python, likelihood, stem):
    unit = UNIT * (ALIGNED if "theta_jn" in likelihood.priors else 1)
    if not stem.with_suffix(".json").exists():
        dense, priors = reference.DenseLikelihood.like(likelihood), likelihood.priors
        limits = dict(m_min=priors["final_mass"].minimum, m_max=priors["final_mass"].maximum, chi_max=0.99)
        limits["a_scale_max"] = priors["amplitude_scale_220"].maximum / unit
        limits |= dict(cosi_min=-1, cosi_max=1) if "theta_jn" in priors else {}
        np.savez(
            stem,
            modes=[(mode.degree, mode.order, mode.overtone) for mode in likelihood.settings.modes],
            priors=json.dumps(limits),
            times=[times for _, _, times, _ in dense.detectors],
            strain=[segment.strain for segment in likelihood.solver.segments],
            factors=[factor for factor, *_ in dense.detectors],
            antenna=[antenna(likelihood.fixed["psi"]) for *_, antenna in dense.detectors],
        )
        command = [python, Path(__file__).with_name("peer_ringdown.py"), stem.with_suffix(".npz")]
        stem.with_suffix(".json").write_bytes(
            subprocess.check_output(command, stderr=subprocess.DEVNULL).splitlines()[-1]
        )
    run = json.loads(stem.with_suffix(".json").read_text())
    found = {name: np.array(values) for name, values in run["samples"].items()}
    samples = dict(final_mass=found["m"], final_spin=found["chi"])
    for index, mode in enumerate(likelihood.settings.modes):
        samples[f"amplitude_scale_{mode}"] = unit * found["a_scale"][:, index]
        if "theta_jn" in likelihood.priors:
            samples |= {f"amplitude_{mode}": unit * found["a"][:, index], "theta_jn": np.arccos(found["cosi"])}
        else:
            samples[f"total_amplitude_{mode}"] = unit * found["a"][:, index]
            samples[f"ellipticity_{mode}"] = found["ellip"][:, index]
    return run["seconds"], run["effective"], run["megabytes"], samples


def ours(likelihood):
    """Medians over seeds: the seconds to sample, those to draw the amplitudes after, and the effective samples."""
    runs = []
    for seed in range(SEEDS + 1):
        bilby.core.utils.random.seed(seed)
        sampler = RingdownBatch(likelihood, likelihood.priors, meta_data={}, use_ratio=True, soft_init=True)
        start = time.process_time()
        result = sampler.run_sampler()
        sampled = time.process_time()
        result.samples_to_posterior(priors=result.priors)
        posterior = generate_ringdown_parameters(result.posterior, likelihood)
        runs.append((sampled - start, time.process_time() - sampled, result.meta_data["effective_samples"]))
    return *np.median(runs[1:], axis=0), posterior


def compare(python, outdir, name):
    likelihood = CASES[name]()
    (slow, few, large, other), (fast, drawing, many, own) = theirs(python, likelihood, outdir / name), ours(likelihood)
    small, ratio = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, many / fast / (few / slow)
    print(f"\n{name}: {many:.0f} effective samples in {fast:.3f} s and {small:.0f} MB, ", end="")
    print(f"against {few:.0f} in {slow:.0f} s and {large:.0f} MB: {ratio:.0f} times the rate, ", end="")
    print(f"or {ratio * fast / (fast + drawing):.0f} with our amplitudes drawn")
    print("\n| | Ours | `ringdown` | Medians apart / width |")
    for parameter, samples in other.items():
        points = [np.quantile(each, [0.05, 0.5, 0.95]) for each in (own[parameter], samples)]
        cells = [", ".join(f"{value:.3g}" for value in each) for each in points]
        print(f"| {parameter} | {' | '.join(cells)} | {abs(points[0][1] - points[1][1]) / np.ptp(points[1]):.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("python")
    parser.add_argument("outdir", type=Path)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    options = parser.parse_args()
    options.outdir.mkdir(parents=True, exist_ok=True)
    bilby.core.utils.logger.setLevel("ERROR")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        for case in options.cases or CASES:
            compare(options.python, options.outdir, case)
