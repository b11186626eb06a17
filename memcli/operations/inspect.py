"""The report behind `inspect`: what fills the context, and what to change."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from memcli.analysis.advice import Advice, advise
from memcli.analysis.calls import arguments_of
from memcli.analysis.context import Context
from memcli.analysis.cost import Cost
from memcli.analysis.previews import PREVIEW_CHARS, as_typed, preview
from memcli.analysis.subjects import Subject, subjects, tokens_by_subject
from memcli.analysis.usage import Billed, billed
from memcli.analysis.user_words import answers_to
from memcli.analysis.weights import LEVELS, Level
from memcli.analysis.windows import WindowSize, window_of
from memcli.checks.rules.table import RULES, CheckInput
from memcli.clients.table import CLIENTS
from memcli.jsonfile.values import strings
from memcli.model import Fault, Message, Part, Transcript
from memcli.model.questions import asks_user
from memcli.operations.check import Finding, apply_rules
from memcli.operations.spending import SubagentRow, TaskRow, charges, subagent_row, subagents_of, task_rows
from memcli.reading import FileTranscript

_LOG_END_BYTES = 2**18
_TARGET_CHARS = 60
_REDACTED_CHARS = 6000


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


class Gap(NamedTuple):
    """Why the provider counts more than we do. With our count, the two add up to its estimate."""

    unrecorded: int
    """What the client sends and does not log: its own prompt and tools."""
    tokenizer: int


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
    gap: Gap | None
    window: int | None
    window_basis: str | None
    """One of given, recorded (in the log), listed (for the model) and assumed."""
    billed: Billed
    by_kind: dict[str, int]
    by_tool: dict[str, int]
    by_file: dict[str, int]
    by_command: dict[str, int]
    by_importance: dict[str, int]
    tasks: list[TaskRow]
    subagents: list[SubagentRow]
    advice: list[Advice]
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
                "gap": self.gap and self.gap._asdict(),
                "window": self.window,
                "window_basis": self.window_basis,
                "pressure": self.pressure and round(self.pressure, 4),
                "by_kind": self.by_kind,
                "by_tool": self.by_tool,
                "by_file": self.by_file,
                "by_command": self.by_command,
                "by_importance": self.by_importance,
            },
            "usage": self.billed._asdict(),
            **({"cost": self.cost.to_json()} if self.cost else {}),
            "errors": {"resolved": resolved, "open": len(self.errors) - resolved},
            "tasks": [task._asdict() for task in self.tasks],
            "subagents": [subagent._asdict() for subagent in self.subagents],
            "advice": [advice._asdict() for advice in self.advice],
            "faults": [fault._asdict() for fault in self.faults],
            "findings": [finding._asdict() for finding in self.findings],
            "messages": [row._asdict() for row in (self.rows if rows is None else rows)],
        }


def inspect(context: Context, window: int | None = None, cost: Cost | None = None, model: str = "") -> Inspection:
    """With a `cost`, tasks and subagents are priced too. `model` stands in where the transcript names none."""
    transcript = context.transcript
    document = transcript.document if isinstance(transcript, FileTranscript) else None
    about = list(subjects(context))
    by_tool, by_file, by_command = tokens_by_subject(about)
    rows = message_rows(context, about)
    by_kind: Counter[str] = Counter()
    by_importance: dict[str, int] = dict.fromkeys(LEVELS, 0)
    for row in rows:
        by_kind[row.kind] += row.tokens
        by_importance[row.importance] += row.tokens
    estimate, gap = None, None
    if fit := context.calibration:
        estimate, tokenizer = fit.provider_tokens(context.total), round((fit.slope - 1) * context.total)
        gap = Gap(estimate - context.total - tokenizer, tokenizer)
    room = WindowSize(window, "given") if window else _window(transcript, model)
    important = by_importance["critical"] + by_importance["high"]
    priced_as = model if cost else None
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
        provider_estimate=estimate,
        gap=gap,
        window=room.tokens if room else None,
        window_basis=room.basis if room else None,
        billed=billed(transcript.requests),
        by_kind=dict(by_kind.most_common()),
        by_tool=by_tool,
        by_file=by_file,
        by_command=by_command,
        by_importance=by_importance,
        tasks=task_rows(context, charges(transcript, priced_as)),
        subagents=[subagent_row(Context(child, context.tokens), priced_as) for child in subagents_of(transcript)],
        advice=advise(context, about, important, _prune_command(transcript)),
        errors=_errors(context),
        faults=context.faults,
        findings=apply_rules(CheckInput(context), [rule for rule in RULES.values() if rule.in_inspect]),
        rows=rows,
        cost=cost,
    )


def message_rows(context: Context, about: Iterable[Subject], redact: Callable[[str], str] = str) -> list[MessageRow]:
    """A call and its result are best told by their file or command, and anything else by its first words.

    `redact` sees each text before it is shortened.
    """
    openings: dict[Part, str] = {}
    typed_by_user = set()

    def opening(text: str) -> str:
        return preview(text if redact is str else redact(text[:_REDACTED_CHARS]))

    for subject in about:
        call, _, result, message = subject.outcome.exchange
        openings[call] = target = opening(subject.target or _strings_of(call))
        if result and message and result.user_words:
            typed = result.user_words
            if asks_user(call.tool) and not result.refused:
                typed = "; ".join(answer for _, answer in answers_to(call, typed))
            openings[result] = opening(typed)
            if len(message.parts) == 1 and (asks_user(call.tool) or result.refused):
                typed_by_user.add(message)
        elif result and result.failed:
            openings[result] = f"{target[:_TARGET_CHARS]}: {opening(result.text)}"[:PREVIEW_CHARS]
        elif result and subject.target:
            openings[result] = target

    def shown(part: Part) -> str:
        if known := openings.get(part):
            return known
        if part.media_tokens and not part.text:
            return "(media)"
        return opening(part.user_words or as_typed(part.text))

    def row(message: Message) -> MessageRow:
        parts: Sequence[Part] = message.parts
        if len(parts) > 1:
            spoken = [p for p in parts if p.kind != "reminder" and (p.user_words or not p.injected)]
            parts = [p for p in parts if p in openings] or spoken or parts
        tools = context.tools.get(message)
        role, kind = ("user", "task") if message in typed_by_user else (message.role, message.kind)
        return MessageRow(
            context.step_numbers[message], message.line, role, kind, ", ".join(dict.fromkeys(tools)) if tools else None,
            context.sizes[message], *context.importance[message], " | ".join(map(shown, parts))[:PREVIEW_CHARS],
        )  # fmt: skip

    return list(map(row, context.transcript.messages))


def _strings_of(call: Part) -> str:
    return " ".join(text for _, text in strings(arguments_of(call))) or call.text


def _window(transcript: Transcript, model: str) -> WindowSize | None:
    source = transcript.document.source if isinstance(transcript, FileTranscript) else None
    end = source.read(max(source.size - _LOG_END_BYTES, 0), source.size) if source else b""
    largest = max((request.input for request in transcript.requests if request.measured), default=0)
    return window_of(transcript.session.model or model, end, largest)


def _prune_command(transcript: Transcript) -> str:
    """The command that prunes it, with `{budget}` where the budget goes. Empty for a format that cannot be pruned."""
    if not isinstance(transcript, FileTranscript):
        return "memcli.prune(messages, budget='{budget}')"
    if not transcript.spec.insert:
        return ""
    file = shlex.quote(transcript.source) if transcript.document.source.path else "-"
    is_session = transcript.format in CLIENTS and file != "-" and "agent-" not in PurePath(file).name
    if is_session and _is_pruned_live(transcript):
        return "Type /compact in that session: memcli answers it with a prune."
    return f"memcli prune {file} --budget {{budget}} {'--resumable' if is_session else '-o pruned.jsonl'}"


def _is_pruned_live(transcript: Transcript) -> bool:
    client = CLIENTS[transcript.format]
    if not client.has_script():
        return False
    from memcli.clients.installer import prunes_live

    return prunes_live(client, Path(transcript.session.cwd))


def _errors(context: Context) -> list[ToolError]:
    errors = []
    for outcome in context.outcomes:
        call, _, result, message = outcome.exchange
        if result and message and result.failed and not result.refused:
            resolved_at = outcome.by_step if outcome.status == "resolved" else None
            errors.append(ToolError(outcome.step, message.line, call.tool, resolved_at, preview(result.text)))
    return errors
