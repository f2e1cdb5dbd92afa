"""How every kernel is compiled.

numba optimises each function alone and makes machine code of it, and then does both again inside every caller. Here
a helper waits for the kernel that calls it. That is quicker to compile, and leaves LLVM a freer hand with the loops.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, ClassVar, cast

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


class _Kernel(codegen.JITCodeLibrary):
    """Code that is optimised once, when it is whole. numba's own way takes three rounds, for code that is no faster."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager(opt=2)
        passes.run(self._final_module, builder)


class _Helper(_Kernel):
    """The code of a function that only other compiled functions call."""

    def _optimize_final_module(self) -> None:
        """Set a copy aside for the callers. Here nothing uses the functions, so the optimiser drops them at once."""
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        self._shared_module = self._final_module.clone()
        super()._optimize_final_module()


class _Typing:
    """numba's typing context, which remembers the type of each operation. numba would try all its rules each time."""

    _known: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        # An operator has no compiled code of its own, which would depend on the caller's options.
        if getattr(getattr(function, "typing_key", None), "__module__", None) != "_operator":
            return self._context.resolve_function_type(function, arguments, keywords)
        if (key := (function, *arguments)) not in self._known:
            self._known[key] = self._context.resolve_function_type(function, arguments, keywords)
        return self._known[key]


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
            self.state.typingctx = _Typing(self.state.typingctx)
            self.state.library = Library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
            steps = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            needless = _NEEDLESS if self.state.flags.nrt else (*_NEEDLESS, _FREEING)
            steps.passes = [(step, name) for step, name in steps.passes if step not in needless]
            steps.finalize()
            return [steps]

    return Pipeline


_SHORT_LOOPS = "optsize", "noimplicitfloat", "noinline"  # neither unrolled nor vectorised
_KERNEL, _SCALAR_KERNEL = _pipeline(_Kernel), _pipeline(_Kernel, *_SHORT_LOOPS)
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
