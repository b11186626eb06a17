"""Archiving a conversation as it goes, so that `recall` finds it whether or not it is ever pruned."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from memcli.analysis.context import Context
from memcli.loop.background import Queues
from memcli.loop.marks import Progress, is_alive, save_progress
from memcli.loop.records import read_records
from memcli.loop.said import Said
from memcli.memory.cuts import Cut, put_cuts
from memcli.memory.database import retried, transaction
from memcli.memory.store import Store
from memcli.model import Transcript
from memcli.objects import record_of
from memcli.pruning.references import References
from memcli.system.times import now

QUEUES = Queues("keeping the conversation", threads=4)

_KEPT_MESSAGES = ("task", "reply", "call", "result")
_KEPT_PARTS = ("text", "call", "result")


def start(
    store: Store,
    life: str,
    history: Sequence[Any],
    said: Sequence[Said],
    first: int,
    progress: Progress | None = None,
) -> Future[None] | None:
    """Queue the messages from `first` on, and the progress at the last request. None if there is nothing to store."""
    if first >= len(history) and not progress:
        return None
    # A result is read with the reply that called for it, which names its tool.
    while first and said[first].request is None and said[first].reply is None:
        first -= 1
    while first and said[first - 1].reply is not None:
        first -= 1
    records = list(map(record_of, history[first:]))  # The caller may change its messages meanwhile.
    return QUEUES.add(store, partial(_keep, store, life, said, records, progress))


@retried
def _keep(store: Store, life: str, said: Sequence[Said], records: Sequence[bytes], progress: Progress | None) -> None:
    cuts = _texts_of(Transcript(read_records(said[-1].format, records).messages, source="messages"))
    with store.open(write=True) as db, transaction(db):
        if not is_alive(db, store.scope, life):
            return
        put_cuts(db, cuts, store, now())
        if progress:
            request = next(message for message in reversed(said) if message.request is not None)
            save_progress(db, store.scope, request.digest, progress)


def _texts_of(transcript: Transcript) -> list[Cut]:
    """Under the references that a prune would give them, so that none is stored twice."""
    references = References(Context(transcript), None, "tools", is_draft=False)
    for message in transcript.messages:
        for part in message.parts:
            if message.kind in _KEPT_MESSAGES and part.kind in _KEPT_PARTS and part.text.strip():
                references.of_part(part, message)
    return [cut._replace(line=0, timestamp=cut.timestamp or now()) for cut in references.cuts]
