"""What bilby_pipe's parsed options say about a ringdown."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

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
    from bilby_pipe.utils import convert_string_to_dict

    extra = convert_string_to_dict(str(arguments.extra_likelihood_kwargs), "extra-likelihood-kwargs") or {}
    stock = {name: getattr(arguments, name) for name in (*REFUSED, "time_reference")}
    return stock | {name.replace("-", "_"): value for name, value in extra.items()}
