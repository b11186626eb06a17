"""The part of a passage in which a query's words stand closest together."""

from collections.abc import Sequence

Span = tuple[int, int]

_ELLIPSIS = "…"
_WORD_CHARS = 20


def excerpt(text: str, matches: Sequence[Span], chars: int) -> tuple[str, tuple[Span, ...]]:
    """About `chars` characters with each gap marked, and where the matches are in them."""
    if len(text) <= chars:
        return text, tuple(matches)

    def variety(first: Span) -> int:
        return len({text[start:end].lower() for start, end in matches if first[0] <= start < first[0] + chars * 2 // 3})

    anchor = max(matches, key=variety)[0] if matches else 0
    start = max(min(anchor - chars // 4, len(text) - chars), 0)
    end = start + chars
    if start:
        start = text.find(" ", start, min(start + _WORD_CHARS, anchor)) + 1 or start
    if end < len(text):
        end = max(text.rfind(" ", end - _WORD_CHARS, end), 0) or end
    head, tail = _ELLIPSIS * (start > 0), _ELLIPSIS * (end < len(text))
    shift = len(head) - start
    inside = tuple((first + shift, min(last, end) + shift) for first, last in matches if start <= first < end)
    return head + text[start:end] + tail, inside
