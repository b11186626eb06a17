"""What a prune did, for people and for programs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from memcli.analysis.context import Context
from memcli.model import Fault, Message
from memcli.pruning.draft import MessageChange

_PLAIN_KEYS = """source line format strategies budget budget_met tokens_before tokens_after provider_estimate
    messages_before messages_after messages_removed messages_shortened"""


class EditRow(NamedTuple):
    """What became of one message. `step` and `line` are those of the input."""

    step: int
    line: int
    action: Literal["removed", "shortened", "added"]
    kind: str
    tool: str | None
    reason: str
    tokens_before: int
    tokens_after: int
    ref: str | None
    text_before: str
    text_after: str


class Position(NamedTuple):
    """Where the output first differs from the input. The provider's prompt cache holds up to here."""

    message: int
    """Counts from 1, over the live context."""
    step: int
    line: int
    tokens_before_it: int


@dataclass
class PruneReport:
    source: str
    format: str
    strategies: list[str]
    budget: int | None
    tokens_before: int
    tokens_after: int
    messages_before: int
    messages_after: int
    first_change: Position | None
    edits: list[EditRow]
    faults: list[Fault]
    """Damage that the input already had."""
    provider_estimate: int | None = None
    repaired: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    line: int = 1
    is_row: bool = False
    """Where the conversation starts, which matters in a dataset."""

    @property
    def place(self) -> str:
        return f"{self.source}:{self.line}" if self.is_row else self.source

    @property
    def budget_met(self) -> bool:
        return self.budget is None or self.tokens_after <= self.budget

    @property
    def messages_removed(self) -> int:
        return sum(edit.action == "removed" for edit in self.edits)

    @property
    def messages_shortened(self) -> int:
        return sum(edit.action == "shortened" for edit in self.edits)

    def summary(self) -> str:
        if not self.edits:
            return f"{self.place}: {self.tokens_before:,} tokens, nothing cut"
        sizes = f"{self.tokens_before:,} -> {self.tokens_after:,} tokens ({self.tokens_after / self.tokens_before:.0%})"
        sizes += f", about {self.provider_estimate:,} by the provider's count" if self.provider_estimate else ""
        return (
            f"{self.place}: {sizes}; messages: {self.messages_removed:,} removed, {self.messages_shortened:,} shortened"
        )

    def to_json(self) -> dict[str, Any]:
        """Holds no transcript text, so it is safe to keep in a CI log."""
        fields = [name for name in EditRow._fields if not name.startswith("text_")]
        return {
            **{name: getattr(self, name) for name in _PLAIN_KEYS.split()},
            "first_change": self.first_change and self.first_change._asdict(),
            "edits": [dict(zip(fields, edit, strict=False)) for edit in self.edits],
            "faults": [fault._asdict() for fault in self.faults],
            "repaired": [fault._asdict() for fault in self.repaired],
            "notes": self.notes,
        }


def edit_rows(before: Context, after: Sequence[Message], changes: Sequence[MessageChange]) -> list[EditRow]:
    """The net effect of a chain of strategies: a message that was shortened, then removed, has one row."""
    latest: dict[Message, MessageChange] = {}  # By the message as it first was.
    first_form: dict[Message, Message] = {}
    for change in changes:
        first = first_form.get(change.before, change.before) if change.before else change.after
        assert first is not None
        latest[first] = change
        if change.after:
            first_form[change.after] = first
    originals = before.transcript.messages
    added: dict[int, list[Message]] = {}
    following = 0
    for message in after:
        index = before.positions.get(first_form.get(message, message))
        if index is None:
            added.setdefault(following, []).append(message)
        else:
            following = index + 1

    rows = []
    for index, message in enumerate(originals):
        for new in added.get(index, ()):
            rows.append(_row(before, message, None, latest[first_form[new]]))
        if message in latest:
            rows.append(_row(before, message, message, latest[message]))
    return rows


def _action(old: Message | None, new: Message | None) -> Literal["removed", "shortened", "added"]:
    if old is None:
        return "added"
    return "shortened" if new else "removed"


def _row(context: Context, place: Message, old: Message | None, change: MessageChange) -> EditRow:
    new = change.after
    tools = dict.fromkeys(context.tools.get(old, ())) if old else {}
    return EditRow(
        context.step_numbers[place],
        place.line,
        _action(old, new),
        (old or new or place).kind,
        ", ".join(tools) or None,
        change.reason,
        context.sizes[old] if old else 0,
        context.tokens.of_message(new) if new else 0,
        change.ref,
        old.text if old else "",
        new.text if new else "",
    )


def first_change(before: Context, after: Sequence[Message]) -> Position | None:
    tokens = 0
    for index, message in enumerate(before.transcript.messages):
        if index >= len(after) or after[index] is not message:
            return Position(index + 1, before.step_numbers[message], message.line, tokens)
        tokens += before.sizes[message]
    return None
