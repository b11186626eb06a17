"""Facts and search hits for a terminal, without Rich, whose console takes longer to import than a search takes."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from typer import style

from memcli.memory.facts.fact import Fact
from memcli.memory.search.passages import excerpt
from memcli.render.text import one_line, place

if TYPE_CHECKING:
    from memcli.operations.recall import Hit

_INDENT = "   "
_EXCERPT_LINES = 3


def hit_lines(hits: "Sequence[Hit]", width: int, *, colour: bool, show_scope: bool) -> Iterator[str]:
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
        yield from (_INDENT + line for line in _snippet(hit, max(width - len(_INDENT), 20), colour))
        if hit.ref:
            yield f"{_INDENT}cut by pruning; whole text: memcli show {hit.ref}"


def _snippet(hit: "Hit", width: int, colour: bool) -> list[str]:
    text, matches = excerpt(hit.text, hit.matches, (width - 8) * _EXCERPT_LINES)
    lines = textwrap.wrap(one_line(text), width, break_on_hyphens=False)
    words = sorted({text[start:end] for start, end in matches}, key=len, reverse=True)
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
