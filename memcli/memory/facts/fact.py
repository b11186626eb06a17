"""One fact, and the checks that each passes on its way into the store."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from memcli.errors import UsageError
from memcli.memory.database import storable
from memcli.system.times import now, parse_moment, stamp

KINDS = ("constraint", "preference", "decision", "task", "procedure", "fact", "episode")
"""In the order in which a brief that is short of room takes them."""

BY_AGENT = "agent"
"""The `source` of a note that an agent chose to keep."""
BY_SUMMARIZER = "summarizer"
"""The `source` of a summary that a model worded. Such a summary has no line, so its author is an `extractor`."""
MARKED, EXTRACTED, LIFTING = CHECKPOINT_TAGS = "marked", "extracted", "lifting"
"""The tags that say how a fact came out of a transcript. A marked sentence that lifts a rule also has `lifting`."""
PASSWORD_IN_PROSE = (
    r"(?i)\b(?:pass(?:word|phrase|code)|(?:api|secret|access)[ _-](?:key|token))(?: (?:for|to|of)(?: \S+){1,4}?)?"
    r"(?: is(?: now)?:? | ?[=:] ?)[\"'`]?(?![$~/.]|op:)(?!\d+-[a-z])(?=\S{0,40}\d)\S{6,}"
)
"""Matches "the password is ...". It would raise false alarms on a whole transcript.

A fact is held to it because a fact is short, and goes into every later prompt.
"""

Author = Literal["user", "marked", "extractor", "agent", "guess"]


class SecretError(UsageError):
    """A fact holds something that looks like a credential."""


class Fact(NamedTuple):
    """Times are ISO 8601, in UTC."""

    id: int
    text: str
    kind: str = "fact"
    key: str | None = None
    tags: tuple[str, ...] = ()
    pinned: bool = False
    scope: str = ""
    created: str = ""
    expires: str | None = None
    superseded: str | None = None
    """When a newer value took over its key."""
    folded_into: int | None = None
    """The id of the summary that stands in for it."""
    source: str | None = None
    line: int | None = None

    @property
    def status(self) -> str:
        """One of current, superseded, expired and folded."""
        if self.superseded:
            return "superseded"
        if self.expires and self.expires <= now():
            return "expired"
        return "folded" if self.folded_into else "current"

    @property
    def holds(self) -> bool:
        """Whether it is still true, on its own or inside a summary."""
        return self.status in ("current", "folded")

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "status": self.status}


def author_of(fact: Fact) -> Author:
    """Who meant a fact to last.

    - `user`: the user stored or pinned it.
    - `marked`: the user marked it as lasting, in a transcript.
    - `extractor`: a model or a program found it.
    - `agent`: it is a note of the agent's.
    - `guess`: nobody did. An earlier release took it from a transcript by its wording alone.
    """
    if fact.pinned or fact.source is None:
        return "user"
    if fact.source == BY_AGENT:
        return "agent"
    if MARKED in fact.tags:
        return "marked"
    if EXTRACTED in fact.tags or fact.line is None:  # The rules of earlier releases always gave a line.
        return "extractor"
    return "guess"


def stands(fact: Fact) -> bool:
    """Whether someone meant a fact to last, and it is still true."""
    return fact.holds and author_of(fact) != "guess"


def fact_from(record: Mapping[str, Any], scope: str) -> Fact:
    """A checked fact from loose fields, of which only `text` is needed. Its id is 0 unless the record has one."""
    text, kind = _text(record, "text"), _text(record, "kind") or "fact"
    if not text:
        raise UsageError("a fact needs some text")
    fact = Fact(
        id=_number(record, "id") or 0,
        text=text,
        kind=_known_kind(kind),
        key=_text(record, "key"),
        tags=_tags(record.get("tags") or ()),
        pinned=record.get("pinned") is True,
        scope=scope,
        created=_time(record, "created") or now(),
        expires=_time(record, "expires", future=True),
        superseded=_time(record, "superseded"),
        folded_into=_number(record, "folded_into"),
        source=_text(record, "source"),
        line=_number(record, "line"),
    )
    _refuse_secrets(fact)
    return fact


def matching(facts: list[Fact], kinds: Sequence[str], tags: Sequence[str]) -> list[Fact]:
    """The facts that have one of the kinds, if any are given, and likewise one of the tags."""
    wanted = set(map(_known_kind, kinds)) or KINDS
    of_kind = [fact for fact in facts if fact.kind in wanted]
    if not tags:
        return of_kind
    return [fact for fact in of_kind if set(tags) & set(fact.tags)]


def text_with_key(fact: Fact) -> str:
    return f"{fact.key}: {fact.text}" if fact.key else fact.text


def as_extracted(fact: Fact) -> Fact:
    """The fact, tagged as an extractor's. An extractor must not be able to tag a fact as marked by the user."""
    other_tags = [tag for tag in fact.tags if tag not in CHECKPOINT_TAGS]
    return fact._replace(tags=(*other_tags, EXTRACTED))


def plain(text: str) -> str:
    """A form of the text that is the same for texts that differ only in case, spacing or the final stop."""
    return " ".join(text.casefold().split()).rstrip(".!")


def fingerprint(text: str) -> bytes:
    from hashlib import sha256

    return sha256(plain(text).encode()).digest()


def _known_kind(kind: str) -> str:
    if kind not in KINDS:
        raise UsageError(f"unknown kind {kind!r}; the kinds are {', '.join(sorted(KINDS))}")
    return kind


def _refuse_secrets(fact: Fact) -> None:
    from memcli.checks.secrets import find_secrets

    # The key goes beside the text because a bare value can be harmless until it is called a password.
    text = "\n".join([text_with_key(fact), *fact.tags])
    if re.search(PASSWORD_IN_PROSE, text) or find_secrets(text):
        raise SecretError("this looks like a secret, and secrets are never stored; remember where it is kept instead")


def _text(record: Mapping[str, Any], name: str) -> str | None:
    value = record.get(name)
    if not isinstance(value, str | None):
        raise UsageError(f"the {name} of a fact must be a string")
    return storable(value or "").strip() or None


def _number(record: Mapping[str, Any], name: str) -> int | None:
    value = record.get(name)
    return value if type(value) is int and 0 < value < 2**53 else None


def _time(record: Mapping[str, Any], name: str, *, future: bool = False) -> str | None:
    value = record.get(name)
    try:
        if isinstance(value, datetime):
            return stamp(value)
        text = _text(record, name)
        return stamp(parse_moment(text, future=future)) if text else None
    except OverflowError:
        raise UsageError(f"the time {value} is out of range") from None


def _tags(value: object) -> tuple[str, ...]:
    """One tag or several, without blank or repeated ones."""
    given = [value] if isinstance(value, str) or not isinstance(value, Iterable) else value
    tags = [_text({"tag": tag}, "tag") for tag in given]
    return tuple(dict.fromkeys(tag for tag in tags if tag))
