"""What bilby_pipe's parsed options say about a ringdown."""

import re
from collections.abc import Sequence
from glob import glob
from importlib import import_module
from pathlib import Path
from typing import Any

import bilby

from ..errors import RingdownError, suggestion
from ..likelihoods.base import RingdownLikelihood
from ..likelihoods.options import REFUSED

MAX_SEGMENT = 2**24
HOOKS = {
    "default_prior": "bilby_ringdown_fstat.RingdownPriorDict",
    "generation_function": "bilby_ringdown_fstat.generate_ringdown_parameters",
    "generation_input_class": "bilby_ringdown_fstat.RingdownGenerationInput",
    "analysis_input_class": "bilby_ringdown_fstat.RingdownAnalysisInput",
}
ARMS = {"ET": ("ET1", "ET2", "ET3")}  # bilby's names for the interferometers of a triangle
_FOR_BINARIES = re.compile(r"(bilby\.gw\.\w+\.)?((BBH|BNS|CBC)PriorDict|generate_all_\w+)")
_MODES = re.compile(r"(?<=modes)['\"]?\s*[:=](?:(?!\w+['\"]?\s*[:=])[^{}])*")  # up to the next key


def _spelt_for_bilby_pipe(modes: re.Match[str]) -> str:
    """bilby_pipe deletes spaces, which would run labels together, and cannot read round brackets."""
    return re.sub(r"(?<=\w)\s+(?=\w)", "+", modes[0]).replace("(", "[").replace(")", "]")


def adopt(arguments: Any) -> None:
    """Fill in our hooks where a stock ini file has a binary's, and respell what bilby_pipe would misread."""
    for name, value in vars(arguments).items():
        if isinstance(value, str) and name.endswith(("_dict", "_kwargs")):
            setattr(arguments, name, value.replace("\N{NO-BREAK SPACE}", " ").replace("\t", " "))
    for name, hook in HOOKS.items():
        if getattr(arguments, name) is None or _FOR_BINARIES.fullmatch(getattr(arguments, name)):
            setattr(arguments, name, hook)
    if arguments.time_reference.lower() in ("geocenter", "geocentre"):
        arguments.time_reference = "geocent"
    if arguments.calibration_correction_type is None:  # bilby_pipe's own default has no entry for ET or CE
        from bilby_pipe.utils import CALIBRATION_CORRECTION_TYPE_LOOKUP as KNOWN

        names = detector_names(arguments)
        arguments.calibration_correction_type = str({name: KNOWN.get(name, "data") for name in names})
    if "Ringdown" in str(arguments.injection_waveform_generator):  # bilby would look for an inspiral's duration
        arguments.enforce_signal_duration = False
    if isinstance(arguments.channel_dict, str):  # bilby_pipe adds the detector's name itself
        arguments.channel_dict = re.sub(r"\b(\w+)(['\"]?\s*[:=]\s*['\"]?)\1:", r"\1\2", arguments.channel_dict)
    if isinstance(arguments.extra_likelihood_kwargs, str):
        arguments.extra_likelihood_kwargs = _MODES.sub(_spelt_for_bilby_pipe, arguments.extra_likelihood_kwargs)


def detector_names(arguments: Any) -> list[str]:
    """Those in the option `detectors`, which may still be text."""
    return re.findall(r"[A-Z][A-Z0-9]+", str(arguments.detectors))


def option_dict(arguments: Any, name: str) -> dict[str, Any]:
    """An option that bilby_pipe reads as a dict."""
    from bilby_pipe.utils import BilbyPipeError, convert_string_to_dict

    text = getattr(arguments, name)
    try:
        return dict(convert_string_to_dict(str(text)) or {})
    except BilbyPipeError, TypeError, ValueError:
        raise RingdownError(
            f"Cannot read {name.replace('_', '-')} = {text}. Write {{key: value, key: value}}, with each list in [ ] "
            "and no colon or leading * or ~ in a value."
        ) from None


def strain_files(arguments: Any, detector: str) -> list[Path]:
    """Those that `data-dict` names, with any patterns expanded. HTCondor puts a file that it sends beside the job."""
    given, files = option_dict(arguments, "data_dict").get(detector, []), []
    for entry in map(str, given if isinstance(given, list) else [given]):
        places = [entry, Path(entry).name] if arguments.transfer_files else [entry]
        found = [place for place in places if Path(place).is_file()][:1] or sorted(glob(entry))
        if not found:
            raise FileNotFoundError(f"data-dict: there is no file {entry}.")
        files += found
    return list(map(Path, dict.fromkeys(files)))


def by_path(path: str) -> Any:
    """What a dotted path names."""
    module, _, name = path.rpartition(".")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise RingdownError(f"Cannot load '{path}': {error}") from None


