"""The step model: a transcript holds steps, a step holds messages, a message holds parts."""

from memcli.model.messages import JsonPath, Kind, Message, Part, PartKind, Role
from memcli.model.steps import (
    ActionStep,
    Exchange,
    ScratchpadStep,
    Step,
    SummaryStep,
    SystemPromptStep,
    TaskStep,
    ToolCall,
)
from memcli.model.transcript import Fault, Request, Session, Transcript

__all__ = [
    "ActionStep",
    "Exchange",
    "Fault",
    "JsonPath",
    "Kind",
    "Message",
    "Part",
    "PartKind",
    "Request",
    "Role",
    "ScratchpadStep",
    "Session",
    "Step",
    "SummaryStep",
    "SystemPromptStep",
    "TaskStep",
    "ToolCall",
    "Transcript",
]
