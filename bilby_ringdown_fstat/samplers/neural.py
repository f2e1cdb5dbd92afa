"""Truncated sequential neural posterior estimation (Deistler et al. 2022), on sbi's flows, training and truncation.

Parameters are in probit coordinates, where the prior is a unit Gaussian, so the flow cannot leak out of it.
Each round draws from the prior within the region that the last posterior fills, and trains on.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from sbi.inference import NPE
from sbi.neural_nets import NSFConfig
from sbi.utils import RestrictedPrior, get_density_thresholder
from torch import Tensor, nn

from ..arrays import Array
from ..errors import SamplingError
from .mixture import Chart
from .schedules import Schedule

_PILOT, _MOST_COMPONENTS, _LOST = 4000, 96, 1e-4  # templates for the compression, its size, and the power it may lose
_SUPPORT_DRAWS = 100_000
_RAREST = 2e-3  # share of the prior below which rejection is too slow
_BATCH = 8192

warnings.filterwarnings("ignore", "torch.triangular_solve is deprecated", module="nflows")


@dataclass(frozen=True)
class Problem:
    """`simulate` turns (points, dimensions) in the unit cube into whitened templates, projected on a basis if given.

    Its rows are NaN where the prior's constraints fail.
    """

    simulate: Callable[[Array, Array | None, np.random.Generator], Array]
    observed: Array
    dimensions: int


class _Embedding(nn.Module):
    """Adds fresh noise to templates each time that it trains on them, and then summarises the data."""

    scale: Tensor

    def __init__(self, templates: Tensor, schedule: Schedule) -> None:
        super().__init__()
        self.noisy, self._compressed = False, schedule.compress
        self.register_buffer("scale", (1 + templates.var(dim=0)).sqrt())
        sizes = [templates.shape[1], *[schedule.embedding_hidden] * schedule.embedding_layers]
        hidden = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
        self.layers = nn.Sequential(*hidden, nn.Linear(sizes[-1], schedule.embedding_output))

    def forward(self, data: Tensor) -> Tensor:
        data = data + torch.randn_like(data) if self.noisy else data
        # A few very loud signals would set the standard deviation, and leave the rest near zero.
        return self.layers(torch.asinh(data / 2) if self._compressed else data / self.scale)


class _Silent:
    """In place of sbi's TensorBoard log, which it would leave in the working folder."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *arguments, **keywords: None


