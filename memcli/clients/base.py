"""What memcli needs to know about an agent program."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from memcli.clients.logs import AgentLog, cwd_in, head_of
from memcli.system.folders import Project

if TYPE_CHECKING:
    from memcli.clients.resuming import Resumer
    from memcli.reading import FileTranscript


class Client(ABC):
    name: ClassVar[str]
    """Also the name of the format of its logs."""
    title: ClassVar[str]
    resumer_class: ClassVar[str]
    """Given by name, because a search lists logs and should not have to import the code that resumes them."""
    hooks_file: ClassVar[str | None] = None
    """The settings file in `home` that takes command hooks, if the client has them."""
    hooks_advice: ClassVar[str] = ""
    """What the user still has to do once the hooks are installed."""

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

    def resumer(self, transcript: "FileTranscript") -> "Resumer":
        from pkgutil import resolve_name

        return cast("Resumer", resolve_name(self.resumer_class)(transcript))
