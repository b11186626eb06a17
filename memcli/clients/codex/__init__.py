"""Codex keeps its logs in a folder for each year, month and day."""

import re
from collections.abc import Iterator
from pathlib import Path

from memcli.clients.base import Client
from memcli.clients.logs import AgentLog, cwd_in, head_of, jsonl_under
from memcli.system.folders import Project, configured_folder

_UUID_CHARS = 36
_SUBAGENT = re.compile(rb'"source": ?\{\s*"subagent"')
_PARENT = re.compile(rb'"parent_thread_id": ?"([^"]+)"')


class Codex(Client):
    name = "codex"
    title = "Codex"
    hooks_file = "hooks.json"
    hooks_advice = "Codex skips a hook until you trust it: start Codex and review it under /hooks"
    hooks_use_powershell = True
    resumer_class = "memcli.clients.codex.resuming:CodexResumer"

    def home(self) -> Path:
        return configured_folder("CODEX_HOME", "~/.codex")

    def log_folder(self) -> Path:
        return self.home() / "sessions"

    def logs(self) -> Iterator[AgentLog]:
        yield from self._logs_in(self.log_folder())
        yield from self._logs_in(self.home() / "archived_sessions")

    def logs_of(self, project: Project) -> Iterator[AgentLog]:
        for log in self._logs_in(self.log_folder()):
            head = head_of(log.path)
            if project.holds(cwd_in(head)) and not _SUBAGENT.search(head):
                yield log

    def subagent_logs(self, log: Path, session_id: str) -> Iterator[str]:
        """Only the folder of the session's own day is searched."""
        for other in self._logs_in(log.parent, depth=0):
            head = head_of(other.path)
            parent = _PARENT.search(head) if _SUBAGENT.search(head) else None
            if parent and parent[1] == session_id.encode():
                yield other.path

    def _logs_in(self, folder: Path, depth: int = 3) -> Iterator[AgentLog]:
        found = jsonl_under(folder, depth)
        return (AgentLog(self.name, stem[-_UUID_CHARS:], path) for stem, path in found if stem.startswith("rollout-"))
