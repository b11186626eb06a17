"""The texts inside a part, and the part once they are shortened and marked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from memcli.jsonfile.values import at, dumps_exactly, encode, loads_exactly, strings
from memcli.model import JsonPath, Part
from memcli.model.markers import GAP, cut_marker, find_cut, has_cut


class EarlierCut(NamedTuple):
    """What the marker of an earlier run says about a part."""

    chars: int
    ref: str | None


def texts_of(part: Part) -> dict[JsonPath, str]:
    """Each string of a call's JSON arguments, or else the part's one text; without any earlier marker."""
    return {path: _unmarked(text) for path, text in _marked_texts(part, _arguments(part)).items()}


def earlier_cut(part: Part) -> EarlierCut | None:
    for text in _marked_texts(part, _arguments(part)).values() if has_cut(part.text) else ():
        if marker := find_cut(text):
            amount = marker[0][1:].partition(" ")[0]
            return EarlierCut(int(amount) if amount.isdigit() else 0, marker[1])
    return None


def shortened(part: Part, kept: Mapping[JsonPath, str], ref: str | None) -> str:
    """The part's new text. One marker speaks for the whole part, and arguments stay valid JSON."""
    arguments = _arguments(part)
    old = _marked_texts(part, arguments)
    earlier = earlier_cut(part)
    chars = earlier.chars if earlier else 0
    chars += sum(_length(_unmarked(old[path])) - _length(text) for path, text in kept.items())
    marker = cut_marker(f"{chars} chars" if chars > 0 else "media", ref)
    new = {path: _ended(_unmarked(text), GAP) for path, text in old.items() if find_cut(text)}
    new |= {path: text if text.endswith(GAP) else _ended(text, GAP) for path, text in kept.items()}
    last = next(path for path in reversed(old) if path in new)
    new[last] = new[last].removesuffix(GAP) + marker
    if arguments is None:
        return new[()]
    for path, text in new.items():
        at(arguments, path[:-1])[path[-1]] = text
    text = dumps_exactly(arguments, ensure_ascii=False, separators=(",", ":"))
    return encode(text).decode()


def _arguments(part: Part) -> dict[str, Any] | list[Any] | None:
    if part.kind != "call":
        return None
    try:
        value = loads_exactly(part.text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def _marked_texts(part: Part, arguments: object) -> dict[JsonPath, str]:
    return {(): part.text} if arguments is None else dict(strings(arguments))


def _unmarked(text: str) -> str:
    marker = find_cut(text)
    return text[: marker.start()] if marker else text


def _ended(text: str, mark: str) -> str:
    return text + mark if not text or text[-1].isspace() else f"{text} {mark}"


def _length(text: str) -> int:
    return len(text) - text.count(GAP) * (len(GAP) + 1)
