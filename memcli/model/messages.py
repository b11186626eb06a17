"""Messages, the unit of reporting, and their parts, the unit of editing.

Both compare by identity, so counts and scores can be kept beside them in plain dictionaries.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

JsonPath = tuple[str | int, ...]

Role = Literal["system", "user", "assistant", "tool"]
"""Who speaks. A result has the role `tool` even in formats that send it as the user."""

PartKind = Literal["text", "reminder", "thinking", "call", "result", "media", "opaque", "summary"]
"""A `summary` is the provider's own, and stands for everything before it."""

Kind = Literal[
    "system",  # instructions from the client or the operator
    "tools",  # tool definitions
    "task",  # a request: what a person typed, unless it is `scripted`
    "notice",  # text in the user's role from the client, a background job, a scheduler or another agent
    "reply",
    "thinking",
    "call",  # a reply that calls a tool, with or without text
    "result",
    "summary",  # the client's own compaction summary
    "digest",  # what memcli wrote in place of steps that it removed
    "scratchpad",
]


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """One block of a message. The text of a call is its arguments, usually as JSON."""

    kind: PartKind
    text: str
    path: JsonPath | None = None
    """Where the text is in the source record. None if it can only go with its whole message."""
    tool: str = ""
    """The tool's name. A `text` part has one if it holds a call written as markup."""
    call_id: str | None = None
    failed: bool = False
    media_tokens: int = 0
    signed: bool = False
    """Thinking that the provider binds to everything before it: removable, never editable."""
    sealed: bool = False
    """It has to go back exactly as it is. If it is also `opaque`, it may not be removed either."""
    caller: str = ""
    """The id of the call, or of the stored response, that this part depends on besides its own call."""
    flaw: str = ""
    """What is wrong with it: an `opaque` part is of an unknown type, and `thinking` has no signature."""
    detail_tokens: int = 0
    """What its images cost on top of `media_tokens`, with a model that keeps their detail."""
    user_words: str = ""
    """The user's own words inside a result or an `injected` text: an answer, a reason to refuse, a request."""
    refused: bool = False
    """The user stopped the call that this result answers."""
    injected: bool = False
    """Text that the client put into a user's message, such as an editor's selection. Only `user_words` is theirs."""

    def seal(self) -> Self:
        return replace(self, sealed=True)


@dataclass(frozen=True, slots=True, eq=False)
class Message:
    """What one speaker says in one source record."""

    role: Role
    kind: Kind
    parts: tuple[Part, ...]
    line: int = 0
    record: int | None = None
    """The index of the source record. None if the message is not one of the file's records."""
    path: JsonPath = ()
    """Where the message is in a record that holds a list of them."""
    reply_id: str | None = None
    """Shared by the messages of one model reply, in formats that spread it over several records."""
    timestamp: str | None = None
    name: str = ""
    scripted: bool = False
    """A program asks this: a script or a parent agent if it is a `task`, and a scheduler if it is a `notice`."""
    interrupted: bool = False
    """The user stopped the turn here. This is the client's notice of that, or else the turn's last message."""

    @property
    def text(self) -> str:
        """The text of every part."""
        return "\n".join(part.text for part in self.parts if part.text)

    @property
    def prose(self) -> str:
        """What the speaker wrote, without thinking, calls, results or anything that the client injected."""
        texts = (part for part in self.parts if part.kind == "text" and (part.user_words or not part.injected))
        return "\n".join(part.user_words or part.text for part in texts)
