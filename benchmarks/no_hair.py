"""Random tests, mostly of no hair: simulated signals in Gaussian noise, and the likelihoods that analyse them."""

import numpy as np
from bilby.core.prior import Uniform

from bilby_ringdown_fstat import FStatisticLikelihood, TruncatedTimeDomainLikelihood, generate_ringdown_parameters
from tests import events

OTHER_MODES = ["330", "221", "210", "440", "320", "200"]


def random_test(seed, deviations=True):
    """A description and a likelihood. One seed in three has three modes, and the others two.

    The SNR is log-uniform from 20 to 1000, and each further mode's amplitude from 1% to 100% of the 220's, so that
    some are too weak to see. Three tests in four free the damping times as well as the frequencies.

    Without `deviations`, the SNR starts from 6 and half the tests fit a wrong last mode. Two modes are then generic in
    half the tests, and half of all have Gaussian amplitude priors.
    """
    rng = np.random.default_rng(seed)
    others = [str(mode) for mode in rng.choice(OTHER_MODES, 1 + (seed % 3 == 0), replace=False)]
    lowest = 20 if deviations else 6
    snr, (mass, spin, cosine) = lowest * (1000 / lowest) ** rng.random(), rng.uniform([150, 0.1, -1], [400, 0.95, 1])
    signal = dict(events.SKY, final_mass=mass, final_spin=spin, theta_jn=np.arccos(cosine))
    for mode in ["220", *others]:
        signal[f"amplitude_{mode}"] = 1e-21 * (1 if mode == "220" else 100 ** -rng.random())
        signal[f"phase_{mode}"] = rng.uniform(0, 2 * np.pi)
    settings = dict(modes=["220", *others], start=0)
    quiet = TruncatedTimeDomainLikelihood(events.simulated(), events.priors(), settings)
    signal = events.louder(signal, snr / generate_ringdown_parameters(signal, quiet)["network_optimal_snr"])
    ifos, sizes = events.simulated(signal, seed=seed), Uniform(0, 10 * signal["amplitude_220"])
    if not deviations:
        wrong, generic, gaussian = rng.random(3) < 0.5
        modes = ["220", *others[:-1], str(rng.choice(sorted({*OTHER_MODES} - {*others}))) if wrong else others[-1]]
        settings |= dict(modes=modes, polarization="generic" if generic and len(modes) == 2 else "aligned")
        priors = events.priors(**dict(amplitude=None, amplitude_scale=sizes) if gaussian else dict(amplitude=sizes))
        description = f"{'+'.join(modes)}, {settings['polarization']}{', Gaussian' * int(gaussian)}, SNR {snr:.0f}"
        return description, FStatisticLikelihood(ifos, priors, settings)
    free, reach = ["frequency", "damping_time"][: 1 + (rng.random() < 0.75)], rng.choice([0.5, 1.0, 1.0])
    deviations = {f"delta_{name}_{mode}": Uniform(-reach, reach) for mode in others for name in free}
    priors = events.priors(amplitude=sizes, **deviations)
    description = f"220+{'+'.join(others)}, {len(deviations)} deviations within {reach:g}, SNR {snr:.0f}"
    return description, FStatisticLikelihood(ifos, priors, settings)
