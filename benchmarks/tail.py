"""Is `background --tail` right?

    python -m benchmarks.tail OUTDIR [exact] [GW231123] [GW250114] [--trials 500] [--plain 500] [--seed 1]
        [--workers N]

exact: a search whose false-alarm probability has a closed form.
An event: its search at six starts, with the weighted trials beside plain ones at probabilities that those can reach.
"""

import argparse
import json
import logging
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import command
from bilby_ringdown_fstat.results.false_alarms import false_alarm_probability
from bilby_ringdown_fstat.results.tail import weighted_probability
from bilby_ringdown_fstat.studies.plan import plan
from bilby_ringdown_fstat.studies.scan import Scan
from bilby_ringdown_fstat.studies.study import Study
from tests import events

DEMO = events.ROOT / "ini_examples" / "demo.ini"
SEARCHES = {"GW231123": ("220+200", "8M:18M:2M"), "GW250114": ("220+221", "6M:16M:2M")}
REMNANT = dict(final_mass=250, final_spin=0.7, theta_jn=0.9, psi=0.5, geocent_time=1400000000, ra=1.4, dec=0.6)
SCALE = 1e-18  # of the amplitudes' Gaussian prior, far above any that the data allow


def known_remnant(amplitude_330):
    """The options for an event whose only free parameters are, in effect, its amplitudes."""
    signal = REMNANT | dict(amplitude_220=5e-21, phase_220=1, amplitude_330=amplitude_330, phase_330=2)
    priors = REMNANT | dict(final_mass="Uniform(249.999, 250.001)", amplitude_scale=SCALE)
    return ["--injection-dict", events.ini_dict(signal), "--prior-dict", events.ini_dict(priors)]


def exact_probability(options, log10_bayes_factor):
    """There ln B is -ln det(SCALE^2 M) / 2, for the part M of the 330's Gram matrix that the 220 cannot fit, plus half
    of a chi-squared with two degrees of freedom. That exceeds x with the probability e^-x."""
    study = Study.read(DEMO, options)
    scan = Scan(study, plan(study.settings, study.priors, ["220+330"], []), Path())
    likelihood = scan.likelihood(scan.items[0])
    gram = likelihood.model.layout({}, amplitudes=False).map(likelihood.solver.products, REMNANT)[:4] * SCALE**2
    occam = (np.linalg.slogdet(gram)[1] - np.linalg.slogdet(gram[:2, :2])[1]) / 2
    return np.exp(-(np.log(10) * log10_bayes_factor + occam))


def background(ini, folder, *options):
    cost = command(["bilby_ringdown", "background", ini, "--null", "220", "--tail", "--outdir", folder, *options])
    found = json.loads((folder / "significance.json").read_text())
    low, high = found["interval_90"]
    print(
        f"{folder.name}: log10 B {found['observed']['log10_bayes_factor']:.2f}, {found['method']} "
        f"{found['false_alarm_probability']:.2g} ({low:.2g} to {high:.2g}), {found['sigma']:.2f} sigma, "
        f"{found['tail_effective']:.0f} effective, {cost.seconds:.0f} s, and {cost.processor:.0f} s of processor",
        flush=True,
    )
    return found


def exact(folder, shared):
    for amplitude in (0.45e-21, 0.6e-21):
        options = known_remnant(amplitude)
        found = background(DEMO, folder / f"exact_{amplitude}", "--modes", "220+330", *options, *shared)
        print(f"  exactly {exact_probability(options, found['observed']['log10_bayes_factor']):.2g}")


def real(event, folder, shared, count):
    (model, starts), ini = SEARCHES[event], events.ROOT / "ini_examples" / f"{event}.ini"
    options = ["--modes", model, "--start", starts, *events.local_data_options(event), *shared]
    background(ini, folder / event, *options)
    more = folder / f"{event}_plain"
    if not more.exists():
        shutil.copytree(folder / event, more)
    command(["bilby_ringdown", "background", ini, "--null", "220", "--outdir", more, *options, "--trials", count])
    plain, tail = pd.read_csv(more / "trials.csv"), pd.read_csv(folder / event / "tail_trials.csv")
    values = np.sort(tail["log10_bayes_factor"])
    curve = [tail["weight"][tail["log10_bayes_factor"] >= value].sum() / len(tail) for value in values]
    for wanted in (1e-1, 1e-2, 1e-3):
        level = values[np.argmax(np.array(curve) <= wanted)]
        weighted = weighted_probability(tail["weight"][tail["log10_bayes_factor"] >= level].to_numpy(), len(tail))
        louder = int((plain["log10_bayes_factor"] >= level).sum())
        print(
            "  log10 B {:.2f}: weighted {:.2g} ({:.2g} to {:.2g}), ".format(level, *weighted)
            + "plain {} of {} ({:.2g} to {:.2g})".format(
                louder, len(plain), *false_alarm_probability(louder, len(plain))[1]
            )
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("outdir", type=Path)
    parser.add_argument("checks", nargs="*", default=["exact", *SEARCHES])
    parser.add_argument("--trials", default="500")
    parser.add_argument("--plain", default="500", help="trials to compare with")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--workers")
    given = parser.parse_args()
    for name in ("bilby", "bilby_pipe"):
        logging.getLogger(name).disabled = True
    common = ["--trials", given.trials, "--generation-seed", given.seed]
    common += ["--workers", given.workers] if given.workers else []
    for check in given.checks:
        exact(given.outdir, common) if check == "exact" else real(check, given.outdir, common, given.plain)
