"""Inspect, prune and recall long agent transcripts, offline.

Only the names in `__all__` are public. Each is imported on first use, so that the command starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memcli.errors import BudgetError, InputError, MemcliError, NotFoundError, StoreError, UsageError
    from memcli.formats.reading import load, load_all
    from memcli.library.api import PruneResult, keep_last_n_steps, no_pruning, prune, prune_old_observations
    from memcli.library.facts import Fact, Facts
    from memcli.library.manager import MemoryManager, MemoryStats
    from memcli.library.permissions import ActionRefusedError, ActionTier, PermissionBoundary
    from memcli.library.recall import Hit, recall
    from memcli.model import (
        ActionStep,
        ScratchpadStep,
        Step,
        SummaryStep,
        SystemPromptStep,
        TaskStep,
        ToolCall,
        Transcript,
    )

__all__ = [
    "ActionRefusedError",
    "ActionStep",
    "ActionTier",
    "BudgetError",
    "Fact",
    "Facts",
    "Hit",
    "InputError",
    "MemcliError",
    "MemoryManager",
    "MemoryStats",
    "NotFoundError",
    "PermissionBoundary",
    "PruneResult",
    "ScratchpadStep",
    "Step",
    "StoreError",
    "SummaryStep",
    "SystemPromptStep",
    "TaskStep",
    "ToolCall",
    "Transcript",
    "UsageError",
    "keep_last_n_steps",
    "load",
    "load_all",
    "no_pruning",
    "prune",
    "prune_old_observations",
    "recall",
]

_MODULES = {
    "errors": ("BudgetError", "InputError", "MemcliError", "NotFoundError", "StoreError", "UsageError"),
    "formats.reading": ("load", "load_all"),
    "library.api": ("PruneResult", "keep_last_n_steps", "no_pruning", "prune", "prune_old_observations"),
    "library.facts": ("Fact", "Facts"),
    "library.manager": ("MemoryManager", "MemoryStats"),
    "library.permissions": ("ActionRefusedError", "ActionTier", "PermissionBoundary"),
    "library.recall": ("Hit", "recall"),
    "model": (
        "ActionStep",
        "ScratchpadStep",
        "Step",
        "SummaryStep",
        "SystemPromptStep",
        "TaskStep",
        "ToolCall",
        "Transcript",
    ),
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'memcli' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"memcli.{_HOME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
