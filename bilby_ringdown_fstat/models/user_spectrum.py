"""A user's function that turns the Kerr spectrum into another theory's."""

import hashlib
import inspect
import runpy
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import RingdownError
from ..modes import Mode
from ..settings import spectrum_file

_FORM = "def name(mode, frequency, damping_time, final_mass, your_parameter): return frequency, damping_time"


@cache
def _from_file(path: Path, changed: int) -> dict[str, Any]:
    return runpy.run_path(str(path))


def _load(path: str) -> Callable[..., Any]:
    module, _, name = path.rpartition(".")
    file = spectrum_file(path)
    try:
        names = _from_file(file.resolve(), file.stat().st_mtime_ns) if file else vars(import_module(module))
        function: Callable[..., Any] = names[name]
    except (ImportError, KeyError, ValueError) as error:
        raise RingdownError(
            f"spectrum: cannot load '{path}' ({error!r}). Write module.function, for an installed module or a "
            "module.py in the working folder."
        ) from None
    return function


class UserSpectrum:
    """`names` are the function's arguments after the first three, each a parameter of the model."""

    def __init__(self, path: str) -> None:
        self._path, self._function = path, _load(path)
        arguments = list(inspect.signature(self._function).parameters.values())
        if len(arguments) < 3 or any(argument.kind != argument.POSITIONAL_OR_KEYWORD for argument in arguments):
            raise RingdownError(f"spectrum: {path} must have the form `{_FORM}`.")
        self.names = [argument.name for argument in arguments[3:]]
        self.defaults = {each.name: float(each.default) for each in arguments[3:] if each.default is not each.empty}

    def __reduce__(self) -> tuple[Any, ...]:
        return UserSpectrum, (self._path,)

    def digest(self) -> str:
        """A hash of the function's file, so that a changed theory is analysed again."""
        file = Path(inspect.getfile(self._function))
        return hashlib.sha256(file.read_bytes() if file.is_file() else b"").hexdigest()

    def __call__(self, mode: Mode, kerr: Array, values: Array) -> Array:
        """omega from Kerr's, with (names, points) `values`. It is NaN where the function gives no decaying mode."""
        with np.errstate(invalid="ignore", divide="ignore"):
            returned = self._function(mode, kerr.real / (2 * np.pi), 1 / kerr.imag, *values)
            shapes = (
                [np.shape(part) for part in returned] if isinstance(returned, tuple | list) else [np.shape(returned)]
            )
            if len(shapes) != 2 or not set(shapes) <= {kerr.shape, ()}:
                raise RingdownError(
                    f"spectrum: {self._path} must return a frequency and a damping time, each of shape "
                    f"{kerr.shape} like its arguments. It returned the shapes {shapes}."
                )
            frequency, damping_time, _ = np.broadcast_arrays(*returned, kerr)
            return np.where((frequency >= 0) & (damping_time > 0), 2 * np.pi * frequency + 1j / damping_time, np.nan)
