"""Shortening a text to one line."""

from memcli.model.markers import GAP


def clip(text: str, chars: int) -> str:
    """Its opening as one line, cut between words. It ends in a gap if anything is left out."""
    line = " ".join(text[: 4 * chars].split())
    if len(line) <= chars and not text[4 * chars :].strip():
        return line
    return f"{line[: chars + 1].rpartition(' ')[0] or line[:chars]} {GAP}"
