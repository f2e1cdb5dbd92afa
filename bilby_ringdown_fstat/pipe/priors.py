"""The class for `default-prior`."""

from typing import Any

from bilby.core.prior import Constraint, DeltaFunction, Prior, PriorDict

from ..errors import RingdownError
from ..likelihoods.priors import labelled
from ..models.kerr import KerrModel
from ..modes import parse_modes


class RingdownPriorDict(PriorDict):
    """Ringdown priors with LaTeX labels. It adds no defaults: a likelihood, which knows the modes, does that.

    A `Constraint` may name a mode's `frequency_*` or `damping_time_*`.
    """

    def __init__(self, dictionary: Any = None, filename: Any = None, conversion_function: Any = None) -> None:
        super().__init__(
            dict(dictionary) if isinstance(dictionary, dict) else dictionary,
            None if filename is None else str(filename),
            conversion_function,
        )
        self.update({name: labelled(name, prior) for name, prior in self.items() if isinstance(prior, Prior)})
        if hasattr(dictionary, "rearrangement"):
            self.update(dictionary)
            self.rearrangement = dictionary.rearrangement

    def from_dictionary(self, dictionary: dict[str, Any]) -> None:
        """Parse priors written as text. bilby alone fails on `Sine()`, and does not say which entry is bad."""
        for name, text in dictionary.items():
            if isinstance(text, str) and text.endswith("()"):
                dictionary[name] = f"{text[:-1]}name='{name}')"
        try:
            super().from_dictionary(dictionary)
        except (SyntaxError, TypeError, NameError, ValueError) as error:
            # bilby converts the entries in place and in order.
            name = next(name for name, value in dictionary.items() if not isinstance(value, Prior))
            raise RingdownError(f"Cannot read the prior {name}: {dictionary[name]} ({error}).") from None

    def default_conversion_function(self, sample: Any) -> Any:
        """Add the frequencies and damping times that constraints name."""
        constrained = [name.rpartition("_") for name, prior in self.items() if isinstance(prior, Constraint)]
        labels = {mode for quantity, _, mode in constrained if quantity in ("frequency", "damping_time")}
        if not labels:
            return sample
        fixed = {name: prior.peak for name, prior in self.items() if isinstance(prior, DeltaFunction)}
        return {**sample, **KerrModel(parse_modes(labels)).spectrum({**fixed, **sample})}

    def copy(self) -> "RingdownPriorDict":
        """A copy that keeps the conversion function, and what a likelihood set aside."""
        own = self.conversion_function == self.default_conversion_function
        return type(self)(self, conversion_function=None if own else self.conversion_function)
