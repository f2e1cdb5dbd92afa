"""`ringdown_tsnpe`, as bilby and bilby_pipe load it. torch and sbi are imported only when it runs."""

import sys
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
from bilby.core.utils import logger, random

from ..arrays import Array
from ..errors import RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..likelihoods.f_statistic import FStatisticLikelihood
from ..storage import digest, replacing
from .base import BatchSampler
from .correction import correct, divergence
from .schedules import FIELDS, schedule_from
from .simulator import Simulator
from .target import Goal, Samples

_RAW_SAMPLES = 10_000


class RingdownTSNPE(BatchSampler):
    """Neural posterior estimation in truncated rounds, corrected by the exact likelihood.

    Parameters
    ----------
    preset : `default`, or `paper` for Table 3 of arXiv:2512.05193. Any field of the schedule may also be given.
    device : `auto` takes a GPU if there is one; or torch's name for a device.
    evidence_error, effective_samples, particles, max_evaluations, seed : as for `ringdown_batch`.
    """

    sampler_name = "ringdown_tsnpe"
    default_kwargs = asdict(Goal()) | {"seed": None, "preset": "default", "device": "auto"} | dict.fromkeys(FIELDS)

    @classmethod
    def checked_options(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not find_spec("sbi"):
            raise RingdownError('ringdown_tsnpe needs sbi and torch. In the clone, run: pip install ".[sbi]"')
        options = super().checked_options(given)
        schedule_from(options)
        return options

    @classmethod
    def get_expected_outputs(cls, outdir: Any = None, label: Any = None) -> tuple[list[str], list[str]]:
        """The checkpoint's folder."""
        return [], [str(Path(outdir, f"{cls.sampler_name}_{label}"))]

    def _device(self) -> str:
        import torch

        if self.npool and self.npool > 1:
            torch.set_num_threads(self.npool)
        device = str(self.kwargs["device"])
        if device == "auto":
            return "cuda:0" if torch.cuda.is_available() else "cpu"
        try:
            return str(torch.zeros(1, device=device).device)
        except (RuntimeError, AssertionError) as error:
            raise RingdownError(f"ringdown_tsnpe cannot use the device '{device}': {error}") from None

    def _train(self, inferred: list[str], hidden: list[str], checkpoint: Path) -> Any:
        """The rounds, resumed from the `checkpoint` if it is of the same analysis."""
        import torch

        from .neural import Problem, Rounds

        simulator, schedule, device = Simulator(self.likelihood), schedule_from(self.kwargs), self._device()

        def simulate(points: Array, basis: Array | None, rng: np.random.Generator) -> Array:
            points = np.hstack([points, rng.random((len(points), len(hidden)))])
            templates = simulator(self._parameters(inferred + hidden, points), basis)
            if self.priors.constraint_keys:
                templates[~self._allowed(inferred + hidden, points)] = np.nan
            return templates

        identity, state = digest([self.likelihood.identity(), repr(dict(self.priors)), asdict(schedule)]), None
        with suppress(OSError, RuntimeError, EOFError, UnpicklingError):
            stored = torch.load(checkpoint, device, weights_only=True)
            state = stored["state"] if stored["identity"] == identity else None
        problem = Problem(simulate, simulator.observed, len(inferred))
        rounds = Rounds(problem, schedule, int(random.rng.integers(2**62)), device, state)
        logger.info(f"{self.sampler_name} on {device}, {'resuming' if state else 'starting'}.")
        while not rounds.finished:
            rounds.step(progress=sys.stdout.isatty())
            with replacing(checkpoint) as draft:
                torch.save({"identity": identity, "state": rounds.state}, draft)
            volumes, epochs = rounds.state["volumes"], rounds.state["epochs"]
            print(
                f"\rRound {len(volumes)}: {epochs[-1]} epochs; it fills {volumes[-1]:.2g} of the prior.".ljust(60),
                flush=True,
            )
        return rounds

    def _posterior(self, goal: Goal) -> tuple[dict[str, Any], Samples]:
        if not isinstance(self.likelihood, RingdownLikelihood) or isinstance(self.likelihood, FStatisticLikelihood):
            raise RingdownError(
                "ringdown_tsnpe simulates strain, so it needs the amplitudes: use TruncatedTimeDomainLikelihood "
                "or PrecessingRingdownLikelihood."
            )
        # The network never sees the surrogate's errors, so it marginalises them, as in the paper.
        hidden = [key for key in self.search_parameter_keys if key.startswith("latent_")]
        inferred = [key for key in self.search_parameter_keys if key not in hidden]
        checkpoint = Path(self.get_expected_outputs(self.outdir, self.label)[1][0], "checkpoint.pt")
        rounds, keys = self._train(inferred, hidden, checkpoint), inferred + hidden
        proposal, target = _WithPrior(rounds.posterior, len(hidden)), self._target(self._evaluate, keys, goal)
        drawn = proposal.draw(_RAW_SAMPLES, random.rng)[0]
        raw = self._parameters(keys, drawn[self._allowed(keys, drawn)] if self.priors.constraint_keys else drawn)
        samples, weighting = correct(proposal, target, goal, random.rng)
        self.result.num_likelihood_evaluations = target.evaluations
        parameters = self._parameters(keys, samples.points)
        self.result.meta_data["tsnpe"] = {
            "efficiency": weighting.effective / weighting.draws,
            **{f"importance_{name}": value for name, value in asdict(weighting).items() if name != "refined"},
            "refined": weighting.refined,
            **{name: np.array(rounds.state[name]) for name in ("volumes", "losses", "epochs")},
            "neural_samples": {key: raw[key] for key in inferred},
            "divergences": {key: divergence(raw[key], parameters[key]) for key in inferred},
        }
        logger.info(describe(self.result.meta_data["tsnpe"]))
        checkpoint.unlink()
        return parameters, samples


class _WithPrior:
    """The neural posterior, beside `extra` axes that it leaves to the prior."""

    def __init__(self, posterior: Any, extra: int) -> None:
        self._posterior, self._extra = posterior, extra

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        points, density = self._posterior.draw(count, rng)
        return np.hstack([points, rng.random((count, self._extra))]), density


def describe(found: dict[str, Any]) -> str:
    """`meta_data["tsnpe"]` in sentences."""
    name, worst = max(found["divergences"].items(), key=lambda pair: pair[1])
    outcome = "That is not enough, so exact-likelihood steps gave the result." if found["refined"] else ""
    return (
        f"After {len(found['volumes'])} rounds, the neural posterior's largest divergence from the exact one is "
        f"{worst:.3f} nats, in {name}. Reweighting leaves {found['importance_effective']:.0f} effective samples of "
        f"{found['importance_draws']}, an efficiency of {100 * found['efficiency']:.2g}%. {outcome}"
    ).strip()
