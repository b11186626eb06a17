"""What a strategy can propose. Markers, references and provider rules are the engine's business."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memcli.model import Message, Part, Step


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """Messages that can only be removed together: a step without its notices, or one notice."""

    step: Step
    messages: tuple[Message, ...]
    is_removable: bool


class Shorten(NamedTuple):
    """Keep only an excerpt of a part. A call is never shortened: a model could copy the marker into a file."""

    part: Part
    kept: str
    reason: str


class Fold(NamedTuple):
    """Replace consecutive blocks by one message: a marker, then `body`."""

    blocks: Sequence[Block]
    reason: str
    body: str = ""
    verb: Literal["removed", "folded", "summarized"] = "removed"
    by_importance: bool = False
    """Whether the report gives each message's own rating before `reason`."""


class DropThinking(NamedTuple):
    """Remove a block of signed thinking."""

    part: Part
    reason: str


class Brief(NamedTuple):
    """Put the remembered facts in a scratchpad step, in place of any that an earlier prune put there."""

    text: str


Edit = Shorten | Fold | DropThinking | Brief


def runs(blocks: Iterable[Block], wanted: Callable[[Block], bool]) -> list[list[Block]]:
    """The unbroken runs of blocks that are wanted and can be removed."""
    found: list[list[Block]] = [[]]
    for block in blocks:
        if block.is_removable and wanted(block):
            found[-1].append(block)
        elif found[-1]:
            found.append([])
    return [run for run in found if run]
