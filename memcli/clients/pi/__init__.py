"""pi keeps a folder of logs for each working folder, unless the user has chosen one place for them all."""

from collections.abc import Iterator
from pathlib import Path

from memcli.clients.base import Client
from memcli.clients.logs import AgentLog, jsonl_under
from memcli.system.folders import configured_folder


class Pi(Client):
    name = title = "pi"
    resumer_class = "memcli.clients.pi.resuming:PiResumer"

    def home(self) -> Path:
        return configured_folder("PI_CODING_AGENT_DIR", "~/.pi/agent")

    def log_folder(self) -> Path:
        return configured_folder("PI_CODING_AGENT_SESSION_DIR", str(self.home() / "sessions"))

    def logs(self) -> Iterator[AgentLog]:
        found = jsonl_under(self.log_folder(), depth=1)
        return (AgentLog(self.name, stem.partition("_")[2] or stem, path) for stem, path in found)
