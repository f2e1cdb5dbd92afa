"""What bilby_pipe's parsed options say about a ringdown."""

from importlib import import_module
from typing import Any

from ..errors import RingdownError
from ..likelihoods.base import RingdownLikelihood
from ..likelihoods.options import REFUSED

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
