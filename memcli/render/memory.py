"""Facts and search hits for a terminal, without Rich, whose console takes longer to import than a search takes."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from typer import style

from memcli.memory.facts.fact import Fact
from memcli.memory.search.passages import VERDICTS, TextRange, excerpt
from memcli.memory.search.sequel import LABEL
from memcli.operations.recall import Hit, opener
from memcli.render.text import one_line, place

_INDENT = "   "
_EXCERPT_LINES = 3
_MOST_SEQUELS = 3
_ENDING = "in the end"


class _Sequel(NamedTuple):
    """A labelled text that follows a hit's passage and tells how the matter went on."""

    label: str
    relation: str
    span: TextRange


def hit_lines(hits: Sequence[Hit], width: int, *, colour: bool, show_scope: bool) -> Iterator[str]:
    for number, hit in enumerate(hits, 1):
        if number > 1:
            yield ""
        yield _heading(number, hit, width, colour, show_scope)
        yield from _body(hit, max(width - len(_INDENT), 20), colour)
        if hit.ref:
            yield f"{_INDENT}cut by pruning; whole text: memcli show {hit.ref}"
    commands = (opener(hit, place(hit.source, home=False)) for hit in hits)
    if command := next(filter(None, commands), ""):
        yield ""
        yield one_line(f"To read around a hit: {command}")


def _heading(number: int, hit: Hit, width: int, colour: bool, show_scope: bool) -> str:
    where = place(hit.source, hit.line)
    when = (hit.timestamp or "")[:16].replace("T", " ")
    if hit.origin == "fact":
        name, details = hit.label, [hit.key, when, where]
    else:
        name, details = where or "archive", [hit.label, when]
    if hit.copies > 1:
        details.append(f"{hit.copies} copies")
    if show_scope and hit.scope:
        details.append(f"in {place(hit.scope)}")
    title, about = one_line(f"{number}. {name}"), one_line(" · ".join(filter(None, details)))
    gap = "  " if len(title) + len(about) + 2 <= width else f"\n{_INDENT}"
    if colour:
        title, about = style(title, bold=True), style(about, dim=True)
    return title + gap + about


def _body(hit: Hit, width: int, colour: bool) -> Iterator[str]:
    """The passage, and below it how the matter ended, with the texts that match most."""
    labels = list(LABEL.finditer(hit.text)) if hit.origin == "transcript" else []
    passage_end, *ends = *(label.start() for label in labels), len(hit.text)
    yield from (_INDENT + line for line in _snippet(hit, (0, passage_end), "", width, colour))
    sequels = [_Sequel(label[0], label[1], (label.end(), end)) for label, end in zip(labels, ends, strict=True)]
    ending = next((sequel for sequel in sequels if sequel.relation == _ENDING), None)

    def priority(sequel: _Sequel) -> tuple[bool, bool, int]:
        matches = sum(start in range(*sequel.span) for start, _ in hit.matches)
        return sequel is ending, sequel.relation in VERDICTS, matches

    shown = sorted(sequels, key=priority, reverse=True)[:_MOST_SEQUELS]
    for sequel in filter(shown.__contains__, sequels):
        # A last reply opens with its verdict.
        lines = _snippet(hit, sequel.span, sequel.label, width - 2, colour, from_start=sequel.relation == _ENDING)
        yield from (f"{_INDENT}{'  ' if number else '> '}{line}" for number, line in enumerate(lines))


def _snippet(hit: Hit, span: TextRange, label: str, width: int, colour: bool, *, from_start: bool = False) -> list[str]:
    first, last = span
    inside = [(start - first, end - first) for start, end in hit.matches if first <= start < last]
    anchors = [] if from_start else inside
    text, _ = excerpt(hit.text[first:last], anchors, max((width - 8) * _EXCERPT_LINES - len(label), width))
    lines = textwrap.wrap(one_line(label + text), width, break_on_hyphens=False)
    words = sorted({hit.text[first + start : first + end] for start, end in inside}, key=len, reverse=True)
    if not (colour and words):
        return lines
    # Wrapping moves the words, so they are found again.
    pattern = re.compile("|".join(map(_as_whole_word, words)))
    return [pattern.sub(lambda match: style(match[0], fg="yellow", bold=True), line) for line in lines]


def _as_whole_word(word: str) -> str:
    """A pattern that misses the word inside a longer lower-case one, but finds it as a part of a camelCase name."""
    before = "(?<![a-z])" if word[0].islower() else ""
    return f"{before}{re.escape(word)}(?![a-z])"


def fact_lines(facts: Iterable[Fact], width: int) -> Iterator[str]:
    for fact in facts:
        yield one_line(f"#{fact.id} {' · '.join(filter(None, _labels(fact)))}")
        for line in textwrap.wrap(one_line(fact.text), max(width - len(_INDENT), 20), break_on_hyphens=False):
            yield _INDENT + line


def _labels(fact: Fact) -> Iterator[str]:
    yield fact.kind
    if fact.key:
        yield f"key {fact.key}"
    if fact.pinned:
        yield "pinned"
    if fact.status != "current":
        yield fact.status
    elif fact.expires:
        yield f"until {fact.expires[:10]}"
    yield fact.created[:10]
    if fact.tags:
        yield f"tags {', '.join(fact.tags)}"
    yield place(fact.source, fact.line)
