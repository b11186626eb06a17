"""A transcript: the live context, grouped into steps, and what the file records around it."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from memcli.model.messages import Kind, Message
from memcli.model.steps import ActionStep, Exchange, ScratchpadStep, Step, SummaryStep, SystemPromptStep, TaskStep


class Request(NamedTuple):
    """What the provider billed for one request."""

    line: int
    input: int
    """The whole prompt, cached tokens included."""
    output: int
    cache_read: int = 0
    cache_write: int = 0
    model: str = ""
    measured: bool = True
    """Whether `input` is the size of everything before the reply at `line`, rather than a total."""
    estimate: int | None = None
    """The prompt size that memcli wrote over the billed figure, so that the client would not compact."""
    cache_write_1h: int = 0
    """The share of `cache_write` that is kept for an hour, and costs more."""
    passes: "tuple[Request, ...]" = ()
    """If the provider ran models several times for this request, each run. They are billed in its place."""


class Fault(NamedTuple):
    """Damage that a provider or a client would reject, or silently lose history over."""

    code: str
    line: int
    message: str


class Session(NamedTuple):
    """What a transcript says about itself. Anything unknown is empty."""

    id: str = ""
    cwd: str = ""
    title: str = ""
    model: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Transcript:
    """`messages` is the live context: what the model would be sent."""

    messages: Sequence[Message]
    format: str = "steps"
    source: str = ""
    history: Sequence[Message] = ()
    """Messages in the file that are no longer sent. Empty unless the reader was asked for them."""
    compactions: Sequence[int] = ()
    """The line of each compaction."""
    requests: Sequence[Request] = ()
    faults: Sequence[Fault] = ()
    """The faults that only the reader can see, such as unreadable lines and broken links."""
    session: Session = field(default_factory=Session)
    branch: str = field(default="", kw_only=True)
    """The git branch that the session last worked on, if the file says."""
    _copies: Container[int] = field(default=(), kw_only=True)
    """The lines that only repeat, because of a compaction, what another line says."""

    @cached_property
    def steps(self) -> list[Step]:
        return group_steps(self.messages)

    def to_messages(self) -> list[dict[str, Any]]:
        """The live context as OpenAI chat messages."""
        return [message for step in self.steps for message in step.to_messages()]

    def __repr__(self) -> str:
        return f"<Transcript {self.source!r}: {self.format}, {len(self.messages)} messages>"


_STEP_TYPES: dict[Kind, type[Step]] = {
    "system": SystemPromptStep,
    "tools": SystemPromptStep,
    "task": TaskStep,
    "notice": TaskStep,
    "summary": SummaryStep,
    "digest": SummaryStep,
    "scratchpad": ScratchpadStep,
}


_Group = tuple[type[Step], list[Message]]
"""A step in the making: its class and its messages so far."""


def group_steps(messages: Sequence[Message]) -> list[Step]:
    """A result joins the step that made its call; a notice joins the step before it, or else the next.

    A tool that the provider runs may answer many replies later. All of those replies are then one step.
    """
    groups: list[_Group] = []
    group_of_call: dict[str | None, list[Message]] = {}
    leading: list[Message] = []  # Notices that wait for a step to join.
    hosted: dict[str | None, int] = {}  # The position in `groups` of each open call that the provider runs.
    for message in messages:
        step_type = _STEP_TYPES.get(message.kind, ActionStep)
        last_type, last = groups[-1] if groups else (None, [])
        if message.kind == "notice":
            if last_type in (None, SystemPromptStep):
                leading.append(message)
            else:
                last.append(message)
            continue
        if message.kind == "result":
            call_id = next((part.call_id for part in message.parts if part.kind == "result"), None)
            group = group_of_call.get(call_id) or (last if last_type is ActionStep else None)
        elif step_type is ActionStep:
            same_reply = last_type is ActionStep and message.reply_id and message.reply_id == last[-1].reply_id
            group = last if same_reply else None
            results = {part.call_id for part in message.parts if part.kind == "result"} if hosted else ()
            if due := [hosted.pop(call_id) for call_id in results if call_id in hosted]:
                group = _joined(groups, min(due), group_of_call)
                hosted = {call_id: min(at, *due) for call_id, at in hosted.items()}
        else:
            hosted.clear()
            group = last if step_type is last_type is SystemPromptStep else None
        if group is None:
            group = []
            groups.append((step_type, group))
        group += leading
        group.append(message)
        leading.clear()
        if message.kind == "call":
            for part in message.parts:
                if part.tool:
                    group_of_call[part.call_id] = group
                    if part.path is None and part.call_id:
                        hosted[part.call_id] = len(groups) - 1
                elif hosted and part.kind == "result":
                    hosted.pop(part.call_id, None)
    if leading:
        groups.append((TaskStep, leading))
    return [step_type._of(group, number) for number, (step_type, group) in enumerate(groups, 1)]


def _joined(groups: list[_Group], first: int, group_of_call: dict[str | None, list[Message]]) -> list[Message]:
    """Merge the group at position `first` and all later ones into one."""
    joined = groups[first][1]
    for _, group in groups[first + 1 :]:
        joined += group
        group_of_call.update((part.call_id, joined) for message in group for part in message.parts if part.tool)
    del groups[first + 1 :]
    return joined


def newest_step(transcript: Transcript) -> Step | None:
    """The step at which the agent stopped. Instructions that a client appends do not count."""
    return next((step for step in reversed(transcript.steps) if not isinstance(step, SystemPromptStep)), None)


def every_message(transcript: Transcript) -> list[Message]:
    """The messages that are still sent and those that are not, each once, in the order of the file."""
    messages = (
        message for message in (*transcript.history, *transcript.messages) if message.line not in transcript._copies
    )
    return sorted(messages, key=lambda message: message.line)


def exchanges_in(steps: Iterable[Step]) -> list[Exchange]:
    return [exchange for step in steps if isinstance(step, ActionStep) for exchange in step.exchanges]
