"""The class for `default-prior`."""

import re
from pathlib import Path
from typing import Any

from bilby.core.prior import Constraint, FromFile, Prior, PriorDict

from ..errors import RingdownError
from ..models.base import Model
from ..models.priors import fixed_values, labelled
from ..models.registry import build_model
from ..modes import mode_of, parse_modes
from ..settings import Settings


class RingdownPriorDict(PriorDict):
    """Ringdown priors with LaTeX labels. It adds no defaults: a likelihood, which knows the modes, does that.

    A `Constraint` may name a column that the model generates, such as `frequency_220`, or an `amplitude_ratio_*`.
    """

    _model: Model | tuple[dict[str, Any], list[str]] | None = None

    def __init__(self, dictionary: Any = None, filename: Any = None, conversion_function: Any = None) -> None:
        super().__init__(
            dict(dictionary) if isinstance(dictionary, dict) else dictionary,
            None if filename is None else str(filename),
            conversion_function,
        )
        self.update({name: labelled(name, prior) for name, prior in self.items() if isinstance(prior, Prior)})
        if hasattr(dictionary, "rearrangement"):
            self.update(dictionary)
            self.rearrangement, self._model = dictionary.rearrangement, getattr(dictionary, "_model", None)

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
            if isinstance(text, str):
                text = " ".join(text.split()).replace("\N{MINUS SIGN}", "-")  # as it is pasted from a paper
                dictionary[name] = f"{text[:-1]}name='{name}')" if text.endswith("()") else text
        try:
            super().from_dictionary(dictionary)
        except Exception as error:  # bilby evaluates the text
            # bilby converts the entries in place and in order.
            name = next(name for name, value in dictionary.items() if not isinstance(value, Prior))
            hint = " It takes a file of two columns, a minimum and a maximum." * ("FromFile" in str(dictionary[name]))
            raise RingdownError(f"Cannot read the prior {name}: {dictionary[name]} ({error}).{hint}") from None
        for name, prior in dictionary.items():  # bilby only logs these
            if isinstance(prior, str):
                raise RingdownError(f"The prior for {name}, {prior!r}, is neither a number nor a bilby prior.")
            if isinstance(prior, FromFile) and not hasattr(prior, "_yy"):
                raise RingdownError(f"The prior for {name} cannot read {prior.file_name}. Check its path.")

    def constrain_with(self, model: Model) -> None:
        """A likelihood says whose columns the constraints name."""
        self._model = model

    def __getstate__(self) -> dict[str, Any]:
        """The model is kept as plain values, so that a pickled result opens without a user's files."""
        model = self._model
        return vars(self) | {"_model": (model.settings.as_dict(), model.given) if isinstance(model, Model) else model}

    def _constraining_model(self, constrained: list[str]) -> Model | None:
        """Until a likelihood names the model, it is the Kerr model of the modes that the priors name."""
        if isinstance(self._model, tuple):
            self._model = build_model(Settings.parse(self._model[0]), self._model[1])
        if self._model is None and any(map(mode_of, constrained)) and "final_mass" in self:
            return build_model(Settings(parse_modes({mode_of(name) or "220" for name in self})))
        return self._model

    def default_conversion_function(self, sample: Any) -> Any:
        """Add what the constraints name."""
        constrained = [name for name, prior in self.items() if isinstance(prior, Constraint)]
        if not constrained or (model := self._constraining_model(constrained)) is None:
            return sample
        found = model.constrained(fixed_values(self) | dict(sample))
        return {**sample, **{name: found[name] for name in constrained if name in found}}

    def copy(self) -> RingdownPriorDict:
        """A copy that keeps the conversion function, and what a likelihood set aside."""
        own = self.conversion_function == self.default_conversion_function
        return type(self)(self, conversion_function=None if own else self.conversion_function)
