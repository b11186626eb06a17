"""The report behind `inspect`: what fills the context."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.cost import Cost
from memcli.analysis.importance import LEVELS, Level
from memcli.analysis.previews import PREVIEW_CHARS, preview
from memcli.analysis.usage import Billed, billed
from memcli.checks.rules.table import RULES, CheckInput
from memcli.model import Fault, Message, Part
from memcli.operations.check import Finding, apply_rules
from memcli.reading import FileTranscript


class MessageRow(NamedTuple):
    """One live message."""

    step: int
    line: int
    role: str
    kind: str
    tool: str | None
    tokens: int
    importance: Level
    score: float
    reasons: tuple[str, ...]
    preview: str


class ToolError(NamedTuple):
    step: int
    line: int
    tool: str
    resolved_at: int | None
    preview: str


@dataclass(frozen=True)
class Inspection:
    source: str
    line: int
    """Where the conversation starts, which matters in a dataset."""
    format: str
    model: str
    encoding: str
    file_bytes: int
    steps: int
    compactions: int
    tokens: int
    provider_estimate: int | None
    window: int | None
    billed: Billed
    by_kind: dict[str, int]
    by_tool: dict[str, int]
    by_importance: dict[str, int]
    errors: list[ToolError]
    faults: list[Fault]
    findings: list[Finding]
    """Those of the rules that cost next to nothing; `check` runs them all."""
    rows: list[MessageRow]
    cost: Cost | None = None

    @property
    def pressure(self) -> float | None:
        """The share of the window in use, by the provider's count if that can be estimated."""
        return (self.provider_estimate or self.tokens) / self.window if self.window else None

    def to_json(self, rows: list[MessageRow] | None = None) -> dict[str, Any]:
        resolved = sum(error.resolved_at is not None for error in self.errors)
        return {
            "source": self.source,
            "line": self.line,
            "format": self.format,
            "model": self.model or None,
            "file_bytes": self.file_bytes,
            "steps": self.steps,
            "compactions": self.compactions,
            "tokens": {
                "context": self.tokens,
                "encoding": self.encoding,
                "provider_estimate": self.provider_estimate,
                "window": self.window,
                "pressure": self.pressure and round(self.pressure, 4),
                "by_kind": self.by_kind,
                "by_tool": self.by_tool,
                "by_importance": self.by_importance,
            },
            "usage": self.billed._asdict(),
            **({"cost": self.cost.to_json()} if self.cost else {}),
            "errors": {"resolved": resolved, "open": len(self.errors) - resolved},
            "faults": [fault._asdict() for fault in self.faults],
            "findings": [finding._asdict() for finding in self.findings],
            "messages": [row._asdict() for row in (self.rows if rows is None else rows)],
        }


def inspect(context: Context, window: int | None = None, cost: Cost | None = None) -> Inspection:
    transcript = context.transcript
    document = transcript.document if isinstance(transcript, FileTranscript) else None
    targets = targets_of(context)
    rows = [_row(message, context, targets) for message in transcript.messages]
    by_kind: Counter[str] = Counter()
    by_importance: dict[str, int] = dict.fromkeys(LEVELS, 0)
    for row in rows:
        by_kind[row.kind] += row.tokens
        by_importance[row.importance] += row.tokens
    return Inspection(
        source=transcript.source,
        line=document.first_line if document else 1,
        format=transcript.format,
        model=transcript.session.model,
        encoding=context.tokens.encoding,
        file_bytes=document.source.saved_size if document else 0,
        steps=len(transcript.steps),
        compactions=len(transcript.compactions),
        tokens=context.total,
        provider_estimate=context.calibration and context.calibration.provider_tokens(context.total),
        window=window,
        billed=billed(transcript.requests),
        by_kind=dict(by_kind.most_common()),
        by_tool=_by_tool(context),
        by_importance=by_importance,
        errors=_errors(context),
        faults=context.faults,
        findings=apply_rules(CheckInput(context), [rule for rule in RULES.values() if rule.in_inspect]),
        rows=rows,
        cost=cost,
    )


def targets_of(context: Context) -> dict[Part, str]:
    """What each call is about, with paths as seen from the session's folder."""
    folder = f"{cwd}/" if (cwd := context.transcript.session.cwd) else ""
    return {outcome.exchange.call: outcome.call.target.removeprefix(folder) for outcome in context.outcomes}


def _row(message: Message, context: Context, targets: dict[Part, str]) -> MessageRow:
    tools = context.tools.get(message)
    tool = ", ".join(dict.fromkeys(tools)) if tools else None
    step, tokens = context.step_numbers[message], context.sizes[message]
    opening = _preview(message, targets)
    return MessageRow(
        step, message.line, message.role, message.kind, tool, tokens, *context.importance[message], opening
    )


def _preview(message: Message, targets: dict[Part, str]) -> str:
    """A call is best told by its target, and anything else by its first words."""
    parts: Sequence[Part] = message.parts
    if len(parts) == 1:
        return _opening(parts[0], targets)
    parts = [part for part in parts if part in targets] or [part for part in parts if part.kind != "reminder"] or parts
    return " | ".join(_opening(part, targets) for part in parts)[:PREVIEW_CHARS]


def _opening(part: Part, targets: dict[Part, str]) -> str:
    return "(media)" if part.media_tokens and not part.text else preview(targets.get(part) or part.text)


def _by_tool(context: Context) -> dict[str, int]:
    """The tokens of each tool's calls and results."""
    totals: Counter[str] = Counter()
    for outcome in context.outcomes:
        call, _, result, _ = outcome.exchange
        totals[call.tool] += context.tokens.of_part(call) + (context.tokens.of_part(result) if result else 0)
    return dict(totals.most_common())


def _errors(context: Context) -> list[ToolError]:
    errors = []
    for outcome in context.outcomes:
        call, _, result, message = outcome.exchange
        if result and message and result.failed:
            resolved_at = outcome.by_step if outcome.status == "resolved" else None
            errors.append(ToolError(outcome.step, message.line, call.tool, resolved_at, preview(result.text)))
    return errors
