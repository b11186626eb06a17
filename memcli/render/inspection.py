"""`inspect` in a terminal: the summary."""

from collections.abc import Iterator
from itertools import accumulate
from textwrap import wrap

from memcli.operations.inspect import Inspection
from memcli.render.breakdowns import Breakdown, breakdown_lines
from memcli.render.figures import description, figures, money
from memcli.render.lines import SEVERITY_STYLES, Line, bar, fit, heading, table
from memcli.render.message_table import MessageTable, plain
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
    kinds = [
        Breakdown("By kind", report.by_kind),
        Breakdown("By tool", report.by_tool),
        Breakdown("By importance", report.by_importance),
    ]
    yield from breakdown_lines(kinds, report.tokens, width, _BREAKDOWN_ROWS)
    if report.by_file or report.by_command:
        yield []
        subjects = [Breakdown("By file", report.by_file, has_paths=True), Breakdown("By command", report.by_command)]
        yield from breakdown_lines(subjects, report.tokens, width, _BREAKDOWN_ROWS)
    yield from _task_table(report, width)
    yield from _subagent_table(report, width)
    yield from heading("Growth, by message")
    yield from _chart(report, width)
    yield from heading("Heaviest messages")
    heaviest = sorted(report.rows, key=lambda row: -row.tokens)[:_HEAVIEST_ROWS]
    yield from MessageTable(heaviest, width).lines(heaviest)
    if report.findings:
        yield from _findings(report, width)
    if report.advice:
        yield from _advice(report, width)


def _task_table(report: Inspection, width: int) -> Iterator[Line]:
    rows = []
    for task in sorted(report.tasks, key=lambda task: (task.status != "open", -task.tokens)):
        billed = "-" if task.billed is None else short_number(task.billed)
        cost = [money(task.usd)] if report.cost else []
        request = task.request or "(no request in this context)"
        rows.append([f"{task.step}-{task.last_step}", short_number(task.tokens), billed, *cost, task.status, request])
    title = "By task, since the last compaction" if report.compactions else "By task"
    headings = ["steps", "tokens", "billed", *_cost_heading(report), "status", "request"]
    return table(title, headings, rows, width, _TASK_ROWS)


def _subagent_table(report: Inspection, width: int) -> Iterator[Line]:
    rows = []
    for subagent in sorted(report.subagents, key=lambda subagent: (-subagent.billed, -subagent.tokens)):
        sizes = map(short_number, (subagent.tokens, subagent.returned, subagent.billed))
        cost = [money(subagent.usd)] if report.cost else []
        rows.append([*sizes, *cost, subagent.request])
    headings = ["tokens", "returned", "billed", *_cost_heading(report), "request"]
    return table("By subagent", headings, rows, width, _TASK_ROWS)


def _cost_heading(report: Inspection) -> list[str]:
    return ["cost"] if report.cost else []


def _advice(report: Inspection, width: int) -> Iterator[Line]:
    """A command is never wrapped or cut, so that it can be copied."""
    yield []
    yield [("What to change", "bold"), ("  and the tokens that it saves", "dim")]
    room = max(width - 6, 20)
    for advice in report.advice:
        message = advice.message + (f"; most at step {advice.step}" if advice.step else "")
        for number, line in enumerate(wrap(one_line(message), room)):
            saving = short_number(advice.tokens) if number == 0 else ""
            yield [(f"{saving:>5} ", "green"), (line, "")]
        steps = [printable(advice.next_step)] if advice.kind == "prune" else wrap(advice.next_step, room)
        yield from ([(f"      {line}", "dim")] for line in steps)


def _figures(report: Inspection, width: int) -> Iterator[Line]:
    for figure in figures(report):
        value, style = figure.value, ""
        if figure.fullness is not None:
            value += f" {bar(figure.fullness, 20)}▏"
            style = _fullness_style(figure.fullness)
        remark = f"{figure.remark}, {plain(figure.quote)}" if figure.quote else figure.remark
        remark = fit(remark, max(width - 12 - len(value), 1))
        yield [(f"{figure.label:10}", "bold"), (value, style), (f"  {remark}", "dim")]


def _fullness_style(share: float) -> str:
    if share >= 0.9:
        return "red"
    return "yellow" if share >= 0.7 else "green"


def _findings(report: Inspection, width: int) -> Iterator[Line]:
    shown = sorted(report.findings, key=lambda finding: -(finding.tokens or 0))[:_FINDING_ROWS]
    some = f"the costliest {len(shown)} of {len(report.findings):,}; " if len(shown) < len(report.findings) else ""
    yield []
    yield [("Findings", "bold"), (f"  {some}`memcli check` runs every rule", "dim")]
    for finding in shown:
        yield [(f"{finding.rule:>5} ", SEVERITY_STYLES[finding.severity]), (fit(finding.message, width - 6), "")]


def _chart(report: Inspection, width: int) -> Iterator[Line]:
    totals = list(accumulate(row.tokens for row in report.rows))
    columns = max(min(width - 7, 100, 4 * len(totals)), 1)
    eighths = []
    for column in range(columns):
        last_message = ((column + 1) * len(totals) - 1) // columns
        eighths.append(max(round(totals[last_message] / report.tokens * _CHART_ROWS * 8), 1))
    labels = {0: "0", _CHART_ROWS - 1: short_number(report.tokens)}
    for level in reversed(range(_CHART_ROWS)):
        blocks = "".join(_CHART_BLOCKS[min(max(height - 8 * level, 0), 8)] for height in eighths)
        yield [(f"{labels.get(level, ''):>5} ", "dim"), (blocks, "blue")]
