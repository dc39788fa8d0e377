"""Numba's pipeline, less its repeated work, which would be 40% of the wait at a first run.

Numba optimises each function three times and emits its machine code, and then does it all again
inside every caller. The repeats serve to remove the counting of references to arrays. A kernel
that makes no arrays counts none, so it is optimised and emitted once, with all that it calls.
"""

from types import SimpleNamespace
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites

_NEWEST_TRIED = 0, 68  # these classes reach into Numba, so a later one keeps its own pipeline


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes = self._codegen._module_pass_manager()
        if isinstance(passes, tuple):  # newer versions give its builder too
            passes[0].run(self._final_module, passes[1])
        else:
            passes.run(self._final_module)


class _InnerLibrary(_KernelLibrary):
    """Code that is only ever copied into kernels, and so has no address of its own."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)


class KernelCompiler(Compiler):
    library = _KernelLibrary

    def define_pipelines(self) -> Any:
        state, [pipeline] = self.state, super().define_pipelines()
        if not state.flags.nrt and numba.version_info.short <= _NEWEST_TRIED:
            state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
            # There are no array expressions to fuse.
            pipeline.passes = [each for each in pipeline.passes if each[0] is not NopythonRewrites]
        return [pipeline]


class InnerCompiler(KernelCompiler):
    library = _InnerLibrary
