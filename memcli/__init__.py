"""Inspect, prune and recall long agent transcripts, offline.

Only the names in `__all__` are public. Each is imported on first use, so that the command starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memcli.analysis.advice import Advice
    from memcli.analysis.cost import Cost
    from memcli.analysis.tasks import Task
    from memcli.analysis.usage import Billed
    from memcli.api.cached import cached
    from memcli.api.commands import RestoreResult, check, erase, inspect, restore, show
    from memcli.api.prune import PruneResult, prune
    from memcli.checks.permissions import ActionRefusedError, PermissionBoundary
    from memcli.checks.policy import ActionTier
    from memcli.errors import BudgetError, InputError, MemcliError, NotFoundError, StoreError, UsageError
    from memcli.loop.manager import MemoryManager, MemoryStats
    from memcli.loop.pruner import Pruner, PrunerStats
    from memcli.loop.window import PruneEvent
    from memcli.memory.facts.fact import Fact
    from memcli.memory.facts.stored import Facts
    from memcli.model.messages import Message, Part
    from memcli.model.steps import ActionStep, ScratchpadStep, Step, SummaryStep, SystemPromptStep, TaskStep, ToolCall
    from memcli.model.transcript import Fault, Request, Session, Transcript
    from memcli.operations.check import CheckReport, Finding
    from memcli.operations.inspect import Gap, Inspection, MessageRow, ToolError
    from memcli.operations.recall import Hit, recall
    from memcli.operations.spending import SubagentRow, TaskRow
    from memcli.pruning.strategies.base import Strategy
    from memcli.pruning.strategies.table import keep_last_n_steps, no_pruning, prune_old_observations
    from memcli.reading import load, load_all

__all__ = [
    "ActionRefusedError",
    "ActionStep",
    "ActionTier",
    "Advice",
    "Billed",
    "BudgetError",
    "CheckReport",
    "Cost",
    "Fact",
    "Facts",
    "Fault",
    "Finding",
    "Gap",
    "Hit",
    "InputError",
    "Inspection",
    "MemcliError",
    "MemoryManager",
    "MemoryStats",
    "Message",
    "MessageRow",
    "NotFoundError",
    "Part",
    "PermissionBoundary",
    "PruneEvent",
    "PruneResult",
    "Pruner",
    "PrunerStats",
    "Request",
    "RestoreResult",
    "ScratchpadStep",
    "Session",
    "Step",
    "StoreError",
    "Strategy",
    "SubagentRow",
    "SummaryStep",
    "SystemPromptStep",
    "Task",
    "TaskRow",
    "TaskStep",
    "ToolCall",
    "ToolError",
    "Transcript",
    "UsageError",
    "cached",
    "check",
    "erase",
    "inspect",
    "keep_last_n_steps",
    "load",
    "load_all",
    "no_pruning",
    "prune",
    "prune_old_observations",
    "recall",
    "restore",
    "show",
]

_MODULES = {
    "analysis.advice": ("Advice",),
    "analysis.cost": ("Cost",),
    "analysis.tasks": ("Task",),
    "analysis.usage": ("Billed",),
    "checks.permissions": ("ActionRefusedError", "PermissionBoundary"),
    "checks.policy": ("ActionTier",),
    "errors": ("BudgetError", "InputError", "MemcliError", "NotFoundError", "StoreError", "UsageError"),
    "loop.manager": ("MemoryManager", "MemoryStats"),
    "loop.pruner": ("Pruner", "PrunerStats"),
    "loop.window": ("PruneEvent",),
    "memory.facts.fact": ("Fact",),
    "memory.facts.stored": ("Facts",),
    "model.messages": ("Message", "Part"),
    "model.steps": ("ActionStep", "ScratchpadStep", "Step", "SummaryStep", "SystemPromptStep", "TaskStep", "ToolCall"),
    "model.transcript": ("Fault", "Request", "Session", "Transcript"),
    "api.cached": ("cached",),
    "api.commands": ("RestoreResult", "check", "erase", "inspect", "restore", "show"),
    "operations.check": ("CheckReport", "Finding"),
    "operations.inspect": ("Gap", "Inspection", "MessageRow", "ToolError"),
    "api.prune": ("PruneResult", "prune"),
    "operations.recall": ("Hit", "recall"),
    "operations.spending": ("SubagentRow", "TaskRow"),
    "pruning.strategies.base": ("Strategy",),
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