def check_options(arguments: Any, unknown: Sequence[str]) -> None:
    """Refuse a misspelt option, which bilby_pipe would ignore, and a segment that would not fit in memory."""
    names = [name.replace("_", "-") for name in vars(arguments)]
    if unknown and not unknown[0].startswith("-"):
        raise RingdownError(
            f"Cannot place the word {unknown[0]!r}. A switch such as --zero-noise takes no value, and any other "
            "option of bilby_pipe's takes one: put a list or a dict in quotes."
        )
    if unknown and "\N{BYTE ORDER MARK}" in unknown[0]:
        raise RingdownError("bilby_pipe cannot read the ini file's byte-order mark. Save it as UTF-8 without one.")
    if unknown:
        name = unknown[0].lstrip("-").partition("=")[0]
        raise RingdownError(f"bilby_pipe has no option {name!r}. {suggestion(name, names, list_all=False)}")
    for name, value in zip(names, vars(arguments).values(), strict=True):
        if isinstance(value, str) and value == "=":
            raise RingdownError(f"{name} has no value. Give it one, or remove the line.")
    if not 0 < arguments.duration * arguments.sampling_frequency <= MAX_SEGMENT:
        raise RingdownError(
            f"duration times sampling-frequency is {arguments.duration * arguments.sampling_frequency:g} samples. "
            f"It must be at most {MAX_SEGMENT}; a ringdown needs only a few seconds."
        )


def _check_detectors(arguments: Any) -> None:
    from bilby_pipe.utils import convert_detectors_input

    known = sorted(
        file.stem for file in Path(bilby.gw.detector.__file__).with_name("detectors").glob("*.interferometer")
    )
    if not arguments.detectors:
        raise RingdownError("The ini file needs detectors, such as detectors = [H1, L1].")
    names = convert_detectors_input(arguments.detectors)
    simulated = arguments.gaussian_noise or arguments.zero_noise
    for name in names:
        if name not in known:
            raise RingdownError(f"detectors: bilby has no detector {name!r}. Choose from: {', '.join(known)}.")
        if name in ARMS and not simulated:
            raise RingdownError(f"bilby_pipe cannot read strain for {name}. Simulate it, with gaussian-noise = True.")
    places = ["geocent", *(name for name in known if name not in ARMS)]
    if arguments.time_reference not in places:
        raise RingdownError(f"time-reference cannot be {arguments.time_reference}. Choose from: {', '.join(places)}.")


def _check_calibration(arguments: Any) -> None:
    """bilby_pipe would ignore an envelope that has no model, and a model that has no envelope."""
    amplitudes, phases = (
        option_dict(arguments, f"spline_calibration_{kind}_uncertainty_dict") for kind in ("amplitude", "phase")
    )
    known = option_dict(arguments, "spline_calibration_envelope_dict").keys() | (amplitudes.keys() & phases.keys())
    if not arguments.calibration_model and (known or amplitudes or phases):
        raise RingdownError("The calibration's uncertainty is given, but would be ignored. Add calibration-model.")
    if arguments.calibration_marginalization and not (
        arguments.calibration_model or arguments.calibration_lookup_table
    ):
        raise RingdownError("calibration-marginalization needs a calibration-model or a calibration-lookup-table.")
    for name in detector_names(arguments) if arguments.calibration_model else ():
        if name not in known:
            raise RingdownError(
                f"calibration-model needs {name} in spline-calibration-envelope-dict, or in both of "
                "spline-calibration-amplitude-uncertainty-dict and spline-calibration-phase-uncertainty-dict."
            )


def check_analysis(arguments: Any) -> None:
    """Refuse options that bilby_pipe would accept, and then fail on with an error that does not name them."""
    _check_detectors(arguments)
    if arguments.generation_function.lower() == "noconvert":
        raise RingdownError("Remove generation-function: noconvert would fail after the sampling.")
    if arguments.reference_frame != "sky":
        raise RingdownError("Remove reference-frame: the sky position is given as ra and dec.")
    _check_calibration(arguments)
    for name in ("channel_dict", "data_dict", "psd_dict", "injection_dict", "extra_likelihood_kwargs"):
        option_dict(arguments, name)
    injection = option_dict(arguments, "injection_dict")
    for name in ("ra", "dec", "psi", *["geocent_time"] * (arguments.gaussian_noise or arguments.zero_noise)):
        if injection and name not in injection:
            raise RingdownError(f"The injection needs a value for {name}.")


def likelihood_class(arguments: Any) -> type[RingdownLikelihood]:
    """That of `likelihood-type`."""
    found = by_path(arguments.likelihood_type) if "." in arguments.likelihood_type else None
    if not (isinstance(found, type) and issubclass(found, RingdownLikelihood)):
        raise RingdownError(
            f"likelihood-type is {arguments.likelihood_type}, which is not a ringdown likelihood. "
            "Write likelihood-type = bilby_ringdown_fstat.FStatisticLikelihood."
        )
    return found


def likelihood_options(arguments: Any) -> dict[str, Any]:
    """The keywords that bilby_pipe gives the likelihood, `ringdown` among them."""
    extra = option_dict(arguments, "extra_likelihood_kwargs")
    stock = {name: getattr(arguments, name) for name in (*REFUSED, "time_reference")}
    stock["calibration_lookup_table"] = option_dict(arguments, "calibration_lookup_table")
    return stock | {name.replace("-", "_"): value for name, value in extra.items()}
