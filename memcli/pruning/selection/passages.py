"""The texts that can be cut, as numbered lines. A line too long to be a unit is split into several."""

import re
from dataclasses import dataclass, field
from typing import Literal

from memcli.analysis.calls import COMMENT_KEYS, SHELL_KEYS
from memcli.analysis.importance import final_answer
from memcli.analysis.outcomes import Outcome
from memcli.model import JsonPath, Message, Part
from memcli.model.markers import find_digest
from memcli.pruning.edits import Block
from memcli.pruning.excerpts import texts_of
from memcli.pruning.selection.lines import LINE_CHARS, split_coarsely, split_lines
from memcli.pruning.view import View

Source = Literal[
    "request",  # typed by the user
    "answer",  # the reply that ends a turn
    "remark",  # any other text of the agent's
    "notice",
    "digest",
    "command",
    "argument",
    "written",  # text that the agent put into a file
    "replaced",  # text that an edit took out of a file
    "echo",  # the file as a tool showed it after an edit
    "worked",  # a read of a file that the agent changes
    "read",  # a read of any other file
    "output",
]
FILE_TEXT: tuple[Source, ...] = ("written", "echo", "worked", "read")
"""These are only of use in unbroken runs."""

_SPENT = ("duplicate", "polled", "superseded", "resolved")
_REPLACED_KEYS = ("old_string", "old_str", "oldText", "old_text", "old")
_DETAILED_TOKENS = 350_000
"""Tool traffic further back than this is kept or cut in stretches, which bounds the work."""
_SHORT_CHARS = 100
"""A text this short costs about as much as the marker that would replace it."""
_MOST_RECEIPT_LINES = 3
_MOST_HEAD_ARGUMENTS = 4
_MARKUP_LINE = ("<", "```", "Action")
_ENTRY_START = re.compile(r"(?<=\n)(?![> \n])")
_EXIT_LINE = re.compile(r"exit(?:ed with)? (?:code|status)|returncode", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Passage:
    """One text: a part's, or one string of a call's arguments."""

    block: Block
    message: Message
    part: Part
    path: JsonPath
    source: Source
    outcome: Outcome | None
    lines: range
    age: int
    """In steps; the newest step has age 0."""
    fixed: list[int] = field(default_factory=list)
    """The lines that stay whenever the step stays in place."""

    @property
    def is_spent(self) -> bool:
        """Whether it costs the agent nothing to lose."""
        if self.part.kind == "result":
            return self.outcome is not None and self.outcome.status in _SPENT
        return self.part.kind == "reminder"


@dataclass
class Material:
    """Lines are numbered across all passages, so that what is known of them can be kept in flat lists."""

    passages: list[Passage] = field(default_factory=list)
    by_block: dict[Block, list[Passage]] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    readable: list[str] = field(default_factory=list)
    """The same, with stretches left blank."""
    sizes: list[int] = field(default_factory=list)
    owners: list[Passage] = field(default_factory=list)
    heads: dict[Part, list[int]] = field(default_factory=dict)
    """For each call, the lines that say what it was about."""

    def text_of(self, passage: Passage) -> str:
        return "".join(self.texts[passage.lines.start : passage.lines.stop])


def gather(view: View, horizon_tokens: int) -> Material:
    """Tool traffic counts up to `horizon_tokens` back from the end; before that, only what was said."""
    gatherer = _Gatherer(view)
    sizes = [sum(view.context.sizes[m] for m in block.messages if m not in view.critical) for block in view.blocks]
    distance = sum(sizes)
    for block, size in zip(view.blocks, sizes, strict=True):
        distance -= size
        gatherer.add(block, distance > _DETAILED_TOKENS, distance > max(horizon_tokens, _DETAILED_TOKENS))
    return gatherer.finish()


class _Gatherer:
    def __init__(self, view: View) -> None:
        outcomes = view.context.outcomes
        self._view = view
        self._outcomes = {part: o for o in outcomes for part in (o.exchange.call, o.exchange.result) if part}
        self._changed = {_file_name(file) for o in outcomes if o.call.effect == "write" for file in o.call.files}
        self._material = Material()
        self._media: dict[int, int] = {}
        """Each image or document is weighed as one line with no text."""

    def add(self, block: Block, is_old: bool, is_distant: bool) -> None:
        answer = final_answer(block.step)
        for message in block.messages:
            is_said = message is answer or message.kind in ("task", "digest")
            if message in self._view.critical or (is_distant and block.is_removable and not is_said):
                continue
            for part in message.parts:
                if part.kind not in ("thinking", "opaque"):
                    self._add_part(
                        block,
                        message,
                        part,
                        _source(part, message, answer),
                        is_old and message.kind not in ("task", "digest"),
                    )

    def finish(self) -> Material:
        material = self._material
        material.readable = [text if len(text) <= LINE_CHARS else "" for text in material.texts]
        material.sizes = self._view.context.tokens.of_texts(material.texts)
        for line, size in self._media.items():
            material.sizes[line] = size
        return material

    def _add_part(self, block: Block, message: Message, part: Part, source: Source, is_old: bool) -> None:
        material, outcome = self._material, self._outcomes.get(part)
        age = len(self._view.context.transcript.steps) - block.step.step_number
        is_copy = part.kind == "result" and outcome is not None and outcome.status == "duplicate"
        is_coarse = (is_old or is_copy) and not part.failed and not (part.kind == "text" and part.tool)
        passages = []
        for path, text in _entries(part.text) if source == "digest" else texts_of(part).items():
            start = len(material.texts)
            material.texts += split_coarsely(text, 3 if source == "answer" else 1) if is_coarse else split_lines(text)
            if part.media_tokens:
                self._media[len(material.texts)] = part.media_tokens
                material.texts.append("")
            lines = range(start, len(material.texts))
            source = _tool_source(part, path, outcome, self._changed) if outcome else source
            passages.append(Passage(block, message, part, path, source, outcome, lines, age))
            material.owners += [passages[-1]] * len(lines)
        if part.tool:
            material.heads[part] = _head(passages, material)
        for passage in passages:
            passage.fixed = _fixed(passage, material, self._view)
        material.passages += passages
        material.by_block.setdefault(block, []).extend(passages)


def _entries(digest: str) -> list[tuple[JsonPath, str]]:
    """Each entry of an earlier digest is a passage of its own, so that no quoted line is kept without its call."""
    marker = find_digest(digest)
    return [((), entry) for entry in _ENTRY_START.split(digest[marker.end() if marker else 0 :].lstrip("\n"))]


def _source(part: Part, message: Message, answer: Message | None) -> Source:
    if part.kind == "result":
        return "output"
    if part.kind == "reminder" or message.kind in ("notice", "result"):
        return "notice"
    if message.kind in ("task", "digest"):
        return "request" if message.kind == "task" else "digest"
    return "answer" if message is answer else "remark"


def _tool_source(part: Part, path: JsonPath, outcome: Outcome, changed: set[str]) -> Source:
    call = outcome.call
    if part.kind != "result":
        if call.effect == "write":
            return "replaced" if path and path[-1] in _REPLACED_KEYS else "written"
        return "command" if path and path[0] in SHELL_KEYS else "argument"
    if part.failed or not call.files:
        return "output"
    if call.effect == "write":
        return "echo" if part.text.count("\n") > _MOST_RECEIPT_LINES else "output"
    return "worked" if changed.intersection(map(_file_name, call.files)) else "read"


def _file_name(path: str) -> str:
    """The same file is named by absolute and by relative paths."""
    return path.rpartition("/")[2]


def _head(passages: list[Passage], material: Material) -> list[int]:
    """The line that holds the call's target, or else its first few arguments."""
    passages = [p for p in passages if p.lines and not (p.path and p.path[-1] in COMMENT_KEYS)]
    if not passages or not (outcome := passages[0].outcome):
        return []
    target = outcome.call.files[0] if outcome.call.effect == "write" and outcome.call.files else outcome.call.target
    if opening := target.partition("\n")[0][:50]:
        for passage in passages:
            lines = passage.lines[::-1] if passage.part.kind == "text" else passage.lines[:5]
            if (
                line := next(
                    (
                        line
                        for line in lines
                        if opening in material.texts[line] and len(material.texts[line]) <= LINE_CHARS
                    ),
                    None,
                )
            ) is not None:
                return [line]
    shallow = min(len(passage.path) for passage in passages)
    first_lines = [passage.lines[0] for passage in passages if len(passage.path) == shallow]
    return first_lines[: _MOST_HEAD_ARGUMENTS if shallow == 1 else 1]


def _fixed(passage: Passage, material: Material, view: View) -> list[int]:
    """What a reader needs to tell what the text was: its markup, its opening tag, the sign of its failure."""
    part, lines, texts = passage.part, passage.lines, material.texts
    is_short = len(lines) < 10 and len(material.text_of(passage)) <= _SHORT_CHARS and not part.media_tokens
    if is_short or part not in view.editable:
        return list(lines)
    fixed = [line for line in material.heads.get(part, ()) if line in lines]
    if part.kind == "text" and part.tool:
        fixed += [line for line in lines if texts[line].startswith(_MARKUP_LINE)][-8:]
    elif part.failed:
        fixed += [line for line in (*lines[:4], *lines[-2:]) if _EXIT_LINE.search(texts[line])][:1] or lines[:1]
    if passage.source == "notice" or (part.kind == "result" and part.call_id is None):
        fixed += lines[:1]
    return fixed
