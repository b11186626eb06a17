"""Shortening a text to one line."""

from memcli.model.markers import GAP

_MARGIN = 4
"""Only this many times the wanted length is looked at, which leaves room for white space that is folded away."""


def clip(text: str, chars: int) -> str:
    """The opening of `text` as one line, cut between words. It ends in a gap if anything is left out."""
    end = _MARGIN * chars
    line = " ".join(text[:end].split())
    if len(line) <= chars and not text[end:].strip():
        return line
    whole_words = line[: chars + 1].rpartition(" ")[0]
    return f"{whole_words or line[:chars]} {GAP}"
