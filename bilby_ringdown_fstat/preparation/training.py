"""Fit the surrogate to a table of simulations, and cross-validate it. It needs the extra `train`."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, optimize, stats

from .. import kernels
from ..arrays import Array
from ..errors import RingdownError
from ..models.surrogate import ASYMMETRIES, FITS, Surrogate, extent, variance_terms
from ..tables import numbers, read_text_table

ROWS = (150, 100_000)  # the fewest and most simulations
_CENTRES = 115
_TUNING_ROWS = 500  # the length scales are set on this many, since an exact process costs N^3
_TREND_PRIOR = 1e-3  # the precision of the linear coefficients, in units of the process's
_AMPLITUDES = [f"amplitude_{label}" for label in ("220", "2-20", "210", "2-10", "330", "3-30")]
_SPINS = [f"chi{body}{axis}" for body in "12" for axis in "xyz"]
COLUMNS = ["q", *_SPINS, "final_mass", "final_spin", "final_spin_tilt", "delta_t_emop", *_AMPLITUDES]
_Z90 = stats.norm.ppf(0.95)


def _sklearn() -> Any:
    try:
        import sklearn.cluster
        import sklearn.exceptions
        import sklearn.gaussian_process
        import sklearn.model_selection
    except ImportError:
        raise RingdownError("Training needs scikit-learn: install this package with its extra, `[train]`.") from None
    return sklearn


def read_simulations(path: Path) -> tuple[Array, Array]:
    """A text table as binaries in the kernel's columns, and (simulations, fits) values to be fitted."""
    try:
        table = read_text_table(path, ["final_mass", "q"])
        if missing := [name for name in COLUMNS if name not in table]:
            raise RingdownError(f"it lacks {', '.join(missing)}")
        table = table[COLUMNS].apply(numbers)
    except (OSError, ValueError) as error:
        raise RingdownError(f"Cannot read the simulations in {path}: {error}") from None
    spins = table[_SPINS].to_numpy().reshape(-1, 2, 3)
    sizes = np.linalg.norm(spins, axis=2)
    faults = {"q, which is m1 / m2, is below 1": table["q"] < 0.999, "a spin is above 1": (sizes > 1).any(axis=1)}
    faults["final_mass, in total masses, is not from 0.8 to 1"] = ~table["final_mass"].between(0.8, 1)
    for fault, rows in faults.items():
        if rows.any():
            raise RingdownError(f"{path}: in row {np.argmax(rows) + 1}, {fault}.")
    if not ROWS[0] <= len(table) <= ROWS[1]:
        raise RingdownError(f"{path} has {len(table)} simulations. Training takes {ROWS[0]} to {ROWS[1]}.")
    tilts = np.arctan2(np.hypot(spins[..., 0], spins[..., 1]), spins[..., 2])
    azimuths = np.arctan2(spins[..., 1], spins[..., 0])
    binaries = np.column_stack([np.minimum(1 / table["q"], 1), sizes, tilts, azimuths[:, 1] - azimuths[:, 0]])
    spin, tilt, amplitudes = table["final_spin"], table["final_spin_tilt"], table[_AMPLITUDES].to_numpy()
    own, mirror = amplitudes[:, ::2], amplitudes[:, 1::2]
    remnant = [table["final_mass"], spin * np.cos(tilt), spin * np.sin(tilt), table["delta_t_emop"]]
    return np.ascontiguousarray(binaries), np.column_stack([*remnant, (own + mirror) / 2, (own - mirror) / 2])


def _length_scales(inputs: Array, residuals: Array, noise: Array) -> tuple[Array, float]:
    """Those of the exact process that best describes all the fits at once, and its noise-to-signal ratio."""
    sklearn = _sklearn()
    parts = sklearn.gaussian_process.kernels
    rows = np.random.default_rng(0).permutation(len(inputs))[:_TUNING_ROWS]
    widths = inputs.std(axis=0) + 1e-3
    kernel = parts.ConstantKernel(1.0, (0.1, 30)) * parts.RBF(np.full(len(widths), 3.0), (1.2, 30))
    process = sklearn.gaussian_process.GaussianProcessRegressor(kernel, alpha=0.4 * noise[rows], normalize_y=True)
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", sklearn.exceptions.ConvergenceWarning
        )  # an idle input's scale ends at its bound
        process.fit(inputs[rows] / widths, residuals[rows])
    return process.kernel_.k2.length_scale * widths, 0.4 / process.kernel_.k1.constant_value


def _variance_model(terms: Array, squares: Array, known: Array) -> Array:
    """Coefficients of the `terms`, added to a `known` variance, whose 90% intervals cover 90%.

    Their ratios are those of maximum likelihood, under a Student t so that a few poor simulations do not set them.
    """
    unit = np.mean(squares) + 1e-30

    def cost(logs: Array) -> tuple[float, Array]:
        variance = terms @ np.exp(logs) + known / unit + 1e-12
        ratio = squares / unit / variance
        slope = (0.5 - 3.5 * ratio / (6 + ratio)) / variance
        return float(np.sum(0.5 * np.log(variance) + 3.5 * np.log1p(ratio / 6))), slope @ terms * np.exp(logs)

    found = optimize.minimize(cost, np.zeros(terms.shape[1]), jac=True, bounds=[(-20, 10)] * terms.shape[1])
    coefficients = np.exp(found.x) * unit
    return coefficients * max(np.quantile((squares / _Z90**2 - known) / (terms @ coefficients + 1e-30), 0.9), 0.1)


