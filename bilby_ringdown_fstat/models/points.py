"""bilby's dicts of numbers or arrays, as batches of points that are read by name."""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import RingdownError

_CHUNK = 1024  # points evaluated at once, which keeps the intermediate arrays in cache
_NUMBERS = frozenset([float, np.float64, int])


class Points(Mapping[str, Array]):
    """Parameters at one or more points. Each name gives an array with a value for each point."""

    __slots__ = ("_layout", "_values")

    def __init__(self, layout: Layout, values: Array) -> None:
        self._layout, self._values = layout, values

    def __getitem__(self, name: str) -> Array:
        return self._values[:, self._layout.places[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.names)

    def __len__(self) -> int:
        return len(self._layout.names)

    @property
    def count(self) -> int:
        """The number of points."""
        return len(self._values)

    def rows(self, chosen: Array, changes: Mapping[str, float]) -> Points:
        """Some of the points, with other values for any of the `changes` that they have."""
        some = Points(self._layout, self._values[chosen])
        for name in changes.keys() & self._layout.places.keys():
            some[name][:] = changes[name]
        return some

    def table(self, names: tuple[str | None, ...]) -> Array:
        """(points, names), for a kernel. None gives zeros, for an input that the model does not have."""
        places, neighbours = self._layout.selections[names]
        # Neighbouring columns of one point are already contiguous, which spares a single call the copy.
        return self._values[neighbours] if neighbours and len(self._values) == 1 else self._values.take(places, 1)


class _Selections(dict[tuple[str | None, ...], tuple[Array, Any]]):
    """Where each tuple of names stands, looked up once: as indices, and as a slice if they are neighbours."""

    def __init__(self, places: dict[str | None, int]) -> None:
        self._places = places

    def __missing__(self, names: tuple[str | None, ...]) -> tuple[Array, Any]:
        places = np.array([self._places[name] for name in names], np.intp)
        self[names] = places, np.s_[:, places[0] : places[-1] + 1] if (np.diff(places) == 1).all() else None
        return self[names]


class Layout:
    """The parameters that a calculation reads, with `defaults` for those that a call leaves out."""

    def __init__(self, names: Iterable[str], defaults: Mapping[str, float]) -> None:
        self.names = list(dict.fromkeys(names))
        self.places = {name: index for index, name in enumerate([*self.names, None])}
        self.selections = _Selections(self.places)
        self._defaults = {name: defaults[name] for name in self.names if name in defaults}
        self._pick = itemgetter(*self.names) if len(self.names) > 1 else lambda given: (given[self.names[0]],)
        self._shape, self._pack = (1, len(self.places)), struct.Struct(f"{len(self.names)}d").pack_into

    def also(self, names: Iterable[str]) -> Layout:
        """One that reads these parameters too."""
        return Layout([*self.names, *names], self._defaults)

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, (self.names, self._defaults)

    def map(self, function: Callable[..., Any], parameters: Mapping[Any, Any], *arguments: Any) -> Any:
        """`function(points, *arguments)` over the parameters, a chunk at a time so that memory stays small.

        It returns an array whose first axis is the points, or a dict of such. That axis gets the parameters' shape.
        """
        try:
            picked = self._pick({**self._defaults, **parameters})
        except KeyError as missing:
            raise RingdownError(
                f"The parameter {missing} is missing. If the priors were changed since the likelihood "
                "was built, or were a plain dict, sample with `likelihood.priors`."
            ) from None
        if not _NUMBERS.issuperset(map(type, picked)):
            return self._map_arrays(function, picked, arguments)
        values: Any = np.zeros(self._shape)
        self._pack(values, 0, *picked)  # it takes half as long as np.array
        found = function(Points(self, values), *arguments) if arguments else function(Points(self, values))
        return {name: column[0] for name, column in found.items()} if type(found) is dict else found[0]

    def _map_arrays(self, function: Callable[..., Any], picked: tuple[Any, ...], arguments: tuple[Any, ...]) -> Any:
        shapes = [getattr(column, "shape", None) or np.shape(column) for column in picked]
        try:
            shape = np.broadcast_shapes(*set(shapes))
        except ValueError:
            found = {name: size for name, size in zip(self.names, shapes, strict=True) if size}
            raise RingdownError(f"Parameter arrays must have equal lengths, not {found}.") from None
        values = np.zeros((*shape, len(self.places)))
        for index, column in enumerate(picked):
            values[..., index] = column
        values = values.reshape(-1, len(self.places))
        firsts = range(0, max(len(values), 1), _CHUNK)
        parts = [function(Points(self, values[first : first + _CHUNK]), *arguments) for first in firsts]

        def joined(pieces: list[Array]) -> Array:
            return np.concatenate(pieces).reshape((*shape, *pieces[0].shape[1:]))[()]

        if type(parts[0]) is dict:
            return {name: joined([part[name] for part in parts]) for name in parts[0]}
        return joined(parts)
