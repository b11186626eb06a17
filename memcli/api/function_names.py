"""Telling one function from another, by a name that is the same in every process wherever that is possible."""

import dis
import os
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import lru_cache, partial
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodDescriptorType, MethodType, ModuleType

from memcli.system.lock import LOCK

_SCALARS = (str, bytes, int, float, complex, Enum, PurePath, type(None), type(...))
_REMEMBERED_OBJECTS = 256


class FunctionName:
    """It covers the function's code, and the values that the function is bound to or reads from its module."""

    def __init__(self, function: object) -> None:
        self.is_lasting = True
        """False if it is bound to an object, which can be told from another of its class only in this process."""
        self._entered: set[FunctionType] = set()
        self.text = self._of(function)

    def _of(self, value: object) -> str:
        if isinstance(value, _SCALARS):
            return repr(value)
        if isinstance(value, tuple):
            return f"({', '.join(map(self._of, value))})"
        if isinstance(value, frozenset):
            return f"{{{', '.join(sorted(map(self._of, value)))}}}"
        if isinstance(value, CodeType):
            return self._of((value.co_code, value.co_consts, value.co_names))
        if isinstance(value, FunctionType):
            return self._of_function(value)
        if isinstance(value, partial):
            return self._of((value.func, value.args, tuple(sorted(value.keywords.items()))))
        if isinstance(value, MethodType):
            return self._of((value.__func__, value.__self__))
        if isinstance(value, BuiltinFunctionType):
            return self._of((value.__qualname__, value.__self__))
        if isinstance(value, MethodDescriptorType):
            return value.__qualname__
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, type):
            return f"{value.__module__}.{value.__qualname__}"
        self.is_lasting = False
        with LOCK:  # Or else two threads that miss the cache at once would get different tokens.
            return _token_of(_Same(value))

    def _of_function(self, function: FunctionType) -> str:
        name = f"{function.__module__}.{function.__qualname__}"
        if function in self._entered:
            return name
        self._entered.add(function)
        defaults = (function.__defaults__, tuple(sorted((function.__kwdefaults__ or {}).items())))
        return name + self._of((function.__code__, defaults, tuple(_values_read(function))))


def _values_read(function: FunctionType) -> Iterator[object]:
    """A variable that the function sets, such as a counter, is its state and no part of what it is."""
    code = function.__code__
    assigned = _names(code, ("STORE_DEREF", "STORE_GLOBAL"))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if name not in assigned:
            with suppress(ValueError):  # The variable has no value yet.
                yield cell.cell_contents
    for name in sorted((_names(code, ("LOAD_GLOBAL",)) - assigned) & function.__globals__.keys()):
        # A named function goes with its module's client. One lambda in a loop may be given a new one each time.
        value = function.__globals__[name]
        if isinstance(value, _SCALARS) or code.co_name == "<lambda>":
            yield value


@lru_cache(maxsize=1024)
def _names(code: CodeType, operations: tuple[str, ...]) -> frozenset[str]:
    own = {instruction.argval for instruction in dis.get_instructions(code) if instruction.opname in operations}
    inner = (_names(constant, operations) for constant in code.co_consts if isinstance(constant, CodeType))
    return frozenset(own.union(*inner))


class _Same:
    """Equal only for the very same object, which it keeps alive so that no other can take its id."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


@lru_cache(maxsize=_REMEMBERED_OBJECTS)
def _token_of(value: _Same) -> str:
    return os.urandom(12).hex()