def fit(binaries: Array, targets: Array) -> Surrogate:
    """Train on `read_simulations`. The variances come from leave-one-out residuals."""
    inputs, trends, spreads, frames = kernels.describe_binaries(binaries)
    scale, means = frames[:, 1], len(FITS)
    # The in-plane spin of an aligned simulation is numerical noise, which its small scale would magnify.
    scaled = (targets - frames[:, 0]) * scale / (scale**2 + 1e-5)
    noise = 0.15 + (spreads[:, 1] + 4 * spreads[:, 2]) / 0.4  # precession brings scatter that no input explains
    untrended = scaled[:, :means] - trends @ linalg.lstsq(trends, scaled[:, :means])[0]
    lengths, ratio = _length_scales(inputs, untrended, noise)
    clusters = (
        _sklearn().cluster.KMeans(min(_CENTRES, len(inputs) // 4), n_init=3, random_state=0).fit(inputs / lengths)
    )
    centres = np.ascontiguousarray(clusters.cluster_centers_.T)

    functions, count = kernels.radial_basis(inputs, trends, centres, lengths), trends.shape[1]
    between = kernels.radial_basis(centres.T * lengths, np.zeros((centres.shape[1], count)), centres, lengths)[
        :, count:
    ]
    between += 1e-5 * np.eye(len(between))
    weighted = functions.T / (ratio * noise)
    covariance = linalg.inv(weighted @ functions + linalg.block_diag(_TREND_PRIOR * np.eye(count), between))
    coefficients = covariance @ weighted @ scaled
    coefficients[:, means:] = 0
    leverage = covariance - linalg.block_diag(np.zeros((count, count)), linalg.inv(between))

    influence = np.vecdot(functions @ covariance, weighted.T)
    residuals = scaled - functions @ coefficients
    residuals[:, :means] /= 1 - influence[:, None]
    terms = variance_terms(functions, leverage, spreads)
    precessing, reach = extent(binaries)
    variances, pulls = np.zeros((terms.shape[1], targets.shape[1])), np.zeros(targets.shape)
    variances[-1, :means] = untrended.var(axis=0)  # what the process knows, it forgets far from the simulations
    for index, name in enumerate(FITS + ASYMMETRIES):
        vanishes = name in ASYMMETRIES or name == "final_spin_in_plane"
        rows, used = precessing | (not vanishes), slice(1 if name in ASYMMETRIES else 0, -1)
        if rows.sum() > 20:
            known = terms[rows, -1] * variances[-1, index]
            variances[used, index] = _variance_model(terms[rows, used], residuals[rows, index] ** 2, known)
            pulls[rows, index] = residuals[rows, index] / np.sqrt(terms[rows] @ variances[:, index])

    # Reflection through the orbital plane flips the asymmetries alone, so they are uncorrelated with the rest.
    blocks = [_correlation(np.clip(part, -3, 3)) for part in np.split(pulls, [means], axis=1)]
    tilts = np.arctan2(targets[:, 2], targets[:, 1])
    limits = [np.column_stack([reach, tilts])[kind].max(axis=0, initial=0) for kind in (~precessing, precessing)]
    mixing = linalg.cholesky(linalg.block_diag(*blocks))
    return Surrogate(
        centres, lengths, coefficients, leverage, variances, np.ascontiguousarray(mixing), np.array(limits)
    )


def _correlation(pulls: Array) -> Array:
    products = pulls.T @ pulls + np.eye(pulls.shape[1])
    return products / np.sqrt(np.outer(np.diag(products), np.diag(products)))


def cross_validate(binaries: Array, targets: Array, folds: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each simulation's error and predicted standard deviation when held out. Every step is redone in each fold."""
    errors, deviations = np.empty(targets.shape), np.empty(targets.shape)
    for train, test in _sklearn().model_selection.KFold(folds, shuffle=True, random_state=0).split(binaries):
        means, deviations[test] = fit(binaries[train], targets[train]).moments(binaries[test])
        means[:, [2, 4, 5, 6]] = np.abs(means[:, [2, 4, 5, 6]])
        errors[test] = means - targets[test]
    error, deviation = (pd.DataFrame(array, columns=FITS + ASYMMETRIES) for array in (errors, deviations))
    for name in _AMPLITUDES:
        mean, asymmetry = (f"{kind}_{name[10:].replace('-', '')}" for kind in ("mean", "asymmetry"))
        label = name.replace("-", "m")
        error[label] = error[mean] + (-1 if "-" in name else 1) * error[asymmetry]
        deviation[label] = np.hypot(deviation[mean], deviation[asymmetry])
    # An aligned simulation's in-plane spin is predicted to be zero, with no error to be covered.
    deviation.loc[~extent(binaries)[0], "final_spin_in_plane"] = np.nan
    return error.drop(columns=ASYMMETRIES), deviation.drop(columns=ASYMMETRIES)


def scores(errors: pd.DataFrame, deviations: pd.DataFrame) -> pd.DataFrame:
    """The root-mean-square error of each quantity, and the share of simulations inside their 90% interval."""
    covered = (errors.abs() < _Z90 * deviations).where(deviations.notna()).astype(float)
    return pd.DataFrame({"RMSE": np.sqrt((errors**2).mean()), "90% coverage": covered.mean()})
