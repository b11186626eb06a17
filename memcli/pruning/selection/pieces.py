"""What selection can keep or cut."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from memcli.analysis.calls import CallInfo
from memcli.analysis.tasks import Task
from memcli.model import Part
from memcli.model.markers import Note
from memcli.pruning.edits import Block

Style = Literal[
    "step",  # a step in its place, with its calls whole and its texts cut to nothing
    "message",  # the user's words, a notice or a summary, which can only stay in its own message
    "prose",  # the agent's own words
    "record",  # one line that says what a call did, if its step goes
    "quoted",  # text of a tool's, in its result or under the record of its call
]


@dataclass(slots=True, eq=False)
class Text:
    """One text, in segments that add up to it: sentences in prose, and lines elsewhere."""

    block: Block
    part: Part | None
    """The part that it is the text of, if that can be shortened to some of its segments."""
    style: Style
    segments: list[str]
    tokens_per_char: float
    age_steps: int
    is_near: bool = True
    """Whether it is recent enough for its names to count."""
    note: tuple[Part, Note] | None = None
    """The note that an earlier prune wrote it in, and the result that holds that."""
    changed: tuple[str, ...] = ()
    """For the record of a change, its files."""
    is_plain: bool = False
    """Whether a notice may hold it: a record, or the user's words, that no tool can have written."""
    announcements: frozenset[int] = frozenset()
    """The segments that only say what the agent is about to do."""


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
    """What must stay if this does: the call above a result, the outcome of a request."""
    shape: Literal["", "lines", "data", "file"] = ""
    """For a tool's text other than a verdict: a run of lines, a value of JSON, or a file or its outline."""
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
    calls: list["CallPieces"] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    steps: list[Piece] = field(default_factory=list)
    """Those of the agent: with calls, or with words that a prune may remove."""
    anchor: Piece | None = None
    """A step with a call, which stays if any of the agent's words do, lest the turn be talk alone."""
    has_protected_call: bool = False
    interruption: Piece | None = None


@dataclass(slots=True, eq=False)
class CallPieces:
    """Of one call, whether it is still there or an earlier prune recorded it."""

    task: TaskPieces
    info: CallInfo
    tool: str
    record: Piece
    remark: list[Piece]
    """What the agent said last before it."""
    is_resolved: bool = False
    """Whether it failed, and the same call worked later."""
    is_todo_list: bool = False
    has_user_words: bool = False
    output: list[Piece] = field(default_factory=list)

    @property
    def line(self) -> str:
        return self.record.text.segments[0]

    @property
    def acts(self) -> bool:
        """Whether it does more than look at something or change a file."""
        return self.info.effect in ("other", "poll") and not (self.is_todo_list or self.has_user_words)


@dataclass(slots=True, eq=False)
class Intact:
    """A block that stays in place with `parts` whole, or with `is_addition`, one more large part of such a block."""

    block: Block
    parts: Sequence[Part]
    tokens: int
    score: float
    is_addition: bool = False
    is_optional: bool = False
    """Whether it stands apart from the unbroken run of newest steps, for its size or its purpose."""


@dataclass
class Selection:
    segments: dict[Text, set[int]] = field(default_factory=dict)
    blocks: set[Block] = field(default_factory=set)
    """Those that stay in place."""
    parts: set[Part] = field(default_factory=set)
    """Those that stay whole."""
