"""The headline figures of an inspection, worded once for the terminal and the page."""

from collections.abc import Iterator
from typing import NamedTuple

from memcli.analysis.cost import Cost
from memcli.operations.inspect import Gap, Inspection
from memcli.render.text import short_number
from memcli.system.quantities import count

_WINDOWS = {"given": "", "recorded": "as the log records", "listed": "the model's", "assumed": "assumed for Claude"}


class Figure(NamedTuple):
    label: str
    value: str
    remark: str = ""
    quote: str = ""
    """Text from the transcript that goes with the remark."""
    fullness: float | None = None
    """A share to draw as a bar."""
    is_about_errors: bool = False
    """Whether a step that the remark mentions stands for the error in that step."""


def description(report: Inspection) -> str:
    facts = [report.format, count(len(report.rows), "message"), count(report.steps, "step")]
    if report.compactions:
        facts.append(f"after {count(report.compactions, 'compaction')}")
    return f"{', '.join(facts)}; {short_number(report.file_bytes)}B on disk"


def figures(report: Inspection) -> Iterator[Figure]:
    yield Figure("Context", count(report.tokens, "token"), f"what the model is sent, in {report.encoding}")
    if report.provider_estimate is not None:
        yield Figure("Provider", f"about {report.provider_estimate:,}", _gap(report.gap))
    if report.window:
        basis = _WINDOWS[report.window_basis or "given"]
        yield Figure("Window", f"{report.pressure:.0%} of {report.window:,}", basis, fullness=report.pressure)
    billed = report.billed
    if billed.requests:
        remark = f"{count(billed.requests, 'request')}, {billed.cache_read / max(billed.input, 1):.0%} of input cached"
        yield Figure("Billed", f"{billed.input:,} in, {billed.output:,} out", remark)
    if report.cost:
        yield _cost(report.cost)
    if report.errors:
        still_open = [error for error in report.errors if error.resolved_at is None]
        value = f"{len(report.errors) - len(still_open):,} resolved, {len(still_open):,} open"
        if still_open:
            last = still_open[-1]
            yield Figure("Errors", value, f"last open: step {last.step}", last.preview, is_about_errors=True)
        else:
            yield Figure("Errors", value)


def money(usd: float | None) -> str:
    if usd is None:
        return "-"
    return f"${usd:,.2f}" if usd >= 0.1 else f"${usd:.4f}"


def _gap(gap: Gap | None) -> str:
    """A client can also send less than it logs, by dropping old thinking or cutting results."""
    unrecorded, tokenizer = gap or (0, 0)
    causes = {"not logged (prompt, tools)" if unrecorded > 0 else "logged but not sent": unrecorded}
    causes["tokenizer"] = tokenizer
    return ", ".join(f"{_signed(size)} {cause}" for cause, size in causes.items() if size)


def _signed(tokens: int) -> str:
    return ("+" if tokens > 0 else "-") + short_number(abs(tokens))


def _cost(cost: Cost) -> Figure:
    unpriced = ", ".join(cost.unpriced)
    if cost.usd is None:
        return Figure("Cost", "unknown", f"no price for the model: {unpriced}" if unpriced else "no usage is recorded")
    amount = money(cost.usd)
    if unpriced:
        return Figure("Cost", f"at least {amount}", f"no price for the model: {unpriced}")
    return Figure("Cost", amount, f"at list prices for {', '.join(cost.by_model)}")
