"""Shortening a text: to one line with `clip` for a model or `fit` for a report, and marking where it was cut."""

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


def with_ending(kept: str, marker: str = GAP) -> str:
    """What is kept of a text, and then the marker of what is not. It takes the place of a gap that is there."""
    if kept.rstrip().endswith(marker):
        return kept
    kept = kept.removesuffix(GAP)
    needs_space = bool(kept) and not kept[-1].isspace()
    return f"{kept} {marker}" if needs_space else kept + marker


def fit(text: str, chars: int, ending: str = "") -> str:
    """`text` as one line of at most `chars`. It is cut even inside a word, so that a long path or URL still shows."""
    line = " ".join(text.split())
    return line if len(line) <= chars else line[: chars - len(ending)] + ending
