"""GW231123 and GW150914 with dynesty, to set beside published values. It takes about seven minutes.

python -m benchmarks.reference_values
"""

import tempfile

import bilby

from bilby_ringdown_fstat import (
    FStatisticLikelihood,
    full_log_bayes_factor,
    generate_ringdown_parameters,
)
from tests import events


def cases():
    ifos, paper = events.gw231123_conditioned(), events.SETTINGS | events.AS_CONDITIONED
    for change in (
        dict(modes="220"),
        dict(modes="220+200"),
        dict(modes="220+200", statistic="profile"),
        dict(modes="220+221"),
        dict(modes="220+210"),
        dict(modes="220+330"),
        dict(modes="220", start="18M"),
        dict(modes="220", start="18M", statistic="profile"),
    ):
        yield f"GW231123 {', '.join(change.values())}", FStatisticLikelihood(ifos, events.priors(), paper | change)
    ifos_150914, settings, priors = events.gw150914()
    for modes in ("220", "220+221"):
        yield (
            f"GW150914 {modes}",
            FStatisticLikelihood(ifos_150914, events.priors(**priors), settings | dict(modes=modes)),
        )


def main():
    bilby.core.utils.logger.setLevel("ERROR")
    bilby.core.utils.random.seed(0)
    formats = dict(final_mass=".1f", final_spin=".3f", amplitude_220=".2e", amplitude_200=".2e")
    print("| | ln B | " + " | ".join(f"{name} 5, 50, 95%" for name in formats) + " |\n" + "|---" * 6 + "|")
    for name, likelihood in cases():
        options = dict(nlive=1000, sample="acceptance-walk", naccept=10, check_point=False, print_progress=False)
        with tempfile.TemporaryDirectory() as folder:
            result = bilby.run_sampler(likelihood, likelihood.priors, outdir=folder, save=False, **options)
        result.posterior = posterior = generate_ringdown_parameters(result.posterior, likelihood)
        cells = [
            ", ".join(format(point, spec) for point in posterior[key].quantile([0.05, 0.5, 0.95]))
            if key in posterior
            else ""
            for key, spec in formats.items()
        ]
        evidence = f"{full_log_bayes_factor(result):.2f} +/- {result.log_evidence_err:.2f}"
        print(f"| {name} | {evidence} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
