"""pyRing beside us on GW231123, with aligned 220 and 200 modes and a tenth of our largest amplitude. One core.

    python -m benchmarks.pyring PYTHON OUTDIR

PYTHON is an interpreter that has pyRing. It conditions the strain its own way, so its posterior is only near ours.
Its sampler has a quarter of its default live points and steps.
"""

import sys
from pathlib import Path

import h5py
import numpy as np

from benchmarks.timing import command
from bilby_ringdown_fstat.settings import SOLAR_MASS_SECONDS
from tests import events

CONFIG = """[input]
run-type = full
output = pyring
screen-output = 1
pesummary = 0
data-H1 = {folder}/H-H1_GWOSC-1384782872-32.txt
data-L1 = {folder}/L-L1_GWOSC-1384782872-32.txt
detectors = H1,L1
ref-det = H1
sky-frame = equatorial
trigtime = {start:.6f}
sampling-rate = 1024
f-min-bp = 20
f-max-bp = 500
analysis-duration = 0.399
template = Kerr
kerr-modes = [(2,2,2,0),(2,2,0,0)]
amp-non-prec-sym = 1
reference-amplitude = 1e-21

[Sampler settings]
nlive = 256
maxmcmc = 256
seed = 1

[Priors]
mf-time-prior = 298
fix-t = 0
fix-ra = 3.24
fix-dec = 0.25
fix-psi = 2.23
fix-phi = 0
Mf-min = 100
Mf-max = 500
af-min = 0
af-max = 0.99
A2220-min = 0
A2220-max = 50
A2200-min = 0
A2200-max = 50
"""


def main(python, outdir):
    folder = Path(outdir).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in events.STRAIN["GW231123"].items():
        with h5py.File(path) as file:
            np.savetxt(folder / f"{name[0]}-{name}_GWOSC-1384782872-32.txt", file["strain/Strain"][()])
    delay = events.InterferometerList(["H1"])[0].time_delay_from_geocenter(3.24, 0.25, events.PEAK)
    start = events.PEAK + delay + 12 * 298 * SOLAR_MASS_SECONDS
    (folder / "pyring.ini").write_text(CONFIG.format(folder=folder, start=start))
    cost = command([Path(python).with_name("pyRing"), "--config-file", "pyring.ini"], folder, PYRING_PREFIX=str(folder))
    samples = np.genfromtxt(next((folder / "pyring").rglob("posterior.dat")), names=True)
    print(f"pyRing: {len(samples)} samples in {cost.processor:.0f} s of processor, {cost.megabytes:.0f} MB")
    print("Mass:", np.quantile(samples["Mf"], [0.05, 0.5, 0.95]).round())


if __name__ == "__main__":
    main(*sys.argv[1:])
