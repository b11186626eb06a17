"""The changes of a plan, while it is being made."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from memcli.analysis.context import Context
from memcli.model import Message, Part
from memcli.pruning.edits import Excerpt
from memcli.pruning.references import References


class MessageChange(NamedTuple):
    """What became of one message. `before` is None for an added one, and `after` for a removed one."""

    before: Message | None
    after: Message | None
    reason: str
    ref: str | None = None


class PartChange(NamedTuple):
    text: str | None
    """None if the part is removed."""
    reason: str
    ref: str | None = None


@dataclass
class Draft:
    context: Context
    editable: Container[Part]
    references: References
    tool_prefix: str
    removed: set[Message] = field(default_factory=set)
    removals: dict[Message, MessageChange] = field(default_factory=dict)
    """Why each was removed. A draft that is only measured goes without."""
    added: dict[Message, list[MessageChange]] = field(default_factory=dict)
    """By the message that they go before."""
    parts: dict[Part, PartChange] = field(default_factory=dict)
    openings: dict[Message, PartChange] = field(default_factory=dict)
    """A text for a reply that had only calls."""
    excerpts: list[Excerpt] = field(default_factory=list)
    successors: dict[Part, Part | None] = field(default_factory=dict)

    def text_of(self, part: Part) -> str:
        return (self.parts[part].text or "") if part in self.parts else part.text

    def rewrite(self, part: Part, text: str, reason: str, ref: str | None = None) -> None:
        """A part that is already changed keeps the first reason."""
        self.parts[part] = self.parts.get(part, PartChange(text, reason, ref))._replace(text=text)

    def add(self, message: Message, before: Message, reason: str, ref: str | None = None) -> None:
        self.added.setdefault(before, []).append(MessageChange(None, message, reason, ref))

    def edited_messages(self) -> set[Message]:
        return {self.context.message_of[part] for part in self.parts} | self.openings.keys()
