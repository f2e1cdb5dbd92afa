"""Where our numbers differ from arXiv:2509.02047, on the strain and noise model that its authors analysed.

python -m benchmarks.first_paper
"""

import bilby
import numpy as np
from bilby.core.prior import Uniform

from bilby_ringdown_fstat import FStatisticLikelihood
from tests import events


def run(priors, **settings):
    settings = events.SETTINGS | events.AS_CONDITIONED | settings
    return events.batch_result(
        FStatisticLikelihood(events.gw231123_conditioned(), events.priors(**priors), settings), seed=0
    )


def log10_evidence(modes, start, reach):
    """With the prior's density kept, but its cut at the largest amplitude moved `reach` times further out."""
    result = run(dict(amplitude=Uniform(0, 5e-19 * reach)), modes=modes, start=start)
    return (result.log_evidence + len(modes.split("+")) * np.log(reach)) / np.log(10)


if __name__ == "__main__":
    bilby.core.utils.logger.setLevel("ERROR")
    for modes, against, start in [
        ("220+200", "220", "12M"),
        ("220+330", "220", "12M"),
        ("220+320", "220", "12M"),
        ("220+221", "220+200", "12M"),
        ("220+200+330", "220+200", "8M"),
    ]:
        cut, moved = (log10_evidence(modes, start, reach) - log10_evidence(against, start, reach) for reach in (1, 1e4))
        print(f"log10 B, {modes} against {against} at {start}: {cut:.2f}; with the cut moved, {moved:.2f}")
    for name in ("delta_frequency_200", "delta_damping_time_200"):
        posterior = run({name: Uniform(-1, 1)}, statistic="profile").posterior
        print(f"{name}, profile: {posterior[name].quantile([0.05, 0.5, 0.95]).round(2).tolist()}")
