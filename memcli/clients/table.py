"""Every client, by name."""

from collections.abc import Iterable, Iterator

from memcli.clients.base import Client
from memcli.clients.claude_code import ClaudeCode
from memcli.clients.codex import Codex
from memcli.clients.logs import AgentLog
from memcli.clients.pi import Pi
from memcli.errors import UsageError
from memcli.system.folders import Project

CLIENTS: dict[str, Client] = {client.name: client for client in (ClaudeCode(), Codex(), Pi())}


def client_named(name: str, among: Iterable[Client] = CLIENTS.values()) -> Client:
    known = {client.name: client for client in among}
    if name not in known:
        raise UsageError(f"the client must be one of {', '.join(known)}, not {name!r}")
    return known[name]


def agent_logs(project: Project | None = None) -> Iterator[AgentLog]:
    """Every client's sessions, or only those that were started in `project`."""
    for client in CLIENTS.values():
        yield from client.logs_of(project) if project else client.logs()
