"""Compiled arithmetic: arrays in, arrays out.

Each kernel is imported when it is first used, because numba is slow to load.
"""

from importlib import import_module
from typing import Any

BLOCK = 32  # polynomials are read in blocks of this many coefficients
# In e-folds, back to a first sample before the start. Only a damping time far below a sample reaches it.
LARGEST_GROWTH = 5.0
WARPED_LOG = 25.0  # e-folds after which a warped series is cut: 1e-11, or 1e-6 in ln L at an SNR of 300

_MODULES = {
    "inner_products": "gohberg_semencul",
    "polynomial_values": "gohberg_semencul",
    "ladder_products": "ladders",
    "binary_polynomials": "postmerger",
    "mode_sinusoids": "postmerger",
    "integrate_distance_and_phase": "distance_phase",
    "kerr_modes": "kerr",
    "describe_binaries": "binary",
    "radial_basis": "binary",
    "physical_quantities": "binary",
    "remnants": "precessing",
    "excite": "precessing",
    "log_likelihood_ratios": "quadratic_form",
    "log_profiles": "quadratic_form",
    "integrate_gaussians": "gaussian_integral",
    "draw_widths": "scale_draws",
    "integrate_amplitudes": "amplitude_integral",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]
