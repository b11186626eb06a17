"""What selection can keep or cut."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from memcli.analysis.tasks import Task
from memcli.model import Part
from memcli.pruning.edits import Block

Style = Literal[
    "request",  # typed by the user, and so never moved into a digest
    "prose",  # the agent's own words
    "record",  # one line that says what a call did
    "quoted",  # text of a tool's, which a digest quotes under its record
    "names",  # the names in such a text, one to a segment
]


@dataclass(slots=True, eq=False)
class Text:
    """One text, in segments that add up to it: sentences in prose, and lines elsewhere."""

    block: Block
    part: Part | None
    """The part that it is the text of. None if it only exists in a digest."""
    style: Style
    segments: list[str]
    tokens_per_char: float
    age_steps: int
    caption: str = ""
    """What a digest says before it quotes this, if a call's record alone would mislead."""


@dataclass(slots=True, eq=False)
class Piece:
    """Segments that only make sense together."""

    text: Text
    segments: Sequence[int]
    base: float
    """The score of its part, as `inspect` shows it."""
    features: dict[str, float] = field(default_factory=dict)
    """By the name of their weight in `Weights`."""
    needs: list["Piece"] = field(default_factory=list)
    """What must stay if this does: the record above a quotation, the outcome of a request."""
    sources: Sequence["Piece"] = ()
    """For a list of names, the pieces that they are taken from."""
    score: float = 0.0

    @property
    def content(self) -> str:
        return "".join(map(self.text.segments.__getitem__, self.segments))

    @property
    def is_verdict(self) -> bool:
        return "ending" in self.features or "error" in self.features


@dataclass(eq=False)
class TaskPieces:
    task: Task
    requests: list[Piece] = field(default_factory=list)
    remarks: list[list[Piece]] = field(default_factory=list)
    """Those of each text that the agent wrote, in order. The last says how the task ended."""
    records: list[Piece] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class CallPieces:
    """Of one call, whether it is still there or an earlier digest recorded it."""

    task: TaskPieces
    record: Piece
    files: tuple[str, ...]
    remark: list[Piece]
    """What the agent said last before it."""
    replaced: str = ""
    """The text that it took out of a file."""
    written: list[Piece] = field(default_factory=list)
    output: list[Piece] = field(default_factory=list)

    @property
    def line(self) -> str:
        return self.record.text.segments[0]


@dataclass(slots=True, eq=False)
class Intact:
    """A block that stays in its place, or with `part`, one of its large parts that stays whole."""

    block: Block
    part: Part | None
    tokens: int
    score: float
    large_parts: Sequence[Part] = ()
    """The parts of the block that may still be shortened, and which `tokens` leaves out."""
    is_optional: bool = False
    """Whether it stands apart from the unbroken run of newest steps, for its size or its purpose."""
    markers: int = 0
    """How many of its parts end in a marker, from an earlier prune or unless they stay whole in this one."""


@dataclass
class Selection:
    segments: dict[Text, set[int]] = field(default_factory=dict)
    blocks: set[Block] = field(default_factory=set)
    parts: set[Part] = field(default_factory=set)
