"""Asking a model only once, however many threads and servers need the same reply."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from memcli.errors import StoreError
from memcli.memory import memos
from memcli.memory.database import retried, transaction
from memcli.memory.memos import Memo, MemoKind
from memcli.memory.store import Store
from memcli.system.times import parse_moment, stamp

CLAIM_SECONDS = 60
"""How long a claim on a question lasts. It needs a limit, since the process that is asking may have been killed."""
PAUSE_SECONDS = 0.1

_LOG = logging.getLogger("memcli")


class Question:
    """A prompt whose reply is kept in the store under `key`.

    The first caller claims the question and asks the model. The others wait for that reply.
    If the store fails, each caller asks for itself.
    """

    def __init__(self, store: Store, key: str, kind: MemoKind, expires: str | None = None) -> None:
        self._store, self._key, self._kind, self._expires = store, key, kind, expires
        self._claim_key, self._token = f"asking {key}", os.urandom(12).hex()
        self._has_claim = self._is_released = False
        self.reply: str | None = None

    def answer(self, ask: Callable[[], str]) -> str:
        while not self.is_settled():
            time.sleep(PAUSE_SECONDS)
        if self.reply is not None:
            return self.reply
        try:
            return self.keep(ask())
        finally:
            self.release()

    def is_settled(self) -> bool:
        """False while another is asking. After True there is a `reply`, or else it is the caller's turn to ask."""
        with _going_on_without_the_store():
            with self._store.open() as db:
                found = memos.find(db, self._store.scope, [self._key, self._claim_key])
            found = found or self._claim()
            self.reply = found.get(self._key)
            self._has_claim = found.get(self._claim_key) == self._token
            if self._is_released:  # An async caller was cancelled while this ran in its thread.
                self.release()
            return self._has_claim or self.reply is not None
        return True

    def keep(self, reply: str) -> str:
        """Store a reply unless it is blank. Returns the reply to use, which is the first that any caller got."""
        if self._has_claim and isinstance(reply, str) and reply.strip():
            with _going_on_without_the_store():
                reply = self._put(reply)
                self._has_claim = False
        return reply

    def release(self) -> None:
        """Give up the claim if no reply was kept, so that another caller can ask at once."""
        self._is_released = True
        if self._has_claim:
            with _going_on_without_the_store():
                self._withdraw_claim()

    @retried
    def _claim(self) -> dict[str, str]:
        scope, until = self._store.scope, stamp(datetime.now(UTC) + timedelta(seconds=CLAIM_SECONDS))
        with self._store.open(write=True) as db, transaction(db):
            if found := memos.find(db, scope, [self._key, self._claim_key]):
                return found
            memos.put(db, scope, Memo(self._claim_key, self._kind, self._token, until))
        return {self._claim_key: self._token}

    @retried
    def _put(self, reply: str) -> str:
        scope = self._store.scope
        expires = stamp(parse_moment(self._expires, future=True)) if self._expires else None
        with self._store.open(write=True) as db, transaction(db):
            # A missing claim means that another caller has answered, or that the scope was erased and must stay empty.
            if memos.remove(db, scope, self._claim_key):
                memos.add(db, scope, Memo(self._key, self._kind, reply, expires))
            return memos.find(db, scope, [self._key]).get(self._key, reply)

    @retried
    def _withdraw_claim(self) -> None:
        with self._store.open(write=True) as db, transaction(db):
            if self._token in memos.find(db, self._store.scope, [self._claim_key]).values():
                memos.remove(db, self._store.scope, self._claim_key)


@contextmanager
def _going_on_without_the_store() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        _LOG.info("a reply is not kept: %s", error)
