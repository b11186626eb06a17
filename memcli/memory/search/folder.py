"""Where indexes are kept, and what happens when one is damaged or cannot be written."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from memcli.errors import StoreError
from memcli.memory.database import open_database, open_in_memory
from memcli.memory.search.index import SCHEMA, Index
from memcli.memory.search.words import VERSION
from memcli.memory.store import Store

T = TypeVar("T")
Content = Literal["facts", "cuts", "added", "cached", "piped"]
"""`added` holds the files of `memory add`. `cached` holds files that a search named or discovered.
`piped` holds what can be read only once, and never reaches the disk."""

_FOLDER = "index"
_KEPT_CACHES = 16
_BUSY_SECONDS = 20
_UNWRITABLE = tuple(f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "FULL", "READONLY", "CANTOPEN", "IOERR", "PERM"))


class IndexName(NamedTuple):
    """Each scope has its own indexes, so that a small project stays quick beside a large one."""

    content: Content
    owner: str

    @property
    def stem(self) -> str:
        return f"{self.content}-{sha256(self.owner.encode(errors='surrogatepass')).hexdigest()[:24]}"


def using_indexes(
    store: Store, names: Sequence[IndexName], work: Callable[[list[Index]], T], *, must_save: bool = False
) -> T:
    """Run `work`, which brings the indexes up to date. If one is damaged, it runs again on empty ones.

    If one cannot be written, as its disk is full or read-only or another process is building it, `work` runs on
    copies in memory, unless the whole point is to change the files.
    """
    paths = [store.folder / _FOLDER / f"{name.stem}-{VERSION}.sqlite3" for name in names]
    is_damaged = False
    for _ in range(2 * all(name.content != "piped" for name in names)):
        try:
            with ExitStack() as stack:
                return work([Index(stack.enter_context(_open(*own))) for own in zip(names, paths, strict=True)])
        except StoreError as error:
            cause = error.__cause__
            is_unwritable = getattr(cause, "sqlite_errorname", "").startswith(_UNWRITABLE)
            is_damaged = not (is_unwritable or isinstance(cause, OSError))
            if str(store.folder / _FOLDER) not in str(error) or (must_save and not is_damaged):
                raise
        try:
            for path in paths if is_damaged else ():
                _delete(path)
        except StoreError:
            if must_save:
                raise
        if not is_damaged:
            break
    with ExitStack() as stack:
        copies = [stack.enter_context(open_in_memory(SCHEMA, None if is_damaged else path)) for path in paths]
        return work([Index(db, is_saved=False) for db in copies])


def discard_indexes(store: Store, content: Content) -> None:
    """Take every copy of this content off the disk. The next search rebuilds what it needs."""
    for path in (store.folder / _FOLDER).glob(f"{content}-*.sqlite3"):
        _delete(path)


def _open(name: IndexName, path: Path) -> AbstractContextManager[sqlite3.Connection]:
    with suppress(OSError):  # Opening the file will say what is wrong.
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            _make_room(name, path)
    return open_database(path, SCHEMA, write=True, busy_seconds=_BUSY_SECONDS)


def _make_room(name: IndexName, new: Path) -> None:
    """Delete what another version wrote for this index, and the oldest caches."""
    with suppress(FileNotFoundError):  # Another process is doing the same.
        caches = new.parent.glob("cached-*.sqlite3") if name.content == "cached" else ()
        oldest = sorted(caches, key=lambda path: path.stat().st_mtime, reverse=True)[_KEPT_CACHES - 1 :]
        for path in {*oldest, *new.parent.glob(f"{name.stem}-*.sqlite3")} - {new}:
            _delete(path)


def _delete(path: Path) -> None:
    try:
        for file in (path, path.with_name(f"{path.name}-journal")):
            file.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"cannot remove {path}: {error.strerror}") from error
