"""`inspect` in a terminal: a summary of one screen."""

from collections.abc import Iterator
from itertools import accumulate, zip_longest

from memcli.operations.inspect import Inspection
from memcli.render.figures import description, figures
from memcli.render.lines import LEVEL_STYLES, SEVERITY_STYLES, Line, bar, fit, heading
from memcli.render.message_table import MessageTable, plain
from memcli.render.text import one_line, short_number

_BREAKDOWN_ROWS = 5
_HEAVIEST_ROWS = 3
_FINDING_ROWS = 3
_CHART_ROWS = 3
_CHART_BLOCKS = " ▁▂▃▄▅▆▇█"


def summary_lines(report: Inspection, width: int) -> Iterator[Line]:
    place = report.source if report.line == 1 else f"{report.source}:{report.line}"
    yield [(one_line(place), "bold")]
    yield [(description(report), "dim")]
    yield []
    yield from _figures(report, width)
    yield []
    yield from _breakdowns(report, width)
    yield from heading("Growth, by message")
    yield from _chart(report, width)
    yield from heading("Heaviest messages")
    heaviest = sorted(report.rows, key=lambda row: -row.tokens)[:_HEAVIEST_ROWS]
    yield from MessageTable(heaviest, width).lines(heaviest)
    if report.findings:
        yield from _findings(report, width)


def _figures(report: Inspection, width: int) -> Iterator[Line]:
    for label, value, remark, quote in figures(report):
        style = ""
        if label == "Window" and (pressure := report.pressure) is not None:
            style = "red" if pressure >= 0.9 else "yellow" if pressure >= 0.7 else "green"
            value += f" {bar(pressure, 20)}▏"
        remark = fit(f"{remark}, {plain(quote)}" if quote else remark, max(width - 12 - len(value), 1))
        yield [(f"{label:10}", "bold"), (value, style), (f"  {remark}", "dim")]


def _findings(report: Inspection, width: int) -> Iterator[Line]:
    shown = sorted(report.findings, key=lambda finding: -(finding.tokens or 0))[:_FINDING_ROWS]
    some = f"the costliest {len(shown)} of {len(report.findings):,}; " if len(shown) < len(report.findings) else ""
    yield []
    yield [("Findings", "bold"), (f"  {some}`memcli check` runs every rule", "dim")]
    for finding in shown:
        yield [(f"{finding.rule:>5} ", SEVERITY_STYLES[finding.severity]), (fit(finding.message, width - 6), "")]


def _breakdowns(report: Inspection, width: int) -> Iterator[Line]:
    tables = {"By kind": report.by_kind, "By tool": report.by_tool, "By importance": report.by_importance}
    column_width = min((width - 6) // 3, 36)
    columns = [_breakdown(title, totals, report.tokens, column_width) for title, totals in tables.items() if totals]
    for pieces in zip_longest(*columns, fillvalue=(" " * column_width, "")):
        yield [(f"{text}   ", style) for text, style in pieces]


def _breakdown(title: str, totals: dict[str, int], whole: int, width: int) -> Line:
    rows = list(totals.items())
    if len(rows) > _BREAKDOWN_ROWS:
        rest = rows[_BREAKDOWN_ROWS - 1 :]
        rows[_BREAKDOWN_ROWS - 1 :] = [(f"{len(rest)} others", sum(tokens for _, tokens in rest))]
    cells = [
        (f"{fit(name, width - 11)}{short_number(tokens):>6}{tokens / whole:>5.0%}", LEVEL_STYLES.get(name, ""))
        for name, tokens in rows
    ]
    return [(fit(title, width), "bold"), *cells]


def _chart(report: Inspection, width: int) -> Iterator[Line]:
    totals = list(accumulate(row.tokens for row in report.rows))
    columns = max(min(width - 7, 100, 4 * len(totals)), 1)
    eighths = [
        max(round(totals[((column + 1) * len(totals) - 1) // columns] / report.tokens * _CHART_ROWS * 8), 1)
        for column in range(columns)
    ]
    for level in reversed(range(_CHART_ROWS)):
        label = short_number(report.tokens) if level == _CHART_ROWS - 1 else "" if level else "0"
        blocks = "".join(_CHART_BLOCKS[min(max(height - 8 * level, 0), 8)] for height in eighths)
        yield [(f"{label:>5} ", "dim"), (blocks, "blue")]
