"""Inspect, prune and recall long agent transcripts, offline.

Only the names in `__all__` are public. Each is imported on first use, so that the command starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memcli.checks.permissions import ActionRefusedError, PermissionBoundary
    from memcli.checks.policy import ActionTier
    from memcli.errors import BudgetError, InputError, MemcliError, NotFoundError, StoreError, UsageError
    from memcli.live.manager import MemoryManager, MemoryStats
    from memcli.memory.facts.fact import Fact
    from memcli.memory.facts.stored import Facts
    from memcli.model.steps import ActionStep, ScratchpadStep, Step, SummaryStep, SystemPromptStep, TaskStep, ToolCall
    from memcli.model.transcript import Transcript
    from memcli.operations.prune_api import PruneResult, prune
    from memcli.operations.recall import Hit, recall
    from memcli.pruning.strategies.table import keep_last_n_steps, no_pruning, prune_old_observations
    from memcli.reading import load, load_all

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
    "checks.permissions": ("ActionRefusedError", "PermissionBoundary"),
    "checks.policy": ("ActionTier",),
    "errors": ("BudgetError", "InputError", "MemcliError", "NotFoundError", "StoreError", "UsageError"),
    "live.manager": ("MemoryManager", "MemoryStats"),
    "memory.facts.fact": ("Fact",),
    "memory.facts.stored": ("Facts",),
    "model.steps": ("ActionStep", "ScratchpadStep", "Step", "SummaryStep", "SystemPromptStep", "TaskStep", "ToolCall"),
    "model.transcript": ("Transcript",),
    "operations.prune_api": ("PruneResult", "prune"),
    "operations.recall": ("Hit", "recall"),
    "pruning.strategies.table": ("keep_last_n_steps", "no_pruning", "prune_old_observations"),
    "reading": ("load", "load_all"),
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'memcli' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"memcli.{_HOME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
