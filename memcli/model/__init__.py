"""The step model: a transcript holds steps, a step holds messages, a message holds parts."""

from memcli.model.messages import JsonPath, Kind, Message, Part, PartKind, Role
from memcli.model.steps import ActionStep, Exchange, ScratchpadStep, Step, SummaryStep, SystemPromptStep, TaskStep
from memcli.model.transcript import Fault, Request, Session, Transcript
