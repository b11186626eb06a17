"""A message's text as a page shows it: readable arguments, and what a prune kept of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from memcli.jsonfile.values import compact, parse
from memcli.model.markers import GAP, without_marker

_DEEPEST = 6
_SENTENCE_END = re.compile(r"(?<=\n)|(?<=\D[.!?] )")
_LINE_NUMBER = re.compile(r"\A *\d+[→\t]")
_LEAST_QUOTED = 16
"""A shorter piece can be in a digest by chance."""


class Stretch(NamedTuple):
    text: str
    is_kept: bool


def readable_call(text: str) -> str:
    """Each argument under its name, with real line breaks. A message has its prose, and a line for each call."""
    return _arguments(text) or "\n".join(_arguments(line) or line for line in text.split("\n"))


def _arguments(text: str) -> str:
    with suppress(ValueError, RecursionError):
        if text.startswith("{") and isinstance(value := parse(text), dict):
            return "\n".join(line for name, own in value.items() for line in _fields(name, own, 0))
    return ""


def _fields(name: str, value: object, depth: int) -> Iterator[str]:
    if value and depth < _DEEPEST and isinstance(value, dict | list):
        for key, own in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _fields(f"{name}.{key}", own, depth + 1)
    else:
        text = value if isinstance(value, str) else compact(value)
        yield f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"


def stretches(original: str, shortened: str) -> list[Stretch]:
    """The original, split into what is kept and what is cut. Kept text is verbatim and in order, between gaps."""
    found: list[Stretch] = []
    done = 0

    def add(end: int, is_kept: bool) -> None:
        nonlocal done
        text, done = original[done:end], end
        if found and (found[-1].is_kept == is_kept or not text.strip()):
            found[-1] = Stretch(found[-1].text + text, found[-1].is_kept)
        elif text:
            found.append(Stretch(text, is_kept))

    for fragment in without_marker(shortened).split(GAP):
        is_whole = original.find(fragment.strip(), done) >= 0
        for piece in map(str.strip, [fragment] if is_whole else map(without_marker, fragment.split("\n"))):
            if (piece := piece.removesuffix(GAP).rstrip()) and (start := _place(original, piece, done)) >= 0:
                add(start, False)
                add(start + len(piece), True)
    add(len(original), False)
    return found


def quoted(original: str, digest: str) -> list[Stretch]:
    """A removed text, split into the lines and sentences that its digest quotes, and the rest."""
    pieces = filter(None, _SENTENCE_END.split(original))
    groups = groupby(
        pieces, lambda piece: len(own := _LINE_NUMBER.sub("", piece).strip()) >= _LEAST_QUOTED and own in digest
    )
    found = [Stretch("".join(group), is_kept) for is_kept, group in groups]
    return found if any(stretch.is_kept for stretch in found) else []


def _place(text: str, piece: str, start: int) -> int:
    """As whole lines if it can be, so that `item 1` is not found in `item 10`."""
    if text.startswith(f"{piece}\n", start):
        return start
    as_lines = text.find(f"\n{piece}\n", start)
    return as_lines + 1 if as_lines >= 0 else text.find(piece, start)


def fair_share(lengths: Sequence[int], room: int) -> int | None:
    """The length to which the longest texts must be held for all to fit. None if they fit whole."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - done)):
            return share
        room -= length
    return None
