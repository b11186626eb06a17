"""What each task and each subagent of a session took."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.cost import cost_of
from memcli.analysis.previews import as_typed, preview
from memcli.analysis.tasks import final_answer
from memcli.clients.table import CLIENTS
from memcli.errors import InputError
from memcli.model import Transcript
from memcli.model.transcript import every_message
from memcli.reading import FileTranscript, load


class InAndOut(NamedTuple):
    input: int
    output: int


class Charge(NamedTuple):
    """One billed request."""

    line: int
    timestamp: str
    model: str
    tokens: InAndOut
    usd: float | None


class TaskRow(NamedTuple):
    step: int
    last_step: int
    request: str
    status: Literal["open", "interrupted", "completed"]
    tokens: int
    """What it takes of the context."""
    billed: int | None
    """Input and output. None where the usage cannot be told apart by task."""
    usd: float | None


class SubagentRow(NamedTuple):
    source: str
    request: str
    model: str
    tokens: int
    """Its context context when it ended."""
    returned: int
    """The tokens of its last answer, which is all that its parent gets."""
    billed: int
    usd: float | None


def charges(transcript: Transcript, priced_as: str | None) -> list[Charge]:
    """Priced only if `priced_as` is not None. It names the model of requests that name none."""
    times = {m.line: m.timestamp or "" for m in every_message(transcript)} if priced_as is not None else {}
    return [
        Charge(
            request.line,
            times.get(request.line, ""),
            request.model or priced_as or transcript.session.model or "unknown",
            InAndOut(request.input, request.output),
            None if priced_as is None else cost_of(replace(transcript, requests=[request]), priced_as).usd,
        )
        for request in transcript.requests
    ]


def dollars(billed: Iterable[Charge]) -> float | None:
    known = [charge.usd for charge in billed if charge.usd is not None]
    return round(sum(known), 6) if known else None


def billed_tokens(billed: Iterable[Charge]) -> int:
    return sum(sum(charge.tokens) for charge in billed)


def task_rows(context: Context, billed: Sequence[Charge]) -> list[TaskRow]:
    """A request belongs to the task that started last before its line."""
    # pi writes its summary after the messages that it keeps.
    starts = [min(step.messages[0].line for step in task.steps) for task in context.tasks]
    if len(starts) > 1 and context.tasks[0].steps[0].messages[0].kind == "summary":
        starts[0] = min(starts[0], starts[1] - 1)
    is_by_task = bool(billed) and starts == sorted(set(starts))  # Lines tell tasks apart only if they are in order.
    shares: list[list[Charge]] = [[] for _ in range(len(starts) + 1)]  # The first is for what a compaction hides.
    for charge in billed:
        shares[bisect_right(starts, charge.line)].append(charge)
    return [
        TaskRow(
            task.steps[0].step_number,
            task.steps[-1].step_number,
            preview(as_typed(task.request)) if task.request else "",
            task.status,
            sum([context.sizes[message] for step in task.steps for message in step.messages]),
            billed_tokens(share) if is_by_task else None,
            dollars(share) if is_by_task else None,
        )
        for task, share in zip(context.tasks, shares[1:], strict=True)
    ]


def subagents_of(transcript: Transcript) -> list[Transcript]:
    """Those whose logs lie beside the parent's. One that has said nothing yet is left out."""
    path = transcript.document.source.path if isinstance(transcript, FileTranscript) else None
    client = CLIENTS.get(transcript.format)
    if not (path and transcript.session.id and client):
        return []
    found = []
    for log in sorted(client.subagent_logs(path, transcript.session.id)):
        try:
            found.append(load(Path(log), client.name, history=True))
        except InputError:
            continue
    return found


def subagent_row(context: Context, priced_as: str | None) -> SubagentRow:
    transcript = context.transcript
    request = next((task.request for task in context.tasks if task.request), "")
    answer = next(filter(None, map(final_answer, reversed(transcript.steps))), None)
    returned = context.tokens.of_text(answer.prose) if answer else 0
    billed = charges(transcript, priced_as)
    return SubagentRow(
        transcript.source, preview(request), transcript.session.model, context.total, returned, billed_tokens(billed),
        dollars(billed),
    )  # fmt: skip
