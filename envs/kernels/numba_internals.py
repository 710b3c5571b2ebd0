"""Every use of a part of numba that its documentation does not promise. If a new numba fails, look here first."""

import pickle
from collections.abc import Callable
from typing import Any

import numba
from numba.core import codegen, serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler import Compiler, CompileResult
from numba.core.types.function_type import CompileResultWAP
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr
from numba.np.arrayobj import populate_array

from bonspiel.envs.kernels.llvm_types import Builder, Context, Kind, Value
from bonspiel.envs.kernels.mistakes import COMPILE_ERRORS, note_failure, note_success

Dispatcher = Any
"""What `numba.njit` returns."""


def reference_counting(is_on: bool) -> dict[str, Any]:
    """The option of `numba.njit`. Code without reference counts cannot allocate."""
    return {"_nrt": is_on}


def processor_features() -> str:
    """The instruction sets that numba compiles for, such as `+avx2,-avx512f`."""
    if numba.config.CPU_FEATURES is None:
        return codegen.get_host_cpu_features()
    return numba.config.CPU_FEATURES


def address_of(dispatcher: Dispatcher, signature: Any) -> int:
    """Compile a function, and give the address at which C can call it."""
    dispatcher.compile(signature)
    return CompileResultWAP(dispatcher.overloads[signature.args]).__wrapper_address__()


def array_over(context: Context, builder: Builder, kind: Kind, data: Value, **layout: object) -> Value:
    """For intrinsics: an array that does not own its memory. `layout` is its shape, strides and itemsize."""
    array = context.make_array(kind)(context, builder)
    populate_array(array, data=data, meminfo=None, **layout)
    return array._getvalue()


def alias_attributes(kind: type, alias_of: Callable[[Kind, str], str | None]) -> None:
    """Let compiled code find an attribute of a numba type under the name that `alias_of(type, name)` gives."""

    @infer_getattr
    class Aliases(AttributeTemplate):
        key = kind

        def generic_resolve(self, owner: Kind, name: str) -> Kind | None:
            alias = alias_of(owner, name)
            if alias is None:
                return None
            self.context.refresh()  # the alias may have been registered just now
            return self.context.resolve_getattr(owner, alias)


class _HelperLibrary(codegen.JITCodeLibrary):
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
    """The pipeline for functions that only compiled code calls.

    numba optimises each function and turns it into machine code, and then does both again inside every caller. This
    leaves both steps to the kernel that the helper ends up in.
    """

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        try:
            compiled = super().compile_extra(function)
        except COMPILE_ERRORS as error:
            note_failure(function, error)
            raise
        note_success(function, compiled.signature.return_type)
        return compiled


class CacheAdapter(NullCache):
    """Turns numba's calls on a dispatcher's cache into reading and writing bytes, which a subclass does."""

    def read(self, kinds: list[Kind], processor: object) -> bytes:
        """The code for these types of arguments and result. It raises if there is none."""
        raise NotImplementedError

    def write(self, kinds: list[Kind], processor: object, content: bytes) -> None:
        raise NotImplementedError

    def install(self, dispatcher: Dispatcher) -> None:
        dispatcher._cache = self

    def load_overload(self, signature: Any, context: Context) -> Any:
        context.refresh()
        arguments, result = sigutils.normalize_signature(signature)
        try:
            stored_signature, code = pickle.loads(self.read([*arguments, result], context.codegen().magic_tuple()))
        except Exception:  # unpickling imports the arguments' classes, which can raise anything
            return None
        if stored_signature != (arguments, result):  # two local classes may share a name
            return None
        return CompileResult._rebuild(context, *code)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        arguments, result = sigutils.normalize_signature(signature)
        try:
            if not compiled.lifted and not compiled.library.has_dynamic_globals:  # these hold only in this process
                content = serialize.dumps(((arguments, result), compiled._reduce()))
                self.write([*arguments, result], compiled.codegen.magic_tuple(), content)
        except Exception:  # the disk may be full, and an argument's class may not pickle
            return