class NeuralPosterior:
    """The flow at the observed data, with torch's `sample` and `log_prob`, which sbi's truncation takes."""

    def __init__(self, flow: Any, observed: Tensor) -> None:
        self.flow, self._observed = flow, observed

    @torch.no_grad()
    def sample(self, shape: Any, **ignored: Any) -> Tensor:
        counts = np.diff([*range(0, shape[0], _BATCH), shape[0]]).tolist()
        return torch.cat([self.flow.sample((count,), self._observed)[:, 0] for count in counts])

    @torch.no_grad()
    def log_prob(self, coordinates: Tensor, **ignored: Any) -> Tensor:
        parts = coordinates.to(self._observed.device).split(_BATCH)
        return torch.cat([self.flow.log_prob(part[:, None], self._observed)[:, 0] for part in parts])

    @torch.no_grad()
    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent points in the cube and their ln density, as a `Mixture` gives them."""
        torch.manual_seed(int(rng.integers(2**62)))
        counts = np.diff([*range(0, count, _BATCH), count]).tolist()
        parts = [self.flow.sample_and_log_prob(torch.Size([each]), self._observed) for each in counts]
        coordinates, density = (
            torch.cat([x[:, 0] for x in part]).double().cpu().numpy() for part in zip(*parts, strict=True)
        )
        return Chart(np.zeros(1)).points(coordinates), density - Chart.log_volume(coordinates)


class Rounds:
    """The state of the training, which `step` advances by a round. `state` can be stored and passed back."""

    def __init__(self, problem: Problem, schedule: Schedule, seed: int, device: str, state: Any = None) -> None:
        self._problem, self._schedule, self._device = problem, schedule, device
        zeros = torch.zeros(problem.dimensions, device=device)
        self._prior = torch.distributions.Independent(torch.distributions.Normal(zeros, zeros + 1), 1)
        self.state = state or {"seed": seed, "volumes": [], "losses": [], "epochs": [], "basis": None}
        if state is None and schedule.compress:
            self.state["basis"] = torch.as_tensor(self._compression(np.random.default_rng(seed)))
        self._basis = None if self.state["basis"] is None else self.state["basis"].cpu().numpy()
        observed = problem.observed if self._basis is None else problem.observed @ self._basis
        self._observed = torch.as_tensor(observed, dtype=torch.float32, device=device)[None]
        self.posterior: Any = None
        if state:
            self._build(torch.randn(8, problem.dimensions), torch.randn(8, len(observed))).load_state_dict(
                state["flow"]
            )

    def _compression(self, rng: np.random.Generator) -> Array:
        """Orthonormal directions that span the templates, so that the noise stays white and nothing is lost."""
        templates = self._problem.simulate(rng.random((_PILOT, self._problem.dimensions)), None, rng).astype(float)
        sizes = np.linalg.norm(templates, axis=1)
        _, weights, directions = np.linalg.svd(templates[sizes > 0] / sizes[sizes > 0, None], full_matrices=False)
        lost = 1 - np.cumsum(weights**2) / np.sum(weights**2)
        return np.ascontiguousarray(directions[: min(int(np.sum(lost > _LOST)) + 1, _MOST_COMPONENTS)].T)

    def _build(self, coordinates: Tensor, templates: Tensor) -> Any:
        schedule, self._embedding = self._schedule, _Embedding(templates, self._schedule)
        flow = NSFConfig(
            z_score_condition="none",
            embedding_net=self._embedding,
            hidden_features=schedule.hidden_features,
            num_transforms=schedule.transforms,
            num_bins=schedule.bins,
            num_blocks=schedule.blocks,
            use_batch_norm=schedule.batch_norm,
            tail_bound=4.0,
        ).build(coordinates.cpu(), templates.cpu())
        self.posterior = NeuralPosterior(flow.to(self._device).eval(), self._observed)
        return flow

    def _region(self) -> Any:
        quantile = self._schedule.truncation_quantile
        return get_density_thresholder(self.posterior, quantile, max(_SUPPORT_DRAWS, min(int(10 / quantile), 10**6)))

    def _from_posterior(self, inside: Any, count: int) -> tuple[Tensor, Tensor]:
        """Draws from the flow, with the weights that turn them into the truncated prior's."""
        coordinates = self.posterior.sample((count,))
        weights = (self._prior.log_prob(coordinates) - self.posterior.log_prob(coordinates)).double().exp()
        return coordinates, weights * inside(coordinates)

    def _volume(self) -> float:
        """The share of the prior that the posterior fills."""
        inside = self._region()
        share = float(inside(self._prior.sample((_SUPPORT_DRAWS,))).float().mean())
        return share if share >= _RAREST else float(self._from_posterior(inside, 3 * _SUPPORT_DRAWS)[1].mean())

    def _propose(self, count: int) -> Tensor:
        if self.posterior is None:
            return self._prior.sample((count,))
        if self.state["volumes"][-1] * _SUPPORT_DRAWS * 50 >= count:
            return RestrictedPrior(self._prior, self._region()).sample((count,), print_rejected_frac=False)
        # Importance resampling, as in sbi's `sir`, but from one pool for all the draws.
        coordinates, weights = self._from_posterior(self._region(), min(20 * count, 2**23))
        return coordinates[torch.multinomial(weights, count)]

    @property
    def finished(self) -> bool:
        """Whether the last round left the region almost as large as it was, or there have been enough."""
        volumes = [1.0, *self.state["volumes"]]
        settled = len(volumes) > 2 and volumes[-1] > self._schedule.stopping_volume_ratio * volumes[-2]
        return settled or len(volumes) > self._schedule.max_rounds

    def step(self, progress: bool) -> None:
        """Simulate, train and truncate. A round's seed is its own, so a resumed run equals an unbroken one."""
        schedule, number = self._schedule, len(self.state["volumes"])
        rng = np.random.default_rng([self.state["seed"], number])
        torch.manual_seed(int(rng.integers(2**62)))
        coordinates = self._propose(schedule.simulations).cpu()
        points = Chart(np.zeros(1)).points(coordinates.double().numpy())
        templates = torch.as_tensor(self._problem.simulate(points, self._basis, rng))
        valid = templates[:, 0].isfinite()
        if valid.sum() < max(schedule.simulations // 100, 100):
            raise SamplingError("Too few simulations meet the priors' constraints. Narrow the priors.")
        if not valid.all():
            coordinates, templates = coordinates[valid], templates[valid]
        flow = self.posterior.flow if self.posterior else self._build(coordinates, templates)
        trainer = NPE(self._prior, lambda *batch: flow, self._device, tracker=_Silent(), show_progress_bars=progress)
        self._embedding.noisy = True
        with warnings.catch_warnings():
            # They are about scaling the data, which the embedding does, and about stopping at max_epochs.
            warnings.filterwarnings("ignore", "(?s).*(z-scor|outlier|converged)")
            # sbi gathers a batch row by row, which is slow on a GPU.
            trainer.append_simulations(coordinates, templates, data_device="cpu").train(
                training_batch_size=schedule.batch_size,
                learning_rate=schedule.learning_rate * schedule.learning_rate_decay**number,
                validation_fraction=schedule.validation_fraction,
                stop_after_epochs=schedule.patience,
                max_num_epochs=schedule.max_epochs,
                force_first_round_loss=True,
            )
        self._embedding.noisy = False
        self.state["flow"] = flow.eval().state_dict()
        self.state["losses"].append(float(trainer.summary["best_validation_loss"][-1]))
        self.state["epochs"].append(int(trainer.summary["epochs_trained"][-1]))
        self.state["volumes"].append(self._volume())
