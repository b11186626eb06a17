"""A user's memory in the loop: facts go into a conversation, and the conversation goes into the store."""

import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import lru_cache, partial
from typing import Any, NamedTuple

from memcli.loop import keeping
from memcli.loop.extractor import Extractor
from memcli.loop.histories import Histories
from memcli.loop.marks import LIFE, Progress, is_alive, is_saved, notice_key, progress_key, save_progress
from memcli.loop.notices import Notice, NoticeWriter
from memcli.loop.outage import Outage
from memcli.loop.placing import with_notices
from memcli.loop.said import Said, said_after
from memcli.memory import memos
from memcli.memory.database import retried, transaction
from memcli.memory.facts import table
from memcli.memory.facts.fact import Fact
from memcli.memory.facts.scopes import scopes_of
from memcli.memory.memos import FACTS_EDITION, Memo, key_of
from memcli.memory.store import Store
from memcli.system.lock import LOCK

_MOST_REMEMBERED = 2000


class _Told(NamedTuple):
    """What a conversation had been told by one of its requests."""

    progress: Progress
    notices: dict[str, Notice]
    """By the digest of their request, oldest first."""
    edition: str
    """Of the facts, when the notices were read. Forgetting a fact changes it, and removes them."""
    life: str
    saving: Future[None] | None = None
    """The job that stores its progress. A turn waits for that only if it has a notice to store."""


class _Reached(NamedTuple):
    request: Said
    progress: Progress


_TOLD: dict[tuple[Store, str], _Told] = {}
"""By a request's digest, oldest first. It spares a turn its second query."""


class Memory:
    def __init__(self, writer: NoticeWriter, extractor: Extractor | None, outage: Outage) -> None:
        self._writer, self._outage = writer, outage
        self.extractor = extractor
        self._histories: Histories[Said] = Histories()

    def with_facts(self, store: Store, history: list[Any]) -> list[Any]:
        """The history with its notices, of which only that of the last request can be new."""
        turn = self._turn(store, history)
        if not turn.requests:
            return list(history)
        notices = self._outage.either(turn.notices, turn.notices_last_seen)
        texts = {}
        for request in turn.requests:
            notice = notices.get(request.digest)
            if notice and notice.text not in request.notices_held:  # A caller may keep what was sent as its history.
                texts[request.place] = notice.text
        return with_notices(history, turn.said, texts)

    def record(self, store: Store, history: list[Any]) -> None:
        turn = self._turn(store, history)
        if not turn.requests:
            return
        if told := _TOLD.get((store, turn.requests[-1].digest)):
            keeping.start(store, told.life, history, turn.said, turn.known)
        else:  # Another server had the last request, or none did.
            self._outage.either(turn.notices, turn.notices_last_seen)

    def _turn(self, store: Store, history: list[Any]) -> "_TurnMemory":
        said, known = self._histories.states(store, history, partial(said_after, history))
        return _TurnMemory(store, history, said, known, self._writer, self.extractor)


