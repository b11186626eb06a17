"""Small tables, side by side, of how tokens divide among kinds, tools, files or commands."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from memcli.render.lines import LEVEL_STYLES, Line, Piece, fit
from memcli.render.message_table import path_end, without_server
from memcli.render.text import short_number

_GUTTER = "   "
_FIGURE_CELLS = 11
_WIDEST = 108


class Breakdown(NamedTuple):
    title: str
    tokens: Mapping[str, int]
    """By name, the largest first."""
    has_paths: bool = False


def breakdown_lines(tables: Sequence[Breakdown], whole: int, width: int, most: int) -> Iterator[Line]:
    """Each table has at most `most` rows, and gives shares of `whole`."""
    column_width = min((width + len(_GUTTER)) // len(tables) - len(_GUTTER), _WIDEST // max(len(tables), 2))
    columns = [_column(table, whole, column_width, most) for table in tables if table.tokens]
    for pieces in zip_longest(*columns, fillvalue=(" " * column_width, "")):
        yield [(text + _GUTTER, style) for text, style in pieces]


def _column(table: Breakdown, whole: int, width: int, most: int) -> list[Piece]:
    rows = list(table.tokens.items())
    if len(rows) > most > 0:
        rows, rest = rows[: most - 1], rows[most - 1 :]
        rows.append((f"{len(rest):,} others", sum(tokens for _, tokens in rest)))
    name_width = width - _FIGURE_CELLS
    cells = [(fit(table.title, width), "bold")]
    for name, tokens in rows[:most]:
        shown = path_end(name, name_width) if table.has_paths else without_server(name, name_width)
        figures = f"{short_number(tokens):>6}{tokens / whole:>5.0%}"
        cells.append((fit(shown, name_width) + figures, LEVEL_STYLES.get(name, "")))
    return cells
