"""Describing the local sessions, each from the two ends of its log."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from memcli.clients.logs import AgentLog, newest_first
from memcli.clients.table import agent_logs
from memcli.errors import InputError
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.model import Transcript
from memcli.model.transcript import every_message
from memcli.reading import read
from memcli.system.folders import Project

_HEAD_BYTES = 2**18
"""Room for the client's own instructions and the first prompt."""
_TAIL_BYTES = 2**16
"""Room for the newest title."""
_SHORT_ID_CHARS = 8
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

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("id", "client", "project", "title", "bytes", "path")}
        return {**fields, "modified": self.modified.isoformat(timespec="seconds")}


def list_sessions(folder: Path | None, client: str | None, limit: int | None) -> tuple[list[SessionRow], bool]:
    """The newest sessions, of the project around `folder` if one is given, and whether there are more."""
    everything = list(agent_logs())
    chosen = agent_logs(Project.around(folder)) if folder else everything
    logs = {log.path: log for log in chosen if client in (None, log.client)}
    rows = _rows(logs, _short_ids(log.id for log in everything))
    return list(islice(rows, limit)), next(rows, None) is not None


def _rows(logs: dict[str, AgentLog], short_ids: dict[str, str]) -> Iterator[SessionRow]:
    for path, status in newest_first(logs):
        log = logs[path]
        try:
            ends = read(Document(Source.of_bytes(_ends(path, status.st_size), path)), log.client, history=True)
            project, title = ends.session.cwd, ends.session.title or _first_prompt(ends)
        except (InputError, OSError):
            if status.st_size <= _HEAD_BYTES + _TAIL_BYTES:  # All of it was read, and nothing was ever said.
                continue
            project = title = ""
        modified = datetime.fromtimestamp(status.st_mtime, UTC)
        title = " ".join(title.split())[:_TITLE_CHARS]
        yield SessionRow(
            log.id, short_ids.get(log.id, log.id), log.client, project, title, modified, status.st_size, path
        )


def _ends(path: str, size: int) -> bytes:
    with Path(path).open("rb") as file:
        head = file.read(_HEAD_BYTES) + file.readline(16 * _HEAD_BYTES)
        if size - _TAIL_BYTES <= len(head):
            return head + file.read(_TAIL_BYTES)
        file.seek(size - _TAIL_BYTES)
        return head + b"\n" + file.read(_TAIL_BYTES).partition(b"\n")[2]


def _first_prompt(transcript: Transcript) -> str:
    return next((_as_typed(m.prose) for m in every_message(transcript) if m.kind == "task" and m.prose.strip()), "")


def _as_typed(prompt: str) -> str:
    """Claude Code records a slash command as markup."""
    if not prompt.startswith("<command-message>"):
        return prompt
    return " ".join(prompt.partition(f"<command-{tag}>")[2].partition("</command-")[0] for tag in ("name", "args"))


def _short_ids(ids: Iterable[str]) -> dict[str, str]:
    """Ids that start with the time are alike for longer than random ones."""
    lengths = dict.fromkeys(sorted(ids), _SHORT_ID_CHARS)
    for one, other in pairwise(lengths):
        while one[: lengths[other]] == other[: lengths[other]]:
            lengths[other] += 1
        lengths[one] = max(lengths[one], lengths[other])
    return {one: one[:length] for one, length in lengths.items()}
