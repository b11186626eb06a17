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
    ids, clients, projects, ages, sizes, fulls = (max(cell_len(one_line(own[n])) for own in table) for n in range(6))
    for cells in table:
        short_id, client, project, age, size, full, title = cells
        first = fit(short_id, ids)
        middle = f"  {client:{clients}}  {fit(project, min(projects, _MOST_PROJECT_CELLS))}  "
        figures = f"{age:>{ages}}  {size:>{sizes}}  {full:>{fulls}}  "
        last = fit(title, max(width - cell_len(first + middle + figures), _LEAST_TITLE_CELLS))
        styles = ("bold",) * 4 if cells is _HEADINGS else ("cyan", "", "dim", "")
        yield list(zip((first, middle, figures, last), styles, strict=True))


def _cells(row: SessionRow, now: datetime) -> tuple[str, ...]:
    project = PurePath(row.project).name or row.project
    full = "-" if not row.tokens else f"{row.tokens / row.window:.0%}" if row.window else short_number(row.tokens)
    title = "(pruned) " * row.pruned + row.title
    return row.short_id, row.client, project, _age(now - row.modified), f"{short_number(row.bytes)}B", full, title


def _age(span: timedelta) -> str:
    return next((f"{span // unit}{name}" for name, unit in _UNITS if span >= unit), "now")
