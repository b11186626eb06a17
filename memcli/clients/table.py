"""Every client, by name."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from memcli.clients.base import Client
from memcli.clients.claude_code import ClaudeCode
from memcli.clients.codex import Codex
from memcli.clients.logs import AgentLog
from memcli.clients.pi import Pi
from memcli.errors import UsageError

CLIENTS: dict[str, Client] = {client.name: client for client in (ClaudeCode(), Codex(), Pi())}


def client_named(name: str, among: Iterable[Client] = CLIENTS.values()) -> Client:
    known = {client.name: client for client in among}
    if name not in known:
        raise UsageError(f"the client must be one of {', '.join(known)}, not {name!r}")
    return known[name]


def agent_logs(folder: Path | None = None) -> Iterator[AgentLog]:
    """Every client's sessions, or only those that were started in `folder`."""
    for client in CLIENTS.values():
        yield from client.logs_of({str(folder.absolute()), str(folder.resolve())}) if folder else client.logs()
