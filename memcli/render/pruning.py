"""`prune` in a terminal: what it saved, the plan, and the diff."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from operator import attrgetter

from memcli.pruning.report import EditRow, PruneReport
from memcli.render.lines import Line, fit
from memcli.render.text import printable, short_number
from memcli.system.quantities import count

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_MOST_DIFF_LINES = 5000
"""difflib is quadratic on longer texts, which are shown as removed and added whole."""


def plan_lines(report: PruneReport, width: int) -> Iterator[Line]:
    """A row for each shortened message, and one for each run of messages removed together."""
    if report.edits:
        yield [(f"{'steps':>9} {'edit':9} {'what':20} before  after why", "bold")]
    yield from (_row(group, width) for group in _groups(report.edits))
    if report.first_change:
        step, tokens = report.first_change.step, report.first_change.tokens_before_it
        cached = f"The first change is at step {step}; a prompt cache holds for the {tokens:,} tokens before it."
        yield [(cached, "dim")]
    yield [(printable(report.summary()), "bold")]


def _groups(edits: Sequence[EditRow]) -> list[list[EditRow]]:
    """Messages that one marker stands for go together, and so does all the thinking that is removed by itself."""
    groups: list[list[EditRow]] = []
    for edit in edits:
        if groups and _shares_marker(groups[-1][-1], edit):
            groups[-1].append(edit)
        else:
            groups.append([edit])
    others, thinking = [], []
    for group in groups:
        if all(edit.action == "removed" and edit.kind == "thinking" for edit in group):
            thinking += group
        else:
            others.append(group)
    return [*others, thinking] if thinking else others


def _shares_marker(previous: EditRow, edit: EditRow) -> bool:
    is_marker = previous.action == "added" and previous.kind == "digest"
    return (is_marker or previous.action == "removed") and edit.action == "removed" and previous.ref == edit.ref


def _row(edits: Sequence[EditRow], width: int) -> Line:
    first, last = edits[0], edits[-1]
    removed = [edit for edit in edits if edit.action == "removed"]
    steps = str(first.step) if first.step == last.step else f"{first.step}-{last.step}"
    what = count(len(removed), "message") if len(removed) > 1 else f"{last.kind} {last.tool or ''}"
    reason = first.reason if first.action == "added" else max(edits, key=attrgetter("tokens_before")).reason
    before, after = sum(edit.tokens_before for edit in edits), sum(edit.tokens_after for edit in edits)
    return [
        (f"{steps:>9} ", "dim"),
        (f"{last.action:9} ", "red" if removed else "yellow"),
        (f"{fit(what, 20)} {short_number(before):>6} {short_number(after):>6} ", ""),
        (fit(reason, max(width - 55, 20)), "dim"),
    ]


def diff_lines(report: PruneReport) -> Iterator[Line]:
    for edit in report.edits:
        tool = f" {edit.tool}" if edit.tool else ""
        heading = f"=== step {edit.step}, line {edit.line}, {edit.kind}{tool}: {edit.action}; {edit.reason}"
        yield [(printable(heading), "bold")]
        old, new = (text.split("\n") if text else [] for text in (edit.text_before, edit.text_after))
        if len(old) > _MOST_DIFF_LINES:
            rows = [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
        else:
            rows = list(unified_diff(old, new, lineterm="", n=1))[2:]
        for row in rows:
            yield [(printable(row), _DIFF_STYLES.get(row[:1], ""))]
