"""The surrogate's cross-validation errors."""

from pathlib import Path

import numpy as np
import pandas as pd

from .figure import COLOURS, drawing


def held_out_errors(errors: pd.DataFrame, stem: Path) -> None:
    """A histogram for each quantity, with the central 90% marked."""
    names = [name for name in errors if "m20" not in name and "m10" not in name and "m30" not in name]
    with drawing(stem, 8, 5.4) as figure:
        axes = figure.subplots(3, 4).ravel()
        for axis, name in zip(axes, names, strict=False):
            axis.hist(errors[name], 50, color=COLOURS[0], log=True)
            for edge in np.quantile(errors[name], [0.05, 0.95]):
                axis.axvline(edge, color="0.3", linestyle="--", linewidth=0.8)
            axis.set_title(name)
            axis.locator_params(axis="x", nbins=3)
        for axis in axes[len(names) :]:
            axis.set_visible(False)
        figure.supxlabel("Prediction minus held-out simulation")
        figure.supylabel("Simulations")
