"""A message's text as a page shows it: readable arguments, and what a prune kept of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memcli.jsonfile.values import compact, parse

_DEEPEST = 6


class Stretch(NamedTuple):
    text: str
    is_kept: bool


def readable_call(text: str) -> str:
    """Each argument under its name, with real line breaks. A message has its prose, and a line for each call."""
    if whole := _arguments(text):
        return whole + text[len(text.rstrip()) :]
    return "\n".join(_arguments(line) or line for line in text.split("\n"))


def _arguments(text: str) -> str:
    if not text.startswith("{"):
        return ""
    try:
        arguments = parse(text)
    except (ValueError, RecursionError):
        return ""
    if not isinstance(arguments, dict):
        return ""
    return "\n".join(line for name, value in arguments.items() for line in _fields(name, value, 0))


def _fields(name: str, value: object, depth: int) -> Iterator[str]:
    if value and depth < _DEEPEST and isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value, 1)
        for key, member in members:
            yield from _fields(f"{name}.{key}", member, depth + 1)
    else:
        text = value if isinstance(value, str) else compact(value)
        yield f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"


def stretches(text: str, kept: Sequence[range]) -> list[Stretch]:
    """The text, split into what is kept and what is cut. White space alone goes with the stretch before it."""
    found: list[Stretch] = []

    def add(piece: str, is_kept: bool) -> None:
        if found and (found[-1].is_kept == is_kept or not piece.strip()):
            found[-1] = Stretch(found[-1].text + piece, found[-1].is_kept)
        elif piece:
            found.append(Stretch(piece, is_kept))

    done = 0
    for one in kept:
        add(text[done : one.start], False)
        add(text[one.start : one.stop], True)
        done = one.stop
    add(text[done:], False)
    return found


def first_chars(marked: Sequence[Stretch], chars: int) -> list[Stretch]:
    found = []
    for text, is_kept in marked:
        if chars > 0:
            found.append(Stretch(text[:chars], is_kept))
        chars -= len(text)
    return found


def fair_share(lengths: Sequence[int], room: int) -> int | None:
    """The length to which the longest texts must be held for all to fit. None if they fit whole."""
    for done, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - done)
        if length > share:
            return share
        room -= length
    return None
