"""What a format is: a way to detect, read and, if it can be pruned, extend a document."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json
from memcli.model import Fault, Message, Part, Request, Session

STRAY_MESSAGES = "stray-messages"
_FEW_STRAYS = 3


@dataclass(frozen=True)
class Sample:
    """What detection sees: the first records, and the object around them if there is one."""

    records: list[Json]
    envelope: Json

    @cached_property
    def keys(self) -> set[str]:
        """The keys that any of the records has."""
        return set().union(*self.records)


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
    branch: str = ""
    copies: set[int] = field(default_factory=set)
    links: object = None
    """The format's own notes on how records are linked, for its `relink`."""

    def note_strays(self, lines: list[int]) -> None:
        """`lines` hold messages that are not sent, for no reason that the reader knows. A few of those are usual."""
        sent = sum(message.kind not in ("notice", "system", "tools") for message in self.messages) if lines else 0
        if len(lines) > max(sent, _FEW_STRAYS):
            amount = f"{len(lines):,} of {len(lines) + sent:,} messages"
            problem = f"{amount} are outside the live context for no known reason; is this another program's log?"
            self.faults.append(Fault(STRAY_MESSAGES, min(lines), problem))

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
    add_results: Callable[[Changes, list[NewResult], ResultsEnd], None] | None = None
    """For repair: puts results after the reply whose calls they answer. Every format with `insert` needs it."""
    relink: Callable[[Changes, Log], None] | None = None
    """Mends whatever points at records, once all other changes are made."""
    rewrite: Callable[[Part, Any, str], Any] | None = None
    """The value that replaces a shortened image or structured result, given the old value and the new text."""
    add_text: Callable[[Json, Part, str], None] | None = None
    """Gives the record of a reply that has no text this one, directly before its first call."""
    keep_breakpoint: Callable[[Json, Json], None] | None = None
    """Moves a prompt cache breakpoint, if a removed record has one, to the record before the gap or in its place."""
    alternation: Literal["free", "as-given", "required"] = "free"
    """Whether the user and the model must take turns in the output: never, if they did in the input, or always."""
    unique_call_ids: bool = False
    """Whether the provider rejects a call id that is used twice."""
    checks_signatures: bool = False
    """Whether Claude would be sent its thinking as it stands, and so reject a block with no signature."""
    default_model: str = ""
    """Whose prices for images apply if the file names no model."""
    plain_messages: Literal["never", "at-first", "throughout"] = "never"
    """For detection: whether its files can hold nothing but `{role, content}`, as those of several formats can."""
    has_tool_calls_key: bool = True
    """For detection: False if messages with `tool_calls` are never its own, whatever else in them looks like it."""
    link_keys: tuple[str, str] | None = None
    """For repair: the keys of a record's own id and of its parent's."""
    has_provider_calls: bool = True
    """Whether a call that cannot be edited is one that the provider runs, and so needs no result."""
    list_keys: tuple[str, ...] = ()
    """The keys under which an object holds a conversation's records."""
    loose_list_keys: tuple[str, ...] = ()
    """The same, for keys that a single record can have too, such as `input`."""
    wrapper_keys: tuple[str, ...] = ()
    """The keys under which that object may itself lie."""
