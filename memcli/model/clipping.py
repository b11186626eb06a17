"""Shortening a text to one line: `clip` for what a model reads, and `fit` for a field of a report."""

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


def fit(text: str, chars: int, ending: str = "") -> str:
    """`text` as one line of at most `chars`. It is cut even inside a word, so that a long path or URL still shows."""
    line = " ".join(text.split())
    return line if len(line) <= chars else line[: chars - len(ending)] + ending
