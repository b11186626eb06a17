"""Facts and search hits for a terminal, without Rich, whose console takes longer to import than a search takes."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from typer import style

from memcli.memory.facts.fact import Fact
from memcli.memory.search.passages import VERDICTS, TextRange, excerpt
from memcli.memory.search.sequel import LABEL
from memcli.operations.recall import Hit, opener
from memcli.render.text import one_line, place

_INDENT = "   "
_EXCERPT_LINES, _MOST_NOTES = 3, 3


def hit_lines(hits: Sequence[Hit], width: int, *, colour: bool, show_scope: bool) -> Iterator[str]:
    for number, hit in enumerate(hits, 1):
        where = place(hit.source, hit.line)
        title = one_line(f"{number}. {hit.label if hit.origin == 'fact' else where or 'archive'}")
        details = [
            hit.key if hit.origin == "fact" else hit.label,
            (hit.timestamp or "")[:16].replace("T", " "),
            where if hit.origin == "fact" else "",
            f"{hit.copies} copies" if hit.copies > 1 else "",
            f"in {place(hit.scope)}" if show_scope and hit.scope else "",
        ]
        about = one_line(" · ".join(filter(None, details)))
        gap = "  " if len(title) + len(about) + 2 <= width else f"\n{_INDENT}"
        if number > 1:
            yield ""
        yield style(title, bold=True) + gap + style(about, dim=True) if colour else title + gap + about
        yield from _body(hit, max(width - len(_INDENT), 20), colour)
        if hit.ref:
            yield f"{_INDENT}cut by pruning; whole text: memcli show {hit.ref}"
    if command := next(filter(None, (opener(hit, place(hit.source, home=False)) for hit in hits)), ""):
        yield ""
        yield one_line(f"To read around a hit: {command}")


def _body(hit: Hit, width: int, colour: bool) -> Iterator[str]:
    """The passage, and below it how the matter ended, with the texts that match most."""
    labels = list(LABEL.finditer(hit.text)) if hit.origin == "transcript" else []
    ends = [*(label.start() for label in labels), len(hit.text)]
    yield from (_INDENT + line for line in _snippet(hit, (0, ends[0]), "", width, colour))
    notes = list(zip(labels, ends[1:], strict=True))
    ending = next((label.start() for label in labels if label[1] == "in the end"), None)

    def claim(note: tuple[re.Match[str], int]) -> tuple[bool, bool, int]:
        label, end = note
        matches = sum(label.end() <= start < end for start, _ in hit.matches)
        return label.start() == ending, label[1] in VERDICTS, matches

    for label, end in sorted(sorted(notes, key=claim, reverse=True)[:_MOST_NOTES], key=notes.index):
        lines = _snippet(hit, (label.end(), end), label[0], width - 2, colour)
        yield from (f"{_INDENT}{'  ' if number else '> '}{line}" for number, line in enumerate(lines))


def _snippet(hit: Hit, span: TextRange, label: str, width: int, colour: bool) -> list[str]:
    first, last = span
    inside = [(start - first, end - first) for start, end in hit.matches if first <= start < last]
    # A last reply opens with its verdict.
    anchors = [] if "[in the end" in label else inside
    text, _ = excerpt(hit.text[first:last], anchors, max((width - 8) * _EXCERPT_LINES - len(label), width))
    lines = textwrap.wrap(one_line(label + text), width, break_on_hyphens=False)
    words = sorted({hit.text[first + start : first + end] for start, end in inside}, key=len, reverse=True)
    if not (colour and words):
        return lines
    # Wrapping moves the words, so they are found again. One inside a longer lower-case word is not a match.
    pattern = re.compile("|".join(f"{'(?<![a-z])' * word[0].islower()}{re.escape(word)}(?![a-z])" for word in words))
    return [pattern.sub(lambda match: style(match[0], fg="yellow", bold=True), line) for line in lines]


def fact_lines(facts: Iterable[Fact], width: int) -> Iterator[str]:
    for fact in facts:
        labels = (
            fact.kind,
            fact.key and f"key {fact.key}",
            "pinned" * fact.pinned,
            fact.status if fact.status != "current" else fact.expires and f"until {fact.expires[:10]}",
            fact.created[:10],
            fact.tags and f"tags {', '.join(fact.tags)}",
            place(fact.source, fact.line),
        )
        yield one_line(f"#{fact.id} {' · '.join(label for label in labels if label)}")
        yield from (
            f"   {line}" for line in textwrap.wrap(one_line(fact.text), max(width - 3, 20), break_on_hyphens=False)
        )
