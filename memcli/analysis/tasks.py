"""Tasks: each request of the user's, with the work that answers it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from memcli.model import ActionStep, Message, Step, SummaryStep, SystemPromptStep

CHOICE_CHARS = 12
"""A request this short picks from what was offered, in any language."""
_ENDING_CHARS = 200


@dataclass(eq=False)
class Task:
    """A task is completed once the agent has ended a turn after it, unless it is waiting for an answer."""

    request: str = ""
    """What the user typed. It is empty for work that goes on from a summary, or whose log omits it."""
    steps: list[Step] = field(default_factory=list)
    is_completed: bool = False
    is_interrupted: bool = False
    """The user stopped it. It is then not completed, whatever later turns did."""

    @property
    def status(self) -> Literal["completed", "interrupted", "open"]:
        if self.is_interrupted:
            return "interrupted"
        return "completed" if self.is_completed else "open"

    def __repr__(self) -> str:
        return f"Task({self.request[:60]!r}, {len(self.steps)} steps, {self.status})"


def group_tasks(steps: Sequence[Step]) -> list[Task]:
    """Messages that the user types one after another are one request."""
    tasks: list[Task] = []
    has_work = True
    for step in steps:
        if isinstance(step, SystemPromptStep):
            continue
        typed = [] if isinstance(step, ActionStep) else [m.prose for m in step.messages if m.kind == "task"]
        if not tasks or (typed and has_work):
            tasks.append(Task())
            has_work = False
        if typed:
            tasks[-1].request = "\n".join(filter(None, [tasks[-1].request, *typed]))
        tasks[-1].steps.append(step)
        has_work = has_work or isinstance(step, ActionStep | SummaryStep) or was_stopped(step)
    _note_endings(tasks)
    return tasks


def _note_endings(tasks: list[Task]) -> None:
    """A request that came in mid-turn ends as the turn does, together with the one before it."""
    is_completed = is_interrupted = False
    for task in reversed(tasks):
        last, is_newest = task.steps[-1], task is tasks[-1]
        if was_stopped(last):
            is_completed, is_interrupted = False, True
        elif answer := final_answer(last):
            is_completed, is_interrupted = not (is_newest and is_question(answer.prose)), False
        elif last.messages[0].kind == "digest" and not is_newest:
            is_completed, is_interrupted = True, False
        task.is_completed, task.is_interrupted = is_completed, is_interrupted


def was_stopped(step: Step) -> bool:
    """Whether the user stopped the turn at this step. A notice after an answer starts a turn of its own."""
    for message in step.messages:
        if message.kind == "notice" and final_answer(step) and _is_report(message):
            return False
        if message.interrupted:
            return True
    return False


def _is_report(notice: Message) -> bool:
    return any(part.kind == "text" for part in notice.parts) and not notice.interrupted


def final_answer(step: Step) -> Message | None:
    """The message with which the agent ended its turn, if this step did."""
    if isinstance(step, ActionStep) and step.is_final:
        return next((m for m in reversed(step.messages) if m.role == "assistant" and m.prose.strip()), None)
    return None


def is_question(text: str) -> bool:
    return text[-_ENDING_CHARS:].rstrip(" \n*_").endswith(("?", "\uff1f", "\u061f"))
