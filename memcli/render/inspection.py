"""`inspect` in a terminal: the summary."""

from collections.abc import Iterator
from itertools import accumulate, zip_longest
from textwrap import wrap

from memcli.operations.inspect import Inspection
from memcli.render.figures import description, figures, money
from memcli.render.lines import LEVEL_STYLES, SEVERITY_STYLES, Line, bar, fit, heading, table
from memcli.render.message_table import MessageTable, path_end, plain, without_server
from memcli.render.text import one_line, printable, short_number

_BREAKDOWN_ROWS = 5
_TASK_ROWS = 4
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
    kinds = {"By kind": report.by_kind, "By tool": report.by_tool, "By importance": report.by_importance}
    yield from breakdowns(kinds, report.tokens, width, _BREAKDOWN_ROWS)
    if report.by_file or report.by_command:
        yield []
        subjects = {"By file": report.by_file, "By command": report.by_command}
        yield from breakdowns(subjects, report.tokens, width, _BREAKDOWN_ROWS)
    yield from _spending(report, width)
    yield from heading("Growth, by message")
    yield from _chart(report, width)
    yield from heading("Heaviest messages")
    heaviest = sorted(report.rows, key=lambda row: -row.tokens)[:_HEAVIEST_ROWS]
    yield from MessageTable(heaviest, width).lines(heaviest)
    if report.findings:
        yield from _findings(report, width)
    if report.advice:
        yield from _advice(report, width)


def _spending(report: Inspection, width: int) -> Iterator[Line]:
    priced = ("cost",) if report.cost else ()
    tasks = sorted(report.tasks, key=lambda task: (task.status != "open", -task.tokens))
    rows = [
        (
            f"{task.step}-{task.last_step}",
            short_number(task.tokens),
            "-" if task.billed is None else short_number(task.billed),
            *(money(task.usd) for _ in priced),
            task.status,
            task.request or "(no request in this context)",
        )
        for task in tasks
    ]
    title = "By task" + ", since the last compaction" * bool(report.compactions)
    yield from table(title, ("steps", "tokens", "billed", *priced, "status", "request"), rows, width, _TASK_ROWS)
    rows = [
        (*map(short_number, (own.tokens, own.returned, own.billed)), *(money(own.usd) for _ in priced), own.request)
        for own in sorted(report.subagents, key=lambda own: (-own.billed, -own.tokens))
    ]
    yield from table("By subagent", ("tokens", "returned", "billed", *priced, "request"), rows, width, _TASK_ROWS)


def _advice(report: Inspection, width: int) -> Iterator[Line]:
    """A command is never wrapped or cut, so that it can be copied."""
    yield []
    yield [("What to change", "bold"), ("  and the tokens that it saves", "dim")]
    for advice in report.advice:
        message = advice.message + (f"; most at step {advice.step}" if advice.step else "")
        for number, line in enumerate(wrap(one_line(message), max(width - 6, 20))):
            yield [(f"{'' if number else short_number(advice.tokens):>5} ", "green"), (line, "")]
        steps = [printable(advice.next_step)] if advice.kind == "prune" else wrap(advice.next_step, max(width - 6, 20))
        yield from ([(f"      {line}", "dim")] for line in steps)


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


def breakdowns(tables: dict[str, dict[str, int]], whole: int, width: int, most: int) -> Iterator[Line]:
    """Side by side, each in at most `most` rows."""
    column_width = min((width + 3) // len(tables) - 3, 108 // max(len(tables), 2))
    columns = [_breakdown(title, totals, whole, column_width, most) for title, totals in tables.items() if totals]
    for pieces in zip_longest(*columns, fillvalue=(" " * column_width, "")):
        yield [(f"{text}   ", style) for text, style in pieces]


def _breakdown(title: str, totals: dict[str, int], whole: int, width: int, most: int) -> Line:
    rows, cells = list(totals.items()), [(fit(title, width), "bold")]
    if len(rows) > most > 0:
        rest = rows[most - 1 :]
        rows[most - 1 :] = [(f"{len(rest):,} others", sum(tokens for _, tokens in rest))]
    for name, tokens in rows[:most]:
        shown = (path_end if title == "By file" else without_server)(name, width - 11)
        figures = f"{short_number(tokens):>6}{tokens / whole:>5.0%}"
        cells.append((fit(shown, width - 11) + figures, LEVEL_STYLES.get(name, "")))
    return cells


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
