"""Inspect, prune and recall long agent transcripts, offline.

Only the names in `__all__` are public. Each is imported on first use, so that the command starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memcli.formats.reading import load as load
    from memcli.library.recall import recall as recall

_MODULES = {"formats.reading": ("load",), "library.recall": ("recall",)}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'memcli' has no attribute {name!r}")
    return getattr(import_module(f"memcli.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
