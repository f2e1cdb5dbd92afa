"""How every kernel is compiled.

numba optimises each function alone and makes machine code of it, and then does both again inside every caller. Here
a helper waits for the kernel that calls it. That is quicker to compile, and leaves LLVM a freer hand with the loops.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, cast

import numba
import numpy as np
from numba.core import codegen, compiler, typed_passes, untyped_passes

# Reordering sums lets loops use vector instructions. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz", "arcp"}, "error_model": "numpy"}
_OPTIONS["no_cfunc_wrapper"] = True  # a second copy of the code, for C to call
# Without reference counting, passing an array costs no atomic operations.
_INNER = {**_OPTIONS, "_nrt": False, "no_cpython_wrapper": True}
# These serve closures and whole-array expressions, which no kernel has.
_NEEDLESS = (untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites)
_FREEING = typed_passes.IRLegalization  # marks where each variable is last used, which only reference counting needs

# The first value of a counter. Given a bare literal, numba compiles each helper that takes the counter twice.
variable = cast(Callable[[int], int], np.int64)
whole = cast(Callable[[float], int], np.int64)  # as `int`, which numba would compile anew for each type


class _Helper(codegen.JITCodeLibrary):
    """The code of a function that only other compiled functions call."""

    def _optimize_final_module(self) -> None:
        """Set a copy aside for the callers. Here nothing uses the functions, so the optimiser drops them at once."""
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        self._shared_module = self._final_module.clone()
        super()._optimize_final_module()


def _with_room[Function: Callable[..., Any]](function: Function) -> Function:
    """Give a function so large a frame that CPython's block of memory for it also holds all that it calls.

    Otherwise frames lie in 16 kB blocks, and each call that crosses into a new one asks the system for it and gives it
    back. Deep in the compiler, that was seen to happen 120,000 times and to take a fifth of the time.
    """
    function.__code__ = function.__code__.replace(co_stacksize=2**16)
    return function


def _pipeline(base: Any, *attributes: str) -> type:
    """numba's own compiler pipeline, which puts functions with these LLVM attributes into a library of this kind."""

    class Library(base):
        def add_ir_module(self, module: Any) -> None:
            for function, attribute in product(module.functions, attributes):
                if not function.is_declaration:
                    function.attributes.add(attribute)
            super().add_ir_module(module)

    class Pipeline(compiler.CompilerBase):
        @_with_room
        def compile_extra(self, function: Any) -> Any:
            return super().compile_extra(function)

        def define_pipelines(self) -> list[Any]:
            self.state.library = Library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
            steps = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            needless = _NEEDLESS if self.state.flags.nrt else (*_NEEDLESS, _FREEING)
            steps.passes = [(step, name) for step, name in steps.passes if step not in needless]
            steps.finalize()
            return [steps]

    return Pipeline


_SHORT_LOOPS = "optsize", "noimplicitfloat", "noinline"  # neither unrolled nor vectorised
_KERNEL, _SCALAR_KERNEL = _pipeline(codegen.JITCodeLibrary), _pipeline(codegen.JITCodeLibrary, *_SHORT_LOOPS)
_INLINED, _SCALAR = _pipeline(_Helper, "alwaysinline"), _pipeline(_Helper, *_SHORT_LOOPS)


def compiled[Function: Callable[..., Any]](function: Function, pipeline: type = _KERNEL) -> Function:
    """Compile a kernel that Python calls, and cache it on disk if any cache folder is writable."""
    try:
        return cast(Function, numba.njit(cache=True, pipeline_class=pipeline, **_OPTIONS)(function))
    except RuntimeError:  # neither the install, NUMBA_CACHE_DIR nor the home folder is writable
        return cast(Function, numba.njit(pipeline_class=pipeline, **_OPTIONS)(function))


def compiled_scalar[Function: Callable[..., Any]](function: Function) -> Function:
    """The same for a kernel whose inner loops are all too short for vector instructions."""
    return compiled(function, _SCALAR_KERNEL)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that becomes part of the kernels that call it. It may allocate nothing."""
    return cast(Function, numba.njit(pipeline_class=_INLINED, **_INNER)(function))


def allocator[Function: Callable[..., Any]](function: Function) -> Function:
    """One that returns new arrays. It is compiled anew inside each caller, which must be a kernel."""
    return cast(Function, numba.njit(inline="always", **_INNER)(function))


def scalar[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper whose loops are all too short for vector instructions. It stays a function of its own."""
    return cast(Function, numba.njit(pipeline_class=_SCALAR, **_INNER)(function))
