"""What a strategy can propose. Markers, references and provider rules are the engine's business."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memcli.model import Message, Part, Step
from memcli.model.markers import Note


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """Messages that can only be removed together: a step without its notices, or one notice."""

    step: Step
    messages: tuple[Message, ...]
    is_removable: bool
    has_calls: bool


class Excerpt(NamedTuple):
    """Where a kept text came from: the segments of a text, and the indexes of those that were chosen."""

    source: Part | Block
    """The part that has the text, or the block in which one part has."""
    segments: Sequence[str]
    indexes: Collection[int]


class Shorten(NamedTuple):
    """Keep only an excerpt of a part. A call is never shortened: a model could copy the marker into a file."""

    part: Part
    kept: str
    reason: str
    excerpt: Excerpt | None = None
    """It is not needed if `kept` is the opening of the part."""


class ShortenNote(NamedTuple):
    """Keep only these records in a note that an earlier prune put at the end of a result."""

    part: Part
    note: Note
    records: str


class Fold(NamedTuple):
    """Remove consecutive blocks. What is kept of them goes to whichever role it belongs in."""

    blocks: Sequence[Block]
    reason: str
    said: str = ""
    """The assistant's own sentences."""
    records: str = ""
    """What the calls did, for a note in a neighbouring result."""
    plain_records: str = ""
    """The same with no text of a tool's, for a notice where there is no such result."""
    summary: str = ""
    """Stands in their place, in the assistant's role."""
    by_importance: bool = False
    """Whether the report gives each message's own rating before `reason`."""
    excerpts: Sequence[Excerpt] = ()
    """What `said` and `records` quote."""
    plain_excerpts: Sequence[Excerpt] = ()
    """What `said` and `plain_records` quote."""

    @property
    def messages(self) -> list[Message]:
        return [message for block in self.blocks for message in block.messages]


class DropThinking(NamedTuple):
    """Remove a block of signed thinking."""

    part: Part
    reason: str


class Brief(NamedTuple):
    """Put the remembered facts in a scratchpad step, in place of any that an earlier prune put there."""

    text: str


Edit = Shorten | ShortenNote | Fold | DropThinking | Brief


def is_outside_records(message: Message) -> bool:
    """Some messages are read from a file without being records of it. No edit can take one out, or go before it."""
    return message.record is None and bool(message.line)


def runs(blocks: Iterable[Block], wanted: Callable[[Block], bool]) -> list[list[Block]]:
    """The unbroken runs of blocks that are wanted and can be removed."""
    found: list[list[Block]] = [[]]
    for block in blocks:
        if block.is_removable and wanted(block):
            found[-1].append(block)
        elif found[-1]:
            found.append([])
    return [run for run in found if run]
