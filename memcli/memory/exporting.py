"""All that is held for a scope, as records that a person or a program can read."""

from base64 import b64encode
from collections.abc import Iterator

from memcli.jsonfile.values import Json
from memcli.memory import memos
from memcli.memory.blobs import get_blob, pieces_of
from memcli.memory.cuts import all_cuts
from memcli.memory.database import Connection
from memcli.memory.facts import table
from memcli.memory.facts.history import History
from memcli.memory.facts.scopes import scopes_of
from memcli.memory.following import follow_other_servers
from memcli.memory.sources import sources_of
from memcli.memory.store import Store


def stored_records(store: Store) -> Iterator[Json]:
    """Each record has its type in `record`. Only facts have `text`, so no importer takes another record for a fact."""
    follow_other_servers(store)
    scopes = scopes_of(store)
    with store.open() as db:
        for fact in table.within(db, scopes):
            yield {"record": "fact", **fact.to_json()}
        for fingerprint in sorted(table.forgotten(db, scopes)):
            yield {"record": "forgotten", "sha256": fingerprint.hex()}
        for scope in scopes:
            for records in (_cuts, _prunes, _memos, _sources):
                yield from ({**record, "scope": scope} for record in records(db, scope))
    for session in History(store).sessions():
        yield {"record": "session", **session._asdict()}


def _cuts(db: Connection, scope: str) -> Iterator[Json]:
    for cut, used in all_cuts(db, scope):
        labels = cut._asdict()
        content = labels.pop("text")
        yield {"record": "cut", **labels, "used": used, "content": content}


def _prunes(db: Connection, scope: str) -> Iterator[Json]:
    """Each prune is followed by the pieces of its original file, in order."""
    sql = "SELECT id, created, source, output FROM prunes WHERE scope = ? ORDER BY id"
    for prune, created, source, output in db.execute(sql, (scope,)).fetchall():
        yield {"record": "prune", "id": prune, "created": created, "source": source, "output": output}
        for position, blob in pieces_of(db, prune):
            yield {"record": "original", "prune": prune, "position": position, **_encoded(get_blob(db, blob))}


def _encoded(data: bytes) -> Json:
    try:
        return {"content": data.decode()}
    except UnicodeDecodeError:
        return {"base64": b64encode(data).decode()}


def _memos(db: Connection, scope: str) -> Iterator[Json]:
    for memo, created in memos.all_of(db, scope):
        labels = {"kind": memo.kind, "key": memo.key, "created": created, "expires": memo.expires}
        yield {"record": "memo", **labels, "content": memo.text}


def _sources(db: Connection, scope: str) -> Iterator[Json]:
    for path in sources_of(db, scope):
        yield {"record": "source", "path": path}
