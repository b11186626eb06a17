"""Running the caller's extractor on new messages, in the background and on one server at a time."""

import logging
import secrets
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Literal

from memcli.errors import UsageError
from memcli.jsonfile.values import Json
from memcli.loop.background import Queues
from memcli.loop.marks import Progress, is_alive, progress_key, read_key
from memcli.loop.said import Said
from memcli.loop.summarizer import Model
from memcli.memory import memos
from memcli.memory.database import Connection, retried, transaction
from memcli.memory.facts import table
from memcli.memory.facts.revising import changes_in, revise, revision_prompt
from memcli.memory.facts.scopes import scopes_of, writing
from memcli.memory.memos import FACTS_EDITION, Memo
from memcli.memory.store import Store
from memcli.model.markers import GAP
from memcli.system.awaiting import call_from_thread, running_loop
from memcli.system.times import stamp

QUEUES = Queues("the extractor", threads=16)

_LOG = logging.getLogger("memcli")
_LEASE = "extractor at work"
_LEASE_TIME = timedelta(minutes=2)
"""After this long, a server that said it was extracting is taken to have died."""
_POLL_SECONDS = 0.2
_MESSAGE_CHARS = 8000
_PROMPT_CHARS = 32_000


class Extractor:
    def __init__(self, model: Model) -> None:
        self.model = model

    def start(
        self, store: Store, life: str, conversation: str, said: Sequence[Said], after: Future[None] | None
    ) -> None:
        """Queue the requests that it has not read. If it raises, the next request brings them again."""
        ask = partial(call_from_thread, running_loop(), self.model)
        QUEUES.add(store, partial(_Reading(store, life, conversation, ask).run, said, after))


class _Reading:
    def __init__(self, store: Store, life: str, conversation: str, ask: Model) -> None:
        self._store, self._life, self._conversation, self._ask = store, life, conversation, ask
        self._scopes, self._token = scopes_of(store), secrets.token_hex(8)

    def run(self, said: Sequence[Said], after: Future[None] | None) -> None:
        if after:
            after.result()
        while self._unread(said):
            with self._lease() as is_held:
                if not is_held:
                    return
                if batch := _within_one_prompt(self._unread(said)):  # Another server may have read them meanwhile.
                    self._apply(self._changes(batch), batch[-1])

    def _unread(self, said: Sequence[Said]) -> Sequence[Said]:
        """Up to the last request. They are read in order, each with the replies that led to it."""
        requests = [message for message in said if message.request is not None]
        with self._store.open() as db:
            for recent in (requests[-2:], requests):
                read = memos.find(db, self._store.scope, map(self._key, recent))
                if read:
                    break
        places = [request.place for request in recent if self._key(request) in read]
        return said[max(places, default=-1) + 1 : requests[-1].place + 1]

    def _key(self, request: Said) -> str:
        return read_key(self._conversation, request.digest)

    @contextmanager
    def _lease(self) -> Iterator[bool]:
        """Waits for any other server, so that each sees what the other has learnt. False if the scope was erased."""
        while (state := self._try_lease()) == "taken":
            time.sleep(_POLL_SECONDS)
        try:
            yield state == "ours"
        finally:
            self._end_lease()

    @retried
    def _try_lease(self) -> Literal["ours", "taken", "erased"]:
        scope = self._store.scope
        with self._store.open(write=True) as db, transaction(db):
            if not is_alive(db, scope, self._life):
                return "erased"
            memos.add(db, scope, Memo(_LEASE, "mark", self._token, stamp(datetime.now(UTC) + _LEASE_TIME)))
            return "ours" if self._holds_lease(db) else "taken"

    @retried
    def _end_lease(self) -> None:
        with self._store.open(write=True) as db, transaction(db):
            if self._holds_lease(db):
                memos.remove(db, self._store.scope, _LEASE)

    def _holds_lease(self, db: Connection) -> bool:
        return memos.find(db, self._store.scope, [_LEASE]).get(_LEASE) == self._token

    @retried
    def _apply(self, changes: Sequence[Json], last: Said) -> None:
        """And mark the conversation as read up to the `last` request."""
        scope = self._store.scope
        with writing(self._store, self._scopes) as db:
            if not (is_alive(db, scope, self._life) and memos.add(db, scope, Memo(self._key(last), "mark", ""))):
                return
            for change in changes:
                try:
                    revise(db, self._scopes, change)
                except UsageError as error:
                    _LOG.info("a change by the extractor was refused: %s", error)
            if db.edition:
                self._carry_progress(db, last, db.edition)

    def _changes(self, batch: Sequence[Said]) -> list[Json]:
        if not any(message.request for message in batch):
            return []
        with self._store.open() as db:
            facts = table.within(db, self._scopes)
        reply = self._ask(revision_prompt(facts, [pair for message in batch for pair in _spoken(message)]))
        try:
            return changes_in(reply)
        except UsageError as error:  # Asking again would only pay for the same answer.
            _LOG.warning("%s", error)
            return []

    def _carry_progress(self, db: Connection, request: Said, edition: str) -> None:
        """If the first request is sent again, what it taught must not make it look like a new conversation."""
        key = progress_key(request.digest)
        found = memos.find(db, self._store.scope, [key, FACTS_EDITION])
        progress = Progress.loads(found[key]) if key in found else None
        if progress and progress.edition == found.get(FACTS_EDITION):
            memos.put(db, self._store.scope, Memo(key, "mark", progress._replace(edition=edition).dumps()))


def _spoken(message: Said) -> Iterator[tuple[str, str]]:
    for role, text in (("assistant", message.reply), ("user", message.request)):
        if text and len(text) > _MESSAGE_CHARS:
            yield role, f"{text[: _MESSAGE_CHARS // 2]} {GAP} {text[-_MESSAGE_CHARS // 2 :]}"
        elif text:
            yield role, text


def _within_one_prompt(unread: Sequence[Said]) -> list[Said]:
    """As many requests as fit, and at least one. Of the replies between two requests, only the last is context."""
    batch: list[Said] = []
    reply: list[Said] = []
    chars = 0
    for message in unread:
        if message.reply:
            reply = [message]
        if message.request is not None:
            chars += sum(len(text) for said in (*reply, message) for _, text in _spoken(said))
            if batch and chars > _PROMPT_CHARS:
                break
            batch += [*reply, message]
            reply = []
    return batch
