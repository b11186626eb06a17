"""Steps, the unit that pruning can drop."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from memcli.model.chat import chat_messages
from memcli.model.messages import Kind, Message, Part, Role
from memcli.model.questions import asks_user


@dataclass(frozen=True)
class ToolCall:
    """A call and what came back: an observation, an error, or neither while it is still open."""

    name: str
    arguments: Mapping[str, Any] | str = "{}"
    observation: Any = None
    """Anything but a string is shown to the model as JSON."""
    error: str | BaseException | None = None
    id: str | None = None


class Exchange(NamedTuple):
    """A call paired with its result, and the messages that hold them."""

    call: Part
    call_message: Message
    result: Part | None = None
    result_message: Message | None = None


class Step:
    """A group of messages that stay or go together."""

    __slots__ = ("messages", "step_number", "timestamp")
    _role: ClassVar[Role]
    _kind: ClassVar[Kind]

    def __init__(self, text: str, *, step_number: int = 0, timestamp: str | None = None) -> None:
        message = Message(self._role, self._kind, (Part("text", _as_text(text)),), timestamp=timestamp)
        self._fill([message], step_number)

    @classmethod
    def _of(cls, messages: Sequence[Message], step_number: int) -> Self:
        step = cls.__new__(cls)
        step._fill(messages, step_number)
        return step

    def _fill(self, messages: Sequence[Message], step_number: int) -> None:
        self.messages = tuple(messages)
        self.step_number = step_number
        self.timestamp = messages[0].timestamp

    @property
    def text(self) -> str:
        """What the step's speaker wrote."""
        texts = (message.prose for message in self.messages if message.kind != "notice")
        return "\n".join(filter(None, texts))

    def to_messages(self) -> list[dict[str, Any]]:
        """The step as OpenAI chat messages."""
        return chat_messages(self.messages)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text[:60]!r}, step_number={self.step_number})"


class SystemPromptStep(Step):
    """Instructions from the operator or the client."""

    __slots__ = ()
    _role, _kind = "system", "system"


class TaskStep(Step):
    """A message from the user."""

    __slots__ = ()
    _role, _kind = "user", "task"


class ScratchpadStep(Step):
    """A note that pruning keeps."""

    __slots__ = ()
    _role, _kind = "user", "scratchpad"


class SummaryStep(Step):
    """Stands in for earlier steps. These are not the user's words."""

    __slots__ = ()
    _role, _kind = "assistant", "summary"


class ActionStep(Step):
    """One reply: a thought, all its tool calls, and their observations or errors."""

    __slots__ = ("exchanges",)

    def __init__(
        self,
        thought: str = "",
        tool_calls: Iterable[ToolCall] = (),
        *,
        step_number: int = 0,
        timestamp: str | None = None,
    ) -> None:
        parts = [Part("text", _as_text(thought))] if thought else []
        results = []
        for number, call in enumerate(tool_calls, 1):
            call_id = call.id or f"call_{number}"
            parts.append(Part("call", _as_text(call.arguments), tool=call.name, call_id=call_id))
            failed = call.error is not None
            outcome = call.error if failed else call.observation
            if outcome is not None:
                text = _as_text(outcome)
                answer = text if asks_user(call.name) and not failed else ""
                result = Part("result", text, call_id=call_id, failed=failed, user_words=answer)
                results.append(Message("tool", "result", (result,), timestamp=timestamp))
        kind: Kind = "call" if parts and parts[-1].kind == "call" else "reply"
        self._fill([Message("assistant", kind, tuple(parts), timestamp=timestamp), *results], step_number)

    def _fill(self, messages: Sequence[Message], step_number: int) -> None:
        super()._fill(messages, step_number)
        self.exchanges = _pair(messages)

    @property
    def thought(self) -> str:
        return self.text

    @property
    def tool_calls(self) -> list[ToolCall]:
        calls = []
        for call, _, result, _ in self.exchanges:
            observation = result.text if result and not result.failed else None
            error = result.text if result and result.failed else None
            calls.append(ToolCall(call.tool, call.text, observation, error, call.call_id))
        return calls

    @property
    def is_final(self) -> bool:
        """Whether the reply ends the turn, rather than waiting for a tool."""
        return all(e.call_message is e.result_message for e in self.exchanges) and bool(self.text.strip())


def _as_text(value: object) -> str:
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}"
    if isinstance(value, str):
        return value
    return json.dumps(dict(value) if isinstance(value, Mapping) else value, ensure_ascii=False, default=str)


def _pair(messages: Sequence[Message]) -> list[Exchange]:
    """Ids can repeat, and calls written as text have none, so a result answers the first open match."""
    exchanges: list[Exchange] = []
    waiting: dict[str | None, list[int]] = {}
    for message in messages:
        for part in message.parts:
            if part.kind == "result":
                if open_calls := waiting.get(part.call_id):
                    index = open_calls.pop(0)
                    call, call_message, _, _ = exchanges[index]
                    exchanges[index] = Exchange(call, call_message, part, message)
            elif part.tool:
                waiting.setdefault(part.call_id, []).append(len(exchanges))
                exchanges.append(Exchange(part, message))
    return exchanges
