"""The raw neural posterior beside the exact one."""

from pathlib import Path
from typing import Any

import numpy as np

from ..labels import latex_label
from .figure import COLOURS, Saved, drawing


def before_and_after(result: Any, title: str, folder: Path) -> list[Saved]:
    """A panel for each parameter that the network inferred."""
    found, stem = result.meta_data["tsnpe"], folder / "neural_posterior"
    names = [name for name in result.search_parameter_keys if name in found["neural_samples"]]
    columns = min(len(names), 5)
    rows = -(-len(names) // columns)
    with drawing(stem, max(1.7 * columns, 3), 0.4 + 1.5 * rows) as figure:
        axes = figure.subplots(rows, columns, squeeze=False).ravel()
        for axis, name in zip(axes, names, strict=False):
            both = {"Exact": result.posterior[name].to_numpy(), "Raw neural": np.asarray(found["neural_samples"][name])}
            low, high = np.quantile(np.concatenate(list(both.values())), [0.001, 0.999])
            edges = np.linspace(low, high, 26)
            for colour, (label, values) in zip(COLOURS, both.items(), strict=False):
                axis.stairs(np.histogram(values, edges, density=True)[0], edges, color=colour, label=label)
            axis.set(xlabel=latex_label(name), yticks=[], title=f"{found['divergences'][name]:.3f}")
            axis.locator_params(axis="x", nbins=3)
        for axis in axes[len(names) :]:
            axis.set_visible(False)
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return [Saved(stem, f"{title}: before and after the correction, with each Jensen-Shannon divergence in nats.")]
