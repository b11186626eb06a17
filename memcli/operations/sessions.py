"""Describing the local sessions, each from the two ends of its log."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from memcli.analysis.previews import title_of
from memcli.analysis.windows import window_of
from memcli.clients.logs import AgentLog, newest_first
from memcli.clients.table import agent_logs
from memcli.errors import InputError
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.model import Transcript
from memcli.model.clipping import fit
from memcli.model.markers import shows_prune
from memcli.model.transcript import every_message
from memcli.operations.session_names import short_ids
from memcli.reading import read
from memcli.system.folders import Project

_HEAD_BYTES = 2**18
"""Room for the client's own instructions and the first prompt."""
_TAIL_BYTES = 2**17
"""Room for the newest title and usage."""
_TITLE_CHARS = 200


@dataclass(frozen=True)
class SessionRow:
    id: str
    short_id: str
    """A prefix that no other session on this machine has."""
    client: str
    project: str
    title: str
    modified: datetime
    bytes: int
    path: str
    tokens: int | None = None
    """The provider's count of its newest request."""
    window: int | None = None
    pruned: bool = False

    def to_json(self) -> dict[str, Any]:
        names = ("id", "client", "project", "title", "bytes", "path", "tokens", "window", "pruned")
        fields = {name: getattr(self, name) for name in names}
        return {**fields, "modified": self.modified.isoformat(timespec="seconds")}


def list_sessions(folder: Path | None, client: str | None, limit: int | None) -> tuple[list[SessionRow], bool]:
    """The newest sessions, of the project around `folder` if one is given, and whether there are more."""
    everything = list(agent_logs())
    chosen = agent_logs(Project.around(folder)) if folder else everything
    logs = {log.path: log for log in chosen if client in (None, log.client)}
    rows = _rows(logs, short_ids(log.id for log in everything))
    return list(islice(rows, limit)), next(rows, None) is not None


def _rows(logs: dict[str, AgentLog], names: dict[str, str]) -> Iterator[SessionRow]:
    for path, status in newest_first(logs):
        log = logs[path]
        modified = datetime.fromtimestamp(status.st_mtime, UTC)
        row = SessionRow(log.id, names.get(log.id, log.id), log.client, "", "", modified, status.st_size, path)
        try:
            data, has_gap = _ends(path)
            yield _described(row, read(Document(Source.of_bytes(data, path)), log.client, history=True), data, has_gap)
        except (InputError, OSError):
            if status.st_size > _HEAD_BYTES + _TAIL_BYTES:  # Otherwise all of it was read, and nothing was ever said.
                yield row


def _described(row: SessionRow, ends: Transcript, data: bytes, has_gap: bool) -> SessionRow:
    title = fit(title_of(ends), _TITLE_CHARS)
    requests = [request for request in ends.requests if request.measured and request.input]
    pruned = any(request.estimate for request in requests) or any(map(shows_prune, every_message(ends)))
    row = replace(row, project=ends.session.cwd, title=title, pruned=pruned)
    # A request from the start of a long log, or from before a compaction, says nothing of the context now.
    gap = data.count(b"\n", 0, len(data) - _TAIL_BYTES) if has_gap else 0
    if not requests or requests[-1].line <= max(gap, *ends.compactions, 0):
        return row
    window = window_of(ends.session.model, data, max(request.input for request in requests))
    return replace(row, tokens=requests[-1].estimate or requests[-1].input, window=window.tokens if window else None)


def _ends(path: str) -> tuple[bytes, bool]:
    """Whole lines from the start and the end of a log, and whether any lie between them."""
    source = Source(Path(path).open("rb"), path)  # noqa: SIM115 - the Source closes it
    head = b"".join(line for _, _, line in takewhile(lambda found: found[1] < _HEAD_BYTES, source.lines()))
    if source.size - _TAIL_BYTES <= len(head):
        return source.read(0, source.size), False
    return head + source.read(source.size - _TAIL_BYTES, source.size).partition(b"\n")[2], True
