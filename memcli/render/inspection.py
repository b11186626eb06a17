"""`inspect` in a terminal: a summary of one screen, then a row per message."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest

from memcli.library.inspection import Inspection, Row
from memcli.render.lines import LEVEL_STYLES, Line, bar, fit, heading
from memcli.render.text import count, one_line, short_number

_BREAKDOWN_ROWS = 5
_HEAVIEST_ROWS = 3
_CHART_ROWS = 3
_CHART_BLOCKS = " ▁▂▃▄▅▆▇█"


def summary_lines(report: Inspection, width: int) -> Iterator[Line]:
    place = report.source if report.line == 1 else f"{report.source}:{report.line}"
    facts = [report.format, count(len(report.rows), "message"), count(report.steps, "step")]
    facts += [f"after {count(report.compactions, 'compaction')}"] if report.compactions else []
    yield [(one_line(place), "bold")]
    yield [(f"{', '.join(facts)}; {short_number(report.file_bytes)}B on disk", "dim")]
    yield []
    yield from _figures(report, width)
    yield []
    yield from _breakdowns(report, width)
    yield from heading("Growth, by message")
    yield from _chart(report, width)
    yield from heading("Heaviest messages")
    for row in sorted(report.rows, key=lambda row: -row.tokens)[:_HEAVIEST_ROWS]:
        yield _row(row, width)


def message_lines(rows: Sequence[Row], width: int) -> Iterator[Line]:
    reason_width, _ = _text_widths(width)
    yield []
    yield [(f" step {'kind / tool':14} tokens {'level':8} {'why':{reason_width}} preview", "bold")]
    for row in rows:
        yield _row(row, width)


def _figures(report: Inspection, width: int) -> Iterator[Line]:
    def figure(label: str, value: str, remark: str = "", style: str = "") -> Line:
        return [(f"{label:10}", "bold"), (value, style), (f"  {fit(remark, max(width - 12 - len(value), 1))}", "dim")]

    yield figure("Context", count(report.tokens, "token"), f"what the model is sent, in {report.encoding}")
    if report.provider_estimate is not None:
        yield figure("Provider", f"about {report.provider_estimate:,}", "an estimate, calibrated on the recorded usage")
    if report.window and report.pressure is not None:
        style = "red" if report.pressure >= 0.9 else "yellow" if report.pressure >= 0.7 else "green"
        yield figure("Window", f"{report.pressure:.0%} of {report.window:,} {bar(report.pressure, 20)}▏", style=style)
    if (billed := report.billed).requests:
        amounts = f"{billed.input:,} in, {billed.output:,} out"
        cached = f"{billed.cache_read / max(billed.input, 1):.0%} of input cached"
        yield figure("Billed", amounts, f"{count(billed.requests, 'request')}, {cached}")
    if report.errors:
        still_open = [error for error in report.errors if error.resolved_at is None]
        latest = "".join(f"latest open: step {e.step}, {e.tool}: {e.preview}" for e in still_open[-1:])
        yield figure("Errors", f"{len(report.errors) - len(still_open)} resolved, {len(still_open)} open", latest)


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


def _text_widths(width: int) -> tuple[int, int]:
    """What is left for the reason and the preview."""
    left = max(width - 38, 20)
    reason_width = min(left * 12 // 25, 40)
    return reason_width, left - reason_width


def _row(row: Row, width: int) -> Line:
    reason_width, preview_width = _text_widths(width)
    what = f"{row.kind} {row.tool}" if row.tool else row.kind
    return [
        (f"{row.step:>5} ", "dim"),
        (f"{fit(what, 14)} {short_number(row.tokens) if row.tokens > 99_999 else f'{row.tokens:,}':>6} ", ""),
        (f"{row.importance:8} ", LEVEL_STYLES[row.importance]),
        (f"{fit('; '.join(row.reasons), reason_width)} ", "dim"),
        (fit(row.preview, preview_width), ""),
    ]
