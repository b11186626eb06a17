"""Fixed-width rows. Rich's tables take seconds on thousands of rows, and these take milliseconds."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from memcli.render.text import one_line

Piece = tuple[str, str]
"""Text and its style."""
Line = list[Piece]

LEVEL_STYLES = {"critical": "bold magenta", "high": "red", "medium": "yellow", "low": "cyan", "temp": "dim"}
SEVERITY_STYLES = {"error": "bold red", "warning": "yellow", "notice": "cyan"}

_EIGHTHS = " ▏▎▍▌▋▊▉"


def fit(text: str, width: int, *, squeeze: bool = True) -> str:
    """One line of exactly `width` cells. Without `squeeze`, runs of spaces stay."""
    text = one_line(text) if squeeze else " ".join(map(one_line, text.split(" ")))
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"


def bar(share: float, width: int) -> str:
    whole, eighths = divmod(round(min(share, 1) * width * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip().ljust(width)


def heading(title: str) -> list[Line]:
    return [[], [(title, "bold")]]


def table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], width: int, most: int) -> Iterator[Line]:
    """The first `most` rows, or nothing if there are none. The last column is text, and the others are figures."""
    shown = rows[:most]
    if not shown:
        return
    how_many = f"  {len(shown)} of {len(rows):,}" if len(shown) < len(rows) else ""
    yield []
    yield [(title, "bold"), (how_many, "dim")]
    widths = [max(len(cells[column]) for cells in (headings, *shown)) for column in range(len(headings) - 1)]
    for cells in (headings, *shown):
        figures = "".join(f"{cell:>{size}}  " for cell, size in zip(cells, widths, strict=False))
        text = fit(cells[-1], max(width - len(figures), 10), squeeze=False)
        yield [(figures + text, "dim" if cells is headings else "")]


def print_lines(console: Console, lines: Iterable[Line]) -> None:
    segments = []
    for line in lines:
        for number, (text, style) in enumerate(line, 1):
            shown = text.rstrip() if number == len(line) else text
            segments.append(Segment(shown, Style.parse(style) if style else None))
        segments.append(Segment.line())
    console.print(Segments(segments), crop=False)
