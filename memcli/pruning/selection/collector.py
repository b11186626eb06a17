"""Collecting the pieces of a transcript, while its blocks are read in order."""

from memcli.analysis import weights
from memcli.analysis.calls import CallInfo
from memcli.analysis.context import Context
from memcli.model import Part
from memcli.model.markers import Note
from memcli.pruning.edits import Block
from memcli.pruning.selection.features import ONLY_IF_NEEDED, doublings
from memcli.pruning.selection.pieces import CallPieces, Piece, Style, TaskPieces, Text

USUAL_CALL_TOKENS = 50
_MOST_SMALL_TOKENS = 150
_SMALL_CALLS = 50
"""A call is small if the room would hold this many like it."""
_TOKENS_PER_CHAR = 0.28
"""An estimate, for text that is not a part of its own."""


class Collector:
    block: Block
    task: TaskPieces
    age_steps: int
    is_near: bool
    is_reached: bool
    """These are about the block that is being read. One that is not reached is too far back for more than its gist."""

    def __init__(self, context: Context, room: int) -> None:
        self.context = context
        self.small_tokens = min(max(room // _SMALL_CALLS, USUAL_CALL_TOKENS), _MOST_SMALL_TOKENS)
        """Calls up to this size stay real if anything is kept of them. Larger ones may leave a record."""
        self.pieces: list[Piece] = []
        self.texts: dict[Block, list[Text]] = {}
        """In the order in which they were written."""
        self.steps: dict[Block, Piece] = {}
        """What keeps each block in its place."""
        self.calls: list[CallPieces] = []
        self.note: tuple[Part, Note] | None = None
        """The note that is being read, if any, and the result that holds it."""

    def score(self, purpose: weights.Purpose) -> float:
        return purpose.score(self.age_steps, self.task.task.is_completed)

    def new_text(self, part: Part | None, style: Style, segments: list[str] | None = None) -> Text:
        tokens = self.context.tokens.of_part(part) - part.media_tokens if part else 0
        density = tokens / len(part.text) if part and part.text else _TOKENS_PER_CHAR
        text = Text(self.block, part, style, segments or [], density, self.age_steps, self.is_near, self.note)
        self.texts.setdefault(self.block, []).append(text)
        return text

    def add_in_place(self, pieces: list[Piece]) -> None:
        """Pieces that can only stay in their own message."""
        for piece in pieces:
            piece.needs.append(self.step(self.block))
        self.pieces += pieces

    def add_call(self, line: str, info: CallInfo, tool: str, score: float) -> CallPieces:
        record = Piece(self.new_text(None, "record", [line]), [0], score)
        record.text.is_plain = self.note is None  # A tool's output can imitate a note.
        record.text.changed = info.changed if info.effect == "write" else ()
        call = CallPieces(self.task, info, tool, record, self.task.remarks[-1] if self.task.remarks else [])
        self.pieces.append(record)
        self.calls.append(call)
        self.task.calls.append(call)
        return call

    def step(self, block: Block) -> Piece:
        """The piece that keeps the block in its place. Its content is that of the calls."""
        if block not in self.steps:
            calls = [part.text for message in block.messages for part in message.parts if part.tool]
            content, tokens = "\n".join(calls), self.call_tokens(block)
            text = Text(block, None, "step", [content], tokens / (len(content) or 1), self.age_of(block), self.is_near)
            size = doublings(tokens / (len(calls) or 1), USUAL_CALL_TOKENS)
            self.steps[block] = Piece(text, [0], ONLY_IF_NEEDED, {"call_size": size})
            self.pieces.append(self.steps[block])
        return self.steps[block]

    def age_of(self, block: Block) -> int:
        return self.context.ratings[block.messages[0].parts[0]].age_steps

    def call_tokens(self, block: Block) -> int:
        calls = (part for message in block.messages for part in message.parts if part.tool)
        return sum(map(self.context.tokens.of_part, calls))