class _TurnMemory:
    def __init__(
        self,
        store: Store,
        history: list[Any],
        said: list[Said],
        known: int,
        writer: NoticeWriter,
        extractor: Extractor | None,
    ) -> None:
        self._store, self._history, self._writer, self._extractor = store, history, writer, extractor
        self.said, self.known = said, known
        self.requests = [message for message in said if message.request is not None]

    def last_seen(self) -> _Told | None:
        for request in reversed(self.requests):
            if told := _TOLD.get((self._store, request.digest)):
                return told
        return None

    def notices_last_seen(self) -> dict[str, Notice]:
        told = self.last_seen()
        return told.notices if told else {}

    def notices(self) -> dict[str, Notice]:
        """It takes one query, unless the facts have changed or the conversation is new to this process."""
        found = self._find_progress(self.requests[-2:])
        if LIFE not in found or FACTS_EDITION not in found:
            found |= _begin_life(self._store)
        life, edition = found[LIFE], found[FACTS_EDITION]
        reached = self._reached(found, edition)
        if reached is None:
            beginning = _beginning(self._store, edition)
            if self._was_begun_since(found):  # The facts that were just read may be what its first request taught.
                return self.notices()
            told = self._told_more(_Told(beginning, {}, edition, life), needs_opening=True)
            first_unkept = 0
        else:
            told = _Told(reached.progress, self._stored_notices(reached.progress, edition), edition, life)
            first_unkept = reached.request.place
            has_lost_notices = len(told.notices) < told.progress.notices  # To `forget` or to `gc`.
            if reached.request is self.requests[-1] and not has_lost_notices:
                return self._go_on(told, max(first_unkept, self.known))
            told = self._told_more(told, needs_opening=has_lost_notices)
        saving = keeping.start(self._store, life, self._history, self.said, first_unkept, told.progress)
        self._extract(told, saving)
        self._remember(told._replace(saving=saving))
        return told.notices

    def _go_on(self, told: _Told, first_unkept: int) -> dict[str, Notice]:
        """The last request has had its notice. Only calls and results can be new."""
        saving = keeping.start(self._store, told.life, self._history, self.said, first_unkept)
        earlier = _TOLD.get((self._store, self.requests[-1].digest))
        if earlier is None:  # The server that had the request may have died before its extractor was done.
            self._extract(told, saving)
        self._remember(told._replace(saving=earlier.saving if earlier else None))
        return told.notices

    def _extract(self, told: _Told, after: Future[None] | None) -> None:
        if self._extractor:
            self._extractor.start(self._store, told.life, told.progress.conversation, self.said, after)

    def _find_progress(self, requests: Sequence[Said]) -> dict[str, str]:
        """The scope's tokens, and the progress at these requests. What is still being saved counts as saved."""
        seen = {request.digest: _TOLD.get((self._store, request.digest)) for request in requests}
        unsaved = {digest: told for digest, told in seen.items() if told and told.saving and not told.saving.done()}
        with self._store.open() as db:
            found = memos.find(db, self._store.scope, [LIFE, FACTS_EDITION, *map(progress_key, seen)])
        for digest, told in unsaved.items():
            key = progress_key(digest)
            if told.life == found.get(LIFE) and not is_saved(told.progress, found.get(key)):
                found[key] = told.progress.dumps()
        return found

    def _was_begun_since(self, found: Mapping[str, str]) -> bool:
        """Whether another server has taken up the last request since `found` was read."""
        key = progress_key(self.requests[-1].digest)
        return self._find_progress(self.requests[-1:]).get(key) != found.get(key)

    def _reached(self, found: Mapping[str, str], edition: str) -> _Reached | None:
        """The latest request that the store knows of this conversation. None if it begins now."""
        reached = _progress_in(found, self.requests[-2:])
        if len(self.requests) > 2 and not any(self._has_reply_after(request) for request, _ in reached):
            reached = _progress_in(self._find_progress(self.requests), self.requests)
        if not reached:
            return None
        last = reached[-1]
        if self._has_reply_after(last.request):
            return last
        # What is stored for a request that awaits its reply may be of an earlier conversation with the same words.
        answered = [earlier for earlier in reached if self._has_reply_after(earlier.request)]
        if answered:
            return last if answered[-1].progress.conversation == last.progress.conversation else answered[-1]
        # It begins here, if only after examples. It is the same conversation as long as the facts are the same.
        beginning = _beginning(self._store, edition)
        is_same = (last.progress.edition, last.progress.expired) == (beginning.edition, beginning.expired)
        return last if is_same else None

    def _has_reply_after(self, request: Said) -> bool:
        return any(self.said[place].reply is not None for place in range(request.place, len(self.said)))

    def _stored_notices(self, progress: Progress, edition: str) -> dict[str, Notice]:
        told = self.last_seen()
        if told and (told.progress, told.edition) == (progress, edition):
            return told.notices
        if not progress.notices:
            return {}
        keys = {request.digest: notice_key(progress.conversation, request.digest) for request in self.requests}
        with self._store.open() as db:
            found = memos.find(db, self._store.scope, keys.values())
        return {digest: Notice.loads(found[key]) for digest, key in keys.items() if key in found}

    def _told_more(self, told: _Told, *, needs_opening: bool) -> _Told:
        """With the notice of the last request, and the opening if it is needed. They are stored before use."""
        facts, first, last = _facts(self._store, told.edition), self.requests[0], self.requests[-1]
        notices = dict(told.notices)
        if needs_opening and first.digest not in notices:
            opening = self._writer.opening(facts, first.request or "")
            if opening:
                notices = {first.digest: opening, **notices}
        if last is not first and last.digest not in notices:
            later = self._writer.later(facts, last.request or "", list(notices.values()), told.progress.first_new)
            if later:
                notices[last.digest] = later
        if notices == told.notices and not needs_opening:
            return told
        return self._stored(told, notices)

    @retried
    def _stored(self, told: _Told, notices: dict[str, Notice]) -> _Told:
        scope, progress = self._store.scope, told.progress._replace(notices=len(notices))
        stored = dict(notices)
        with self._store.open(write=True) as db, transaction(db):
            if not is_alive(db, scope, told.life):
                return told._replace(notices={})
            for digest, notice in notices.items():
                if digest in told.notices:
                    continue
                key = notice_key(progress.conversation, digest)
                if not memos.add(db, scope, Memo(key, "notice", notice.dumps())):  # Another server was first.
                    stored[digest] = Notice.loads(memos.find(db, scope, [key])[key])
            save_progress(db, scope, self.requests[-1].digest, progress)
        return told._replace(progress=progress, notices=stored)

    def _remember(self, told: _Told) -> None:
        key = (self._store, self.requests[-1].digest)
        with LOCK:
            _TOLD.pop(key, None)
            _TOLD[key] = told
            if len(_TOLD) > _MOST_REMEMBERED:
                del _TOLD[next(iter(_TOLD))]


def _progress_in(found: Mapping[str, str], requests: Sequence[Said]) -> list[_Reached]:
    texts = ((request, found.get(progress_key(request.digest))) for request in requests)
    return [_Reached(request, Progress.loads(text)) for request, text in texts if text]


@retried
def _begin_life(store: Store) -> dict[str, str]:
    with store.open(write=True) as db, transaction(db):
        for key in (LIFE, FACTS_EDITION):
            memos.add(db, store.scope, Memo(key, "mark", secrets.token_hex(8)))
        return memos.find(db, store.scope, [LIFE, FACTS_EDITION])


def _beginning(store: Store, edition: str) -> Progress:
    """Of a conversation that begins now."""
    facts = _facts(store, edition)
    expired = sum(fact.status == "expired" for fact in facts)
    first_new = facts[-1].id + 1 if facts else 0
    return Progress(key_of(edition, str(expired))[:32], edition, expired, first_new)


@lru_cache(maxsize=1000)
def _facts(store: Store, edition: str) -> list[Fact]:
    """With their history. The edition changes whenever they do."""
    with store.open() as db:
        return table.within(db, scopes_of(store))
