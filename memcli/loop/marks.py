"""What the store holds about a conversation, so that any server can go on with it.

A conversation has no id of the caller's. It is known by the digest of what was said, and since two can open with the
same words, also by the state of the facts when it began.
"""

import json
from typing import NamedTuple, Self

from memcli.memory import memos
from memcli.memory.database import Connection
from memcli.memory.memos import Memo, key_of

LIFE = "life"
"""The key of a token that only erasing the scope removes. Work that was queued under another token is dropped."""


class Progress(NamedTuple):
    """Of a conversation, stored under the digest of each of its requests."""

    conversation: str
    edition: str
    """Of the facts when it began. What its own opening taught the extractor does not count as a change."""
    expired: int
    """How many facts had expired by then."""
    first_new: int
    """The facts from this id on were stored since."""
    notices: int = 0

    def dumps(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def loads(cls, text: str) -> Self:
        return cls(**json.loads(text))


def progress_key(digest: str) -> str:
    return f"progress {digest}"


def save_progress(db: Connection, scope: str, digest: str, progress: Progress) -> None:
    key = progress_key(digest)
    if not is_saved(progress, memos.find(db, scope, [key]).get(key)):
        memos.put(db, scope, Memo(key, "mark", progress.dumps()))


def is_saved(progress: Progress, stored: str | None) -> bool:
    """The stored edition may be later, since the extractor renews it. That one must not be replaced."""
    return stored is not None and Progress.loads(stored)._replace(edition=progress.edition) == progress


def notice_key(conversation: str, digest: str) -> str:
    return key_of("notice", conversation, digest)


def read_key(conversation: str, digest: str) -> str:
    """It has a memo once the extractor has read up to that request."""
    return key_of("read", conversation, digest)


def is_alive(db: Connection, scope: str, life: str) -> bool:
    return memos.find(db, scope, [LIFE]).get(LIFE) == life
