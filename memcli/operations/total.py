"""The report behind `inspect --total`: many transcripts together."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.previews import preview, title_of
from memcli.analysis.subjects import SubjectTokens, subjects, tokens_by_subject
from memcli.clients.logs import newest_first
from memcli.clients.table import agent_logs
from memcli.errors import NotFoundError
from memcli.model.transcript import every_message
from memcli.operations.spending import Charge, billed_tokens, charges, dollars, subagents_of
from memcli.reading import FileTranscript, is_transcript
from memcli.system.folders import Project, project_root
from memcli.system.times import read_stamp, stamp


class Share(NamedTuple):
    """What one transcript adds to a total."""

    source: str
    line: int
    parent: str | None
    title: str
    tokens: int
    by_subject: SubjectTokens
    charges: list[Charge]
    started: str
    """The time of its first message, which a pruned copy shares with its original."""


class Spender(NamedTuple):
    """A session or a subagent."""

    source: str
    line: int
    parent: str | None
    title: str
    tokens: int
    billed: int
    usd: float | None


@dataclass
class Total:
    sessions: list[Spender] = field(default_factory=list)
    """Like `subagents`, the costliest first. A session's figures leave out its subagents'."""
    subagents: list[Spender] = field(default_factory=list)
    by_tool: Counter[str] = field(default_factory=Counter)
    by_file: Counter[str] = field(default_factory=Counter)
    by_command: Counter[str] = field(default_factory=Counter)
    by_model: dict[str, list[Charge]] = field(default_factory=dict)

    @property
    def tokens(self) -> int:
        return sum(spender.tokens for spender in (*self.sessions, *self.subagents))

    @property
    def charges(self) -> list[Charge]:
        return [charge for billed in self.by_model.values() for charge in billed]

    def to_json(self) -> dict[str, Any]:
        billed = self.charges
        totals = {name: dict(getattr(self, name).most_common()) for name in ("by_tool", "by_file", "by_command")}
        prices = {model: dollars(of_model) for model, of_model in self.by_model.items()}
        prices = {model: usd for model, usd in prices.items() if usd is not None}
        unpriced = Counter(charge.model for charge in billed if charge.usd is None)
        sent = sum(charge.tokens.input for charge in billed)
        received = sum(charge.tokens.output for charge in billed)
        return {
            "tokens": {"context": self.tokens, **totals},
            "usage": {"requests": len(billed), "input": sent, "output": received},
            "cost": {"usd": dollars(billed), "by_model": prices, "unpriced": dict(unpriced)},
            "sessions": [spender._asdict() for spender in self.sessions],
            "subagents": [spender._asdict() for spender in self.subagents],
        }


def project_sessions(folder: Path, since: str = "") -> list[str]:
    """The clients' logs for every checkout of the folder's project. `since` is a time as `stamp` writes it."""
    logs = newest_first(log.path for log in agent_logs(Project.around(folder)))
    recent = (path for path, status in logs if stamp(datetime.fromtimestamp(status.st_mtime, UTC)) >= since)
    # A client starts a log before anything is said.
    if paths := [path for path in recent if is_transcript(Path(path))]:
        return paths
    when = " was used since then" if since and logs else " was found; name files, or see `memcli sessions`"
    raise NotFoundError(f"no session of {project_root(folder)}{when}")


def shares_of(context: Context, priced_as: str, since: str = "") -> list[Share]:
    """The shares of a transcript and of its subagents.

    One that ended before `since` has none, and earlier requests are left out. Whatever has no time is kept.
    """

    def is_recent(timestamp: str | None) -> bool:
        return not since or (read_stamp(timestamp) or since) >= since

    def has_ended(agent: Context) -> bool:
        times = [message.timestamp for message in agent.transcript.messages if message.timestamp]
        return bool(times) and not any(map(is_recent, times))

    def share(agent: Context, parent: str | None) -> Share:
        transcript = agent.transcript
        line = transcript.document.first_line if isinstance(transcript, FileTranscript) else 1
        title = preview(title_of(transcript))
        by_subject = tokens_by_subject(list(subjects(agent)))
        billed = [charge for charge in charges(transcript, priced_as) if is_recent(charge.timestamp)]
        started = next((message.timestamp for message in every_message(transcript) if message.timestamp), "")
        return Share(transcript.source, line, parent, title, agent.total, by_subject, billed, started)

    shares = [] if has_ended(context) else [share(context, None)]
    children = (Context(child, context.tokens) for child in subagents_of(context.transcript))
    return shares + [share(child, context.transcript.source) for child in children if not has_ended(child)]


def total_of(shares: Iterable[Share]) -> Total:
    """A subagent's log counts once, also if it was an input itself. So does a request that a copy of a log repeats."""
    distinct: dict[tuple[str, int], Share] = {}
    for share in shares:
        place = os.path.realpath(share.source), share.line
        if share.parent or place not in distinct:
            distinct[place] = share
    total = Total()
    seen: set[tuple[str, tuple[int, int]]] = set()
    for share in sorted(distinct.values(), key=lambda share: (-len(share.charges), -share.tokens)):  # Originals first.
        # A fork keeps the time of each request. A prune keeps the usage of those that it folds, without their time.
        marks = [{(time, one.tokens) for time in (one.timestamp, share.started) if time} for one in share.charges]
        new = [charge for charge, its_marks in zip(share.charges, marks, strict=True) if seen.isdisjoint(its_marks)]
        seen.update(*marks)
        billed, usd = billed_tokens(new), dollars(new)
        spender = Spender(share.source, share.line, share.parent, share.title, share.tokens, billed, usd)
        (total.subagents if share.parent else total.sessions).append(spender)
        for charge in new:
            total.by_model.setdefault(charge.model, []).append(charge)
        total.by_tool.update(share.by_subject.by_tool)
        total.by_file.update(share.by_subject.by_file)
        total.by_command.update(share.by_subject.by_command)
    for spenders in (total.sessions, total.subagents):
        spenders.sort(key=lambda spender: (-(spender.usd or 0), -spender.billed, -spender.tokens))
    return total
