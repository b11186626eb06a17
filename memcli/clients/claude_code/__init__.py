"""Claude Code keeps a folder of logs for each working folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from memcli.clients.base import Client
from memcli.clients.logs import AgentLog, cwd_in, head_of, jsonl_under, subfolders
from memcli.system.folders import Project, configured_folder

_NAME_CHARS = 200
_SIDECHAIN = re.compile(rb'\A[^\n]*"isSidechain": ?true')


class ClaudeCode(Client):
    name = "claude-code"
    title = "Claude Code"
    hooks_file = "settings.json"
    hook_events = (*Client.hook_events, "SessionEnd")
    resumer_class = "memcli.clients.claude_code.resuming:ClaudeCodeResumer"
    script_file = "skills/memcli/hooks/register.js"
    tool_prefix = "mcp__plugin_memcli_memcli__"

    def home(self) -> Path:
        return configured_folder("CLAUDE_CONFIG_DIR", "~/.claude")

    def log_folder(self) -> Path:
        return self.home() / "projects"

    def logs(self) -> Iterator[AgentLog]:
        return (log for project in subfolders(self.log_folder()) for log in self._logs_in(project))

    def logs_of(self, project: Project) -> Iterator[AgentLog]:
        names = tuple(map(_folder_name, project.roots))
        for folder in subfolders(self.log_folder()):
            if not folder.name.startswith(names):
                continue
            for log in self._logs_in(folder):
                # Both a-b and a/b have this folder. A log that fits neither was brought here on purpose.
                cwd = cwd_in(head_of(log.path))
                if project.holds(cwd) or (folder.name[:_NAME_CHARS] in names and not is_folder_of(folder.name, cwd)):
                    yield log

    def subagent_logs(self, log: Path, session_id: str) -> Iterator[str]:
        """They lie in a folder named after the session. Older versions put them next to it, with its id inside."""
        if _SIDECHAIN.search(head_of(str(log))):
            return
        nested = jsonl_under(log.with_suffix("") / "subagents", depth=2)
        yield from (path for stem, path in nested if stem.startswith("agent-"))
        for stem, path in jsonl_under(log.parent, depth=0):
            if "agent-" in stem:
                head = head_of(path)
                if _SIDECHAIN.search(head) and f'"{session_id}"'.encode() in head:
                    yield path

    def _logs_in(self, project: Path) -> Iterator[AgentLog]:
        """The logs of subagents are not sessions."""
        found = jsonl_under(project, depth=0)
        return (AgentLog(self.name, stem, path) for stem, path in found if not stem.startswith("agent-"))


def is_folder_of(name: str, cwd: str) -> bool:
    return name[:_NAME_CHARS] == _folder_name(cwd)


def _folder_name(cwd: str) -> str:
    """The client replaces UTF-16 code units, of which an emoji has two, and adds a hash to a name that it cuts."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", cwd)[:_NAME_CHARS]
