"""Filling a scope with invented material, and looking for its bytes."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import zstandard

import memcli
from memcli.memory.schema import SCOPED_TABLES
from memcli.memory.store import Store
from memcli.memory.summaries import remembered
from memcli.operations.added_files import add_files
from tests.support import assistant, exchange, user, write


def chat(word, turns=6):
    messages = [user(f"Look into the {word} account.")]
    for turn in range(turns):
        rows = "\n".join(f"{word} parcel {turn} row {row} was weighed and sent on" for row in range(60))
        messages += exchange(f"c{turn}", "lookup", {"parcel": turn}, rows)
    return [*messages, assistant(f"The {word} account is in order.")]


def refs_in(messages):
    return re.findall(r"\b\d{15}\b", str(messages))


def fill(scope, word, store=None):
    """Puts `word` into everything that a scope can have, but not into any file's name. Returns the markers' refs."""
    place, name = Store.default(scope, store), word[::-1]
    facts = memcli.Facts(scope, store=store)
    facts.remember(f"Lives in old {word}.", key="home")
    facts.remember(f"Lives in new {word}.", key="home", tags=[word])
    facts.forget(facts.remember(f"Once owned a {word} boat.").id)
    path = write(chat(word), f"{name}.jsonl")
    facts.checkpoint(path)
    add_files([str(write(f"Notes on {word}.".encode(), f"{name}.md"))], place)
    pruned = memcli.prune(memcli.load(path), "mask-observations:keep_last_n=0", scope=scope, store=store)
    pruned.save(f"{name}-pruned.jsonl")
    remembered(place, "model", lambda prompt: f"A summary of {word}.", "Sum it up.")
    memcli.cached(lambda prompt: f"A reply on {word}.", scope=scope, store=store)("Well?")
    assert {hit.origin for hit in memcli.recall(word, top_k=99, scope=scope, store=store)} == {
        "fact",
        "cut",
        "document",
    }
    return refs_in(pruned.messages)


def holders(word, folder=None):
    """The names of the files that hold it, in their name, in their bytes or in a compressed blob."""
    found = []
    for path in Path(folder or os.environ["MEMCLI_HOME"]).rglob("*"):
        data = path.read_bytes() if path.is_file() else b""
        if any(word.encode() in piece for piece in (os.fsencode(path.name), data, *_frames(data), *_blobs(path))):
            found.append(path.name)
    return found


def _frames(data):
    """Whatever decompresses, also in a page that SQLite has freed."""
    for start in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        try:
            yield zstandard.ZstdDecompressor().decompressobj().decompress(data[start.start() :])
        except zstandard.ZstdError:
            continue


def _blobs(path):
    if path.name != "store.sqlite3":
        return []
    with closing(sqlite3.connect(path)) as db:
        return [zstandard.decompress(data) for (data,) in db.execute("SELECT data FROM blobs")]


def rows_hold(word, store=None):
    with Store.default("anyone", store).open() as db:
        blobs = [zstandard.decompress(data) for (data,) in db.execute("SELECT data FROM blobs")]
        tables = [db.execute(f"SELECT * FROM {name}").fetchall() for name in (*SCOPED_TABLES, "revisions", "editions")]
    return word in str([blobs, tables])


def index_files():
    """Each with what changes if it is written or made again."""
    paths = Path(os.environ["MEMCLI_HOME"], "index").glob("*.sqlite3")
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}
