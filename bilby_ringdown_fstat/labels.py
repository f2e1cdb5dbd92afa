"""LaTeX labels for parameters."""

_LABELS = {
    "final_mass": r"$M_f$",
    "final_spin": r"$\chi_f$",
    "theta_jn": r"$\theta_{JN}$",
    "psi": r"$\psi$",
    "amplitude": r"$A$",
}
_PER_MODE = {
    "amplitude": "A",
    "phase": r"\phi",
    "frequency": "f",
    "damping_time": r"\tau",
    "delta_frequency": r"\delta f",
    "delta_damping_time": r"\delta\tau",
}
_SNRS = {"optimal_snr": "opt", "matched_filter_snr": "mf"}
_UNITS = {"final_mass": r"$M_\odot$", "frequency": "Hz", "damping_time": "s"}


def unit(name: str) -> str | None:
    """The unit of a parameter, if it has one."""
    return _UNITS.get(name.rstrip("0123456789").rstrip("_"))


def latex_label(name: str, with_unit: bool = True) -> str:
    """The label of any sampled or generated parameter, such as `$f_{220}$ [Hz]` for `frequency_220`."""
    quantity, _, mode = name.rpartition("_")
    detector, _, snr = name.partition("_")
    if quantity in _PER_MODE and mode.isdigit():
        label = f"${_PER_MODE[quantity]}_{{{mode}}}$"
    elif snr in _SNRS:
        label = rf"$\rho^\mathrm{{{_SNRS[snr]}}}_\mathrm{{{detector}}}$"
    else:
        label = _LABELS.get(name, name.replace("_", " "))
    return f"{label} [{unit(name)}]" if with_unit and unit(name) else label
