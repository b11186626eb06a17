"""The texts that can be cut, as numbered lines. A line too long to be a unit is split into several."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from memcli.analysis.calls import COMMENT_KEYS
from memcli.analysis.importance import final_answer
from memcli.analysis.outcomes import Outcome
from memcli.model import JsonPath, Message, Part
from memcli.model.markers import find_digest
from memcli.pruning.edits import Block
from memcli.pruning.excerpts import texts_of
from memcli.pruning.view import View

Source = Literal["request", "answer", "remark", "notice", "digest", "argument", "result"]

_LINE = re.compile(
    r"\s*?[^\n]{1,300}(?:\n(?:[ \t\r]*\n)*|\Z)"
    r"|.{60,240}?(?:[.!?] |\\n|\}, ?|\u3002)"  # The end of a sentence, an escaped line, or a JSON record.
    r"|.{60,240}[ ,]|.{1,240}",
    re.DOTALL,
)
_SHORT_CHARS = 100
"""A text this short costs about as much as the marker that would replace it."""
_MOST_HEAD_ARGUMENTS = 4
_MARKUP_LINE = ("<", "```", "Action")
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
    is_complete: bool
    """Whether `lines` cover the whole text. Of very old texts, only the opening is considered."""
    fixed: list[int] = field(default_factory=list)
    """The lines that stay whenever the step stays in place."""


@dataclass
class Material:
    """Lines are numbered across all passages, so that what is known of them can be kept in flat lists."""

    passages: list[Passage] = field(default_factory=list)
    by_block: dict[Block, list[Passage]] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    owners: list[Passage] = field(default_factory=list)
    heads: dict[Part, list[int]] = field(default_factory=dict)
    """For each call, the lines that say what it was about."""

    def text_of(self, passage: Passage) -> str:
        return "".join(self.texts[passage.lines.start : passage.lines.stop])


def gather(view: View, horizon_tokens: int) -> Material:
    """Tool traffic counts up to `horizon_tokens` back from the end; before that, only what was said."""
    context = view.context
    outcomes = {part: o for o in context.outcomes for part in (o.exchange.call, o.exchange.result) if part}
    distant, tokens = set(), 0
    for block in reversed(view.blocks):
        if tokens > horizon_tokens:
            distant.add(block)
        tokens += sum(context.sizes[message] for message in block.messages if message not in view.critical)

    material = Material()
    media: dict[int, int] = {}  # Each is weighed as one line with no text.
    for block in view.blocks:
        age = len(context.transcript.steps) - block.step.step_number
        for message, part, source in _parts(block, view, block in distant):
            passages = []
            for path, text in texts_of(part).items():
                if source == "digest" and (marker := find_digest(text)):
                    text = text[marker.end() :].lstrip("\n")
                considered = text[:2000] if block in distant else text
                start = len(material.texts)
                material.texts += _LINE.findall(considered)
                if part.media_tokens:
                    media[len(material.texts)] = part.media_tokens
                    material.texts.append("")
                lines, whole = range(start, len(material.texts)), considered is text
                passages.append(Passage(block, message, part, path, source, outcomes.get(part), lines, age, whole))
                material.owners += [passages[-1]] * len(lines)
            if part.tool:
                material.heads[part] = _head(passages, material)
            for passage in passages:
                passage.fixed = _fixed(passage, material, view)
            material.passages += passages
            material.by_block.setdefault(block, []).extend(passages)
    material.sizes = context.tokens.of_texts(material.texts)
    for line, size in media.items():
        material.sizes[line] = size
    return material


def _parts(block: Block, view: View, is_distant: bool) -> Iterator[tuple[Message, Part, Source]]:
    answer = final_answer(block.step)
    for message in block.messages:
        for part in message.parts if message not in view.critical else ():
            if source := _source(part, message, message is answer):
                if not (is_distant and block.is_removable) or source in ("request", "answer", "digest"):
                    yield message, part, source


def _source(part: Part, message: Message, is_answer: bool) -> Source | None:
    if part.kind in ("thinking", "opaque"):
        return None
    if part.kind in ("call", "result"):
        return "argument" if part.kind == "call" else "result"
    if part.kind == "reminder" or message.kind in ("notice", "result"):
        return "notice"
    if message.kind in ("task", "digest"):
        return "request" if message.kind == "task" else "digest"
    return "answer" if is_answer else "remark"


def _head(passages: list[Passage], material: Material) -> list[int]:
    """The line that holds the call's target, or else its first few arguments."""
    passages = [p for p in passages if p.lines and not (p.path and p.path[-1] in COMMENT_KEYS)]
    if not passages or not (outcome := passages[0].outcome):
        return []
    target = outcome.call.files[0] if outcome.call.effect == "write" and outcome.call.files else outcome.call.target
    if opening := target.partition("\n")[0][:50]:
        for passage in passages:
            lines = passage.lines[::-1] if passage.part.kind == "text" else passage.lines[:5]
            if (line := next((line for line in lines if opening in material.texts[line]), None)) is not None:
                return [line]
    shallow = min(len(passage.path) for passage in passages)
    return [passage.lines[0] for passage in passages if len(passage.path) == shallow][:_MOST_HEAD_ARGUMENTS]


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
