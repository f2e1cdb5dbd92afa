"""bilby's dicts of parameters to the arrays that kernels take."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import RingdownError

_CHUNK = 2048  # points evaluated at once, which keeps the intermediate arrays in cache


def chunks(values: Array) -> Iterator[Array]:
    """Split (points, columns) so that memory does not grow with the batch."""
    return (values[first : first + _CHUNK] for first in range(0, max(len(values), 1), _CHUNK))


class Columns:
    """Picks two or more named parameters, with `defaults` for those that a call leaves out."""

    def __init__(self, names: Sequence[str], defaults: Mapping[str, float]) -> None:
        self.names = list(names)
        self._defaults = dict(defaults)
        self._pick = itemgetter(*names)

    def __call__(self, parameters: Mapping[str, Any]) -> tuple[Array, tuple[int, ...]]:
        """A (points, names) array, and the shape of the parameters: () for plain numbers."""
        try:
            picked = self._pick({**self._defaults, **parameters})
        except KeyError as missing:
            raise RingdownError(
                f"The parameter {missing} is missing. If the priors were changed since the likelihood "
                "was built, or were a plain dict, sample with `likelihood.priors`."
            ) from None
        try:
            values = np.array((picked,), dtype=float)
            if values.ndim == 2:
                return values, ()
        except ValueError:  # numbers mixed with arrays
            pass
        shapes = [np.shape(column) for column in picked]
        try:
            shape = np.broadcast_shapes(*shapes)
        except ValueError:
            found = {name: size for name, size in zip(self.names, shapes, strict=True) if size}
            raise RingdownError(f"Parameter arrays must have equal lengths, not {found}.") from None
        values = np.empty((*shape, len(picked)))
        for index, column in enumerate(picked):
            values[..., index] = column
        return values.reshape(-1, len(picked)), shape
