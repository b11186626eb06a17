"""pi keeps a folder of logs for each working folder, unless the user has chosen one place for them all."""

import json
from collections.abc import Iterator
from pathlib import Path

from memcli.clients.base import Client
from memcli.clients.logs import AgentLog, cwd_in, head_of, jsonl_under
from memcli.system.folders import Project, configured_folder


class Pi(Client):
    name = title = "pi"
    resumer_class = "memcli.clients.pi.resuming:PiResumer"
    script_file = "extensions/memcli.js"

    def home(self) -> Path:
        return configured_folder("PI_CODING_AGENT_DIR", "~/.pi/agent")

    def log_folder(self, cwd: Path | None = None) -> Path:
        """Where a session that starts in `cwd` goes. A project's setting comes before the user's."""
        cwd = cwd or Path.cwd()
        chosen = _session_dir(cwd / ".pi") or _session_dir(self.home()) or str(self.home() / "sessions")
        return cwd / configured_folder("PI_CODING_AGENT_SESSION_DIR", chosen)

    def logs(self) -> Iterator[AgentLog]:
        return self._logs_for([Path.cwd()])

    def logs_of(self, project: Project) -> Iterator[AgentLog]:
        logs = self._logs_for([Path.cwd(), *map(Path, project.roots)])
        return (log for log in logs if project.holds(cwd_in(head_of(log.path))))

    def _logs_for(self, cwds: list[Path]) -> Iterator[AgentLog]:
        """The usual folder still holds the sessions from before another was chosen."""
        for folder in dict.fromkeys([*map(self.log_folder, cwds), self.home().absolute() / "sessions"]):
            for stem, path in jsonl_under(folder, depth=1):
                yield AgentLog(self.name, stem.partition("_")[2] or stem, path)


def _session_dir(settings_folder: Path) -> str:
    """pi goes on without a settings file that it cannot read."""
    try:
        chosen = json.loads((settings_folder / "settings.json").read_bytes())["sessionDir"]
    except (OSError, ValueError, KeyError, TypeError):
        return ""
    return chosen if isinstance(chosen, str) else ""
