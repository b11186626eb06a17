"""What a format is: a way to detect, read and, if it can be pruned, extend a document."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from memcli.formats.changes import Changes
from memcli.formats.document import Document
from memcli.formats.values import Json
from memcli.model import Fault, Message, Request, Session


class Sample(NamedTuple):
    """What detection sees: the first records, and the object around them if there is one."""

    records: list[Json]
    envelope: Json


@dataclass
class Log:
    """What a reader fills in. The fields are those of a Transcript."""

    wants_history: bool
    messages: list[Message] = field(default_factory=list)
    history: list[Message] = field(default_factory=list)
    compactions: list[int] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    session: Session = field(default_factory=Session)
    links: object = None
    """Whatever the format's `relink` needs to know about the file."""

    def compact(self, line: int) -> None:
        """Everything read so far is no longer sent."""
        self.compactions.append(line)
        if self.wants_history:
            self.history += self.messages
        self.messages = []


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    detect: Callable[[Sample], bool]
    read: Callable[[Document, Log], None]
    insert: Callable[[Changes, Message, Message], None] | None = None
    """Adds a text message before another message. A format without this is read-only."""
    relink: Callable[[Changes, Log], None] | None = None
    """Mends whatever points at records, once all other changes are made."""
    unique_call_ids: bool = False
    """Whether the provider rejects a call id that is used twice."""
