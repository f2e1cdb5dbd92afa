"""The network and training schedule of `ringdown_tsnpe`, and its two presets."""

from dataclasses import dataclass, fields, replace
from typing import Any

from ..errors import RingdownError, suggestion


@dataclass(frozen=True)
class Schedule:
    """docs/samplers.md describes each field. The defaults finish on two cores."""

    simulations: int = 60_000
    max_rounds: int = 4
    max_epochs: int = 25
    patience: int = 6
    batch_size: int = 512
    learning_rate: float = 2e-3
    learning_rate_decay: float = 0.4
    validation_fraction: float = 0.05
    truncation_quantile: float = 1e-4
    stopping_volume_ratio: float = 0.8
    compress: bool = True
    embedding_layers: int = 2
    embedding_hidden: int = 128
    embedding_output: int = 32
    hidden_features: int = 64
    transforms: int = 4
    bins: int = 8
    blocks: int = 2
    batch_norm: bool = False


PRESETS = {
    "default": Schedule(),
    # Table 3 of arXiv:2512.05193. What it leaves out is sbi's default.
    "paper": Schedule(
        simulations=300_000,
        max_rounds=20,
        max_epochs=10_000,
        patience=20,
        learning_rate=1e-3,
        learning_rate_decay=1.0,
        validation_fraction=0.1,
        compress=False,
        embedding_layers=1,
        embedding_hidden=50,
        embedding_output=192,
        hidden_features=150,
        transforms=5,
        bins=10,
        batch_norm=True,
    ),
}
FIELDS = [field.name for field in fields(Schedule)]
_SIMULATIONS = (1000, 3_000_000)


def schedule_from(options: dict[str, Any]) -> Schedule:
    """The `preset`, with any of its fields that the options change."""
    preset = options.get("preset", "default")
    if preset not in PRESETS:
        raise RingdownError(f"ringdown_tsnpe has no preset '{preset}'. {suggestion(preset, PRESETS)}")
    changes = {name: options[name] for name in FIELDS if options.get(name) is not None}
    for name, value in changes.items():
        kind = type(getattr(Schedule, name))
        low, high = _SIMULATIONS if name == "simulations" else (1, 100_000) if kind is int else (1e-9, 1)
        number = isinstance(value, int | float) and not isinstance(value, bool)
        if not (isinstance(value, bool) if kind is bool else number and low <= value <= high and kind(value) == value):
            wanted = "True or False" if kind is bool else f"a {'whole ' * (kind is int)}number from {low:g} to {high:g}"
            raise RingdownError(f"ringdown_tsnpe: {name} must be {wanted}, not {value!r}.")
        changes[name] = kind(value)
    return replace(PRESETS[preset], **changes)
