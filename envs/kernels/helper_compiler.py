"""A numba pipeline for functions that only compiled code calls.

numba optimises each function and turns it into machine code, and then does both again inside every caller. This leaves
both steps to the kernel that the helper ends up in.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _HelperLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Callers link a copy. numba needs the globals of the original, whose functions LLVM is told not to emit."""
        self._shared_module = self._final_module.clone()
        for own, shared in zip(self._final_module.functions, self._shared_module.functions, strict=True):
            if not own.is_declaration:
                own.linkage = "available_externally"
                if shared.linkage.name == "external":
                    shared.linkage = "linkonce_odr"


class HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
