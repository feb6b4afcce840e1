"""The decorator of every numba kernel.

This module, ``kernel_cache`` and ``simd`` use parts of numba that it does not promise to keep. So pyproject.toml
allows only the releases on which tests/solvers has passed.
"""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from pcs_drug.solvers.kernel_cache import KernelCache


def kernel(function: Callable[..., Any] | None = None, *, inner: bool = False, reorder: bool = False) -> Any:
    """Compile a function with numba at its first call, and keep it for later processes.

    A kernel may not allocate: without numba's reference counts it compiles sooner, and slices cost nothing. It is
    inlined into the kernels that call it. Otherwise the process that compiles them would call another build than those
    that load the cache, and reordered sums would differ in their last digits.

    Parameters
    ----------
    inner
        Only other kernels call it. It then gets no machine code of its own, which saves compiling it twice.
    reorder
        Sums may be reordered, so that they vectorise. Infinities keep their meaning.
    """
    if function is None:
        return partial(kernel, inner=inner, reorder=reorder)
    compiled = numba.njit(
        function,
        fastmath={"reassoc", "contract", "nsz"} if reorder else False,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=inner,
        no_cfunc_wrapper=True,
        _nrt=False,
        pipeline_class=_InnerCompiler if inner else _EntryCompiler,
    )
    if not inner:
        compiled._cache = KernelCache(function)
    return compiled


class _EntryCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        """Compile without the garbage collector, which would search all the modules that are loaded again and again."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _InnerCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _InnerLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _InnerLibrary(JITCodeLibrary):
    """Code that is optimised and assembled only within its callers. numba would do both at every level of calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for module, linkage in (self._shared_module, "linkonce_odr"), (self._final_module, "available_externally"):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage
