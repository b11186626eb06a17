"""The list of local sessions."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import PurePath

from rich.cells import cell_len

from memcli.operations.sessions import SessionRow
from memcli.render.lines import Line, fit
from memcli.render.text import one_line, short_number

_MOST_PROJECT_CELLS = 20
_LEAST_TITLE_CELLS = 10
_UNITS = (("y", timedelta(days=365)), ("d", timedelta(days=1)), ("h", timedelta(hours=1)), ("m", timedelta(minutes=1)))
_HEADINGS = ("Session", "Client", "Project", "Age", "Size", "Full", "Title")


def session_lines(rows: Sequence[SessionRow], now: datetime, width: int) -> Iterator[Line]:
    table = [_HEADINGS, *(_cells(row, now) for row in rows)]
    widths = [max(cell_len(one_line(cell)) for cell in column) for column in zip(*table, strict=True)]
    id_width, client_width, project_width, age_width, size_width, full_width, _ = widths
    for cells in table:
        short_id, client, project, age, size, full, title = cells
        first = fit(short_id, id_width)
        middle = f"  {client:{client_width}}  {fit(project, min(project_width, _MOST_PROJECT_CELLS))}  "
        figures = f"{age:>{age_width}}  {size:>{size_width}}  {full:>{full_width}}  "
        last = fit(title, max(width - cell_len(first + middle + figures), _LEAST_TITLE_CELLS))
        styles = ("bold",) * 4 if cells is _HEADINGS else ("cyan", "", "dim", "")
        yield list(zip((first, middle, figures, last), styles, strict=True))


def _cells(row: SessionRow, now: datetime) -> tuple[str, ...]:
    project = PurePath(row.project).name or row.project
    title = f"(pruned) {row.title}" if row.pruned else row.title
    size = f"{short_number(row.bytes)}B"
    return row.short_id, row.client, project, _age(now - row.modified), size, _fullness(row), title


def _fullness(row: SessionRow) -> str:
    if not row.tokens:
        return "-"
    return f"{row.tokens / row.window:.0%}" if row.window else short_number(row.tokens)


def _age(span: timedelta) -> str:
    return next((f"{span // unit}{name}" for name, unit in _UNITS if span >= unit), "now")
