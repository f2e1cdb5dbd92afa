"""This checkout beside an earlier one, in processor time on one core, with the two run in turn.

    python -m benchmarks.against CHECKOUT [generic] [precessing] [loud] [compiling] [trials] [resuming]

The earlier one's trials and resumed analyses cost the same each, so it runs a tenth as many, which are scaled up.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import command
from tests import events

SAMPLE = """
import sys, time, bilby
from benchmarks.sampler_speed import build
from bilby_ringdown_fstat import PrecessingRingdownLikelihood, generate_ringdown_parameters
from tests import events
bilby.core.utils.logger.setLevel("ERROR")
if sys.argv[1] == "generic":
    likelihood, seeds = build(polarization="generic"), 15
elif sys.argv[1] == "loud":
    signal, settings = events.BINARY | dict(luminosity_distance=1000.0), dict(start=0, duration=0.1)
    settings |= dict(first_sample="exact", out_of_band=10)
    ifos = events.simulated(signal, ("H1", "L1", "V1"), 2048)
    likelihood, seeds = PrecessingRingdownLikelihood(ifos, events.binary_priors(), settings), 4
else:
    papers = {"options": events.SECOND_PAPER} if hasattr(events, "SECOND_PAPER") else {}
    likelihood, seeds = events.gw190521(**papers), 8
warm = likelihood if sys.argv[1] == "generic" else events.gw190521("aligned+means")  # which compiles the kernels
generate_ringdown_parameters(events.batch_result(warm).posterior, warm)
start = time.process_time()
for seed in range(seeds):
    generate_ringdown_parameters(events.batch_result(likelihood, seed=seed).posterior, likelihood)
print((time.process_time() - start) / seeds)
"""
# Unless they are forked, a release's workers are not its own children, and their time would go uncounted.
COMMAND = """
import multiprocessing, sys
from bilby_ringdown_fstat.cli import main
multiprocessing.set_start_method("fork")
sys.exit(main())
"""


def variables(root):
    return dict(PYTHONPATH=str(root), RINGDOWN_DATA=str(events.DATA), OMP_NUM_THREADS="1")


def sampled(name, root):
    settings = [f"{key}={value}" for key, value in variables(root).items()]
    return float(subprocess.check_output(["env", *settings, sys.executable, "-c", SAMPLE, name], cwd=root).split()[-1])


def shell(root, folder, name, *options, **more):
    words = [
        sys.executable,
        "-c",
        COMMAND,
        name,
        root / "ini_examples" / "GW231123.ini",
        *events.local_data_options("GW231123"),
    ]
    return command([*words, *options, *["--workers", 1] * (name != "run")], folder, **variables(root), **more).processor


def compiling(root, folder):
    first, second = (shell(root, folder, "run", "--outdir", run, NUMBA_CACHE_DIR=f"{folder}/cache") for run in "ab")
    return first - second


def scaled(seconds, root, whole):
    """`seconds` of a size, at the `whole` size."""
    if root == events.ROOT:
        return seconds(whole)
    small, large = seconds(2), seconds(whole // 10)
    return small + (large - small) * (whole - 2) / (whole // 10 - 2)


def trials(root, folder):
    search = ["background", "--null", "220", "--modes", "220+200", "--start", "8M:18M:2M"]
    return scaled(lambda count: shell(root, folder, *search, "--trials", count, "--outdir", count), root, 500)


def resuming(root, folder):
    def again(count):
        starts = f"5M:{5 + 0.03 * (count // 2 - 1):.2f}M:0.03M"
        scan = ["scan", "--modes", "220", "220+200", "--start", starts, "--outdir", count]
        first = shell(root, folder, *scan)
        print(f"  {count} analyses took {first:.1f} s the first time", flush=True)
        return shell(root, folder, *scan)

    return scaled(again, root, 1000)


CHECKS = {name: lambda root, _, name=name: sampled(name, root) for name in ("generic", "precessing", "loud")}
CHECKS |= {check.__name__: check for check in (compiling, trials, resuming)}

REPEATS = {"generic": 3, "compiling": 7}  # of the quick ones, whose medians are given


def once(name, root):
    with tempfile.TemporaryDirectory() as folder:
        return CHECKS[name](root, folder)


if __name__ == "__main__":
    roots = Path(sys.argv[1]).resolve(), events.ROOT
    for name in sys.argv[2:] or CHECKS:
        before, now = np.median([[once(name, root) for root in roots] for _ in range(REPEATS.get(name, 1))], axis=0)
        print(f"| {name} | {before:.2f} | {now:.2f} | {before / now:.1f} |", flush=True)
