"""How every kernel is compiled.

numba optimises a function alone, and then again inside each of its callers. LLVM would unroll and vectorise its loops
at every level, so most functions here ask it for small code. That saves a third of the time to compile.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import compiler, compiler_machinery, lowering, typed_passes, untyped_passes

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops use vector instructions. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz", "arcp"}, "error_model": "numpy"}
_OPTIONS["no_cfunc_wrapper"] = True  # a second copy of the code, for C to call
# Without reference counting, passing an array costs no atomic operations.
_INNER = {**_OPTIONS, "_nrt": False, "no_cpython_wrapper": True}
# These serve closures and whole-array expressions, which no kernel has.
_NEEDLESS = (untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites)

# The first value of a counter. Given a bare literal, numba compiles each helper that takes the counter twice.
variable = cast(Callable[[int], int], np.int64)
whole = cast(Callable[[float], int], np.int64)  # as `int`, which numba would compile anew for each type


def _pipeline(*attributes: str) -> type:
    """numba's own compiler pipeline, for functions with these LLVM attributes."""

    class Lower(lowering.Lower):
        def pre_lower(self) -> None:
            super().pre_lower()
            for attribute in attributes:
                self.function.attributes.add(attribute)

    @compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(typed_passes.NativeLowering):
        _name, lowering_class = "_".join([__name__, *attributes]), Lower

    class Pipeline(compiler.CompilerBase):
        def define_pipelines(self) -> list[Any]:
            steps = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            steps.passes = [
                (Lowering if step is typed_passes.NativeLowering else step, name)
                for step, name in steps.passes
                if step not in _NEEDLESS
            ]
            steps.finalize()
            return [steps]

    return Pipeline


_WHOLE, _SMALL, _SCALAR = (
    _pipeline(),
    _pipeline("optsize", "alwaysinline"),
    _pipeline("optsize", "noimplicitfloat", "noinline"),
)


def compiled(function: Function, pipeline: type = _WHOLE) -> Function:
    """Compile a kernel that Python calls, and cache it on disk if any cache folder is writable."""
    try:
        return cast(Function, numba.njit(cache=True, pipeline_class=pipeline, **_OPTIONS)(function))
    except RuntimeError:  # neither the install, NUMBA_CACHE_DIR nor the home folder is writable
        return cast(Function, numba.njit(pipeline_class=pipeline, **_OPTIONS)(function))


def compiled_scalar(function: Function) -> Function:
    """The same for a kernel whose inner loops are all too short for vector instructions."""
    return compiled(function, _SCALAR)


def helper(function: Function) -> Function:
    """Compile a function that becomes part of the kernels that call it. It may allocate nothing."""
    return cast(Function, numba.njit(pipeline_class=_SMALL, **_INNER)(function))


def section(function: Function) -> Function:
    """One that is compiled only inside its callers, anew for each. Called from a kernel, it may allocate."""
    return cast(Function, numba.njit(inline="always", **_INNER)(function))


def scalar(function: Function) -> Function:
    """A helper whose loops are all too short for vector instructions. It stays a function of its own."""
    return cast(Function, numba.njit(pipeline_class=_SCALAR, **_INNER)(function))
