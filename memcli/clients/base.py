"""What memcli needs to know about an agent program."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from memcli.clients.logs import AgentLog, cwd_in, head_of
from memcli.jsonfile.values import Json
from memcli.system.folders import Project

if TYPE_CHECKING:
    from memcli.clients.resuming import Resumer
    from memcli.reading import FileTranscript


class LiveHistory(ABC):
    """What a client's script hands over for a prune. A client that has one names it `HISTORY` in `history.py`."""

    def __init__(self, entries: list[Json], request: list[Json]) -> None:
        self.entries, self.request = entries, request

    @abstractmethod
    def records(self) -> list[Json]:
        """What is sent now, as the records of a log."""

    @abstractmethod
    def replaced_by(self, records: list[Json], handover: str) -> object:
        """The pruned records, in the form that the script gives back to the client."""

    def needed_texts(self) -> list[str]:
        """Texts that mark the messages to keep whole, because the client's own compaction would not lose them."""
        return []


class Client(ABC):
    name: ClassVar[str]
    """Also the name of the format of its logs."""
    title: ClassVar[str]
    resumer_class: ClassVar[str]
    """Given by name, because a search lists logs and should not have to import the code that resumes them."""
    hooks_file: ClassVar[str | None] = None
    """The settings file in `home` that takes command hooks, if the client has them."""
    hook_events: ClassVar[tuple[str, ...]] = ("PreCompact", "SessionStart")
    hooks_advice: ClassVar[str] = ""
    """What the user still has to do once the hooks are installed."""
    hooks_use_powershell: ClassVar[bool] = False
    """Whether it runs them with PowerShell on Windows."""
    script_file: ClassVar[str | None] = None
    """Where in `home` the script goes that answers compaction with a prune, if the client can have one."""
    tool_prefix: ClassVar[str] = ""
    """What the model has to put before `show` and `recall`, where that script is installed."""

    @abstractmethod
    def home(self) -> Path:
        """The folder of the user's settings."""

    @abstractmethod
    def log_folder(self) -> Path: ...

    @abstractmethod
    def logs(self) -> Iterable[AgentLog]:
        """Every session on this machine."""

    def logs_of(self, project: Project) -> Iterable[AgentLog]:
        """The sessions that the user started in a project."""
        return (log for log in self.logs() if project.holds(cwd_in(head_of(log.path))))

    def subagent_logs(self, log: Path, session_id: str) -> Iterable[str]:
        """The logs of the agents that a session started, if the client keeps them beside its own."""
        return ()

    def has_script(self) -> bool:
        """Whether `setup` has written the script that answers a compaction with a prune."""
        return bool(self.script_file and (self.home() / self.script_file).is_file())

    def resumer(self, transcript: "FileTranscript") -> "Resumer":
        from pkgutil import resolve_name

        return cast("Resumer", resolve_name(self.resumer_class)(transcript))
