"""Black-hole ringdown analysis for bilby and bilby_pipe.

Names are imported when first used, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_MODULES = {
    "FStatisticLikelihood": "likelihoods.f_statistic",
    "TruncatedTimeDomainLikelihood": "likelihoods.time_domain",
    "PrecessingRingdownLikelihood": "likelihoods.binary",
    "PostMergerRingdownLikelihood": "likelihoods.binary",
    "RingdownModel": "models.free",
    "RingdownPriorDict": "pipe.priors",
    "generate_ringdown_parameters": "pipe.generation",
    "full_log_bayes_factor": "results.evidence",
    "kerr_ringdown": "pipe.waveforms",
    "precessing_ringdown": "pipe.waveforms",
    "postmerger_ringdown": "pipe.waveforms",
    "RingdownWaveformGenerator": "pipe.waveforms",
    "peak_and_remnant": "signals.binaries",
    "RingdownMainInput": "pipe.main_input",
    "RingdownGenerationInput": "pipe.generation_input",
    "LongPSDGenerationInput": "pipe.generation_input",
    "RingdownAnalysisInput": "pipe.analysis_input",
    "ringdown_surrogate": "models.surrogate",
    "savage_dickey": "results.precession",
    "reweight_to_full_signal_priors": "results.precession",
    "combine_events": "results.combine",
    "to_inference_data": "results.export",
    "latex_label": "labels",
    "at_source": "results.averaged",
    "read_full_signal": "results.full_signal",
    "plot_mass_spin": "report.remnant",
    "plot_spectrum": "report.spectrum",
    "plot_parameter": "report.violins",
    "plot_amplitude": "report.violins",
    "plot_phase": "report.violins",
    "plot_bayes_factors": "report.comparisons",
    "plot_robustness": "report.comparisons",
    "plot_noise_check": "report.comparisons",
    "plot_sources": "report.peak_times",
    "plot_corner": "report.binary",
    "plot_strain": "report.strain",
    "plot_background": "report.trials",
    "plot_campaign": "report.trials",
    "plot_pp": "report.trials",
    "plot_combination": "report.combination",
    "plot_combined_regions": "report.combination",
    "plot_events": "report.combination",
    "RingdownError": "errors",
    "SamplingError": "errors",
}
__all__ = [name for name in _MODULES if not name.endswith("Input")]  # those load bilby_pipe


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}. It has: {', '.join(_MODULES)}.")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
