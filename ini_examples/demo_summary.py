"""Print and plot the result of demo.ini: python demo_summary.py outdir_demo"""

import sys
from pathlib import Path

import bilby

from bilby_ringdown_fstat import latex_label

NAMES = ["final_mass", "final_spin", "theta_jn"]

bilby.core.utils.logger.setLevel("WARNING")
outdir = Path(sys.argv[1])
result = bilby.read_in_result(next(outdir.glob("final_result/*_result.hdf5")))
print(f"ln Bayes factor, signal against noise: {result.log_bayes_factor:.2f} +/- {result.log_evidence_err:.2f}")
for name in [*NAMES, "amplitude_220", "amplitude_330", "network_optimal_snr"]:
    low, median, high = result.posterior[name].quantile([0.05, 0.5, 0.95])
    print(f"{name:20} {median:.3g} (90%: {low:.3g} to {high:.3g}), injected {result.injection_parameters[name]:.3g}")
labels = [latex_label(name) for name in NAMES]
truths = [result.injection_parameters[name] for name in NAMES]
result.plot_corner(NAMES, labels=labels, truths=truths, titles=False, filename=str(outdir / "corner.png"))
print(f"Plot: {outdir / 'corner.png'}")
