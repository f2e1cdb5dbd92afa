"""The class for `default-prior`."""

import re
from pathlib import Path
from typing import Any

from bilby.core.prior import Constraint, DeltaFunction, Prior, PriorDict

from ..errors import RingdownError
from ..likelihoods.priors import labelled
from ..models.kerr import KerrModel
from ..modes import modes_named_in, parse_modes


class RingdownPriorDict(PriorDict):
    """Ringdown priors with LaTeX labels. It adds no defaults: a likelihood, which knows the modes, does that.

    A `Constraint` may name a mode's `frequency_*`, `damping_time_*` or `amplitude_ratio_*`.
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

    def from_file(self, filename: str) -> None:
        """Read lines of `name = prior`. bilby alone fails on a line of spaces, and overlooks a repeated name."""
        entries: dict[str, Any] = {}
        for number, line in enumerate(Path(filename).read_text(encoding="utf-8-sig").splitlines(), start=1):
            if line.strip() and not line.strip().startswith("#"):
                match = re.fullmatch(r"""\s*([\w-]+)\s*[=:]\s*(.+?),?\s*(?:#[^'"]*)?""", line)
                if not match or match[1] in entries:
                    fault = f"repeats {match[1]}" if match else "is not of the form `name = prior`, on one line"
                    raise RingdownError(f"{filename}: line {number} {fault}.")
                entries[match[1]] = match[2].replace("\\\\", "\\")  # bilby doubles a label's backslashes
        self.from_dictionary(entries)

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
        """Add what the constraints name."""
        constrained = [name.rpartition("_") for name, prior in self.items() if isinstance(prior, Constraint)]
        if not constrained:
            return sample
        known = {name: prior.peak for name, prior in self.items() if isinstance(prior, DeltaFunction)} | dict(sample)
        added: dict[str, Any] = {}
        for quantity, _, label in constrained:
            if quantity in ("frequency", "damping_time") and not label.startswith("ds"):
                added |= KerrModel(parse_modes(label)).spectrum(known)
            elif quantity == "amplitude_ratio":
                added[f"{quantity}_{label}"] = (
                    known[f"amplitude_{label}"] / known[f"amplitude_{modes_named_in(known)[0]}"]
                )
            elif quantity in ("frequency_gap", "damping_time_gap"):
                name, modes = quantity.removesuffix("_gap"), [str(mode) for mode in modes_named_in(known, "frequency")]
                gap = known[f"{name}_{label}"] - known[f"{name}_{modes[modes.index(label) - 1]}"]
                added[f"{quantity}_{label}"] = gap if name == "frequency" else -gap
        return {**sample, **added}

    def copy(self) -> "RingdownPriorDict":
        """A copy that keeps the conversion function, and what a likelihood set aside."""
        own = self.conversion_function == self.default_conversion_function
        return type(self)(self, conversion_function=None if own else self.conversion_function)
