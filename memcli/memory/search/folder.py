"""Where indexes are kept, and what happens when one is damaged or cannot be written."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from memcli.errors import StoreError
from memcli.memory.revisions import digest_of_scope
from memcli.memory.search.files import drop_outdated
from memcli.memory.search.index import SCHEMA, Index
from memcli.memory.search.words import VERSION
from memcli.memory.sqlite import SqliteConnection, open_database, open_in_memory
from memcli.memory.store import Store

T = TypeVar("T")
Content = Literal["facts", "cuts", "added", "cached", "piped"]
"""`added` holds the files of `memory add`. `cached` holds files that a search named or discovered.
`piped` holds what can be read only once, and never reaches the disk."""

_FOLDER = "index"
_KEPT_CACHES = 16
_BUSY_SECONDS = 20
_CLAIM_SECONDS = 1
"""Outlasts a look by `has_builder`."""
_UNWRITABLE = tuple(f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "FULL", "READONLY", "CANTOPEN", "IOERR", "PERM"))


class IndexName(NamedTuple):
    """Each scope has its own indexes, so that a small project stays quick beside a large one."""

    content: Content
    owner: str

    @property
    def stem(self) -> str:
        return f"{self.content}-{digest_of_scope(self.owner)}"


def using_indexes(
    store: Store, names: Sequence[IndexName], work: Callable[[list[Index]], T], *, must_save: bool = False
) -> T:
    """Run `work`, which brings the indexes up to date. If one is damaged, it runs again on empty ones.

    If one cannot be written, as its disk is full or read-only or another process does not let go of it, `work` runs on
    copies in memory, unless the whole point is to change the files.
    """
    paths = [_path_of(store, name) for name in names]
    is_damaged = False
    attempts_on_disk = 0 if any(name.content == "piped" for name in names) else 2
    for _ in range(attempts_on_disk):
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


def discard_indexes(store: Store, content: Content, owners: Collection[str] | None = None) -> None:
    """Take the indexes of this content off the disk: those whose owners have these digests, or else all.

    The next search rebuilds what it needs.
    """
    for path in (store.folder / _FOLDER).glob(f"{content}-*"):
        if owners is None or path.name.split("-")[1] in owners:
            _delete(path)


def sweep_indexes(store: Store) -> None:
    """Take off the disk whatever an index holds and its files no longer do, such as a secret that was redacted."""
    for path in (store.folder / _FOLDER).glob("*.sqlite3"):
        if not path.name.endswith(f"-{VERSION}.sqlite3"):
            _delete(path)
        elif path.name.startswith(("added-", "cached-")):
            try:
                with open_database(path, SCHEMA, write=True, busy_seconds=_BUSY_SECONDS) as db:
                    drop_outdated(Index(db))
                    Index(db).scrub()
            except StoreError:
                _delete(path)


def sole_builder(store: Store, name: IndexName) -> AbstractContextManager[None]:
    """Marks this process as the one that builds the index, until it ends. Raises StoreError if another is."""
    return _locked(_lock_of(_path_of(store, name)), _CLAIM_SECONDS)


def has_builder(store: Store, name: IndexName) -> bool:
    lock = _lock_of(_path_of(store, name))
    if not lock.exists():
        return False
    try:
        with _locked(lock, 0):
            return False
    except StoreError:
        return True


@contextmanager
def _locked(lock: Path, seconds: float) -> Iterator[None]:
    """An empty database is a lock that works on every system, and that ends with its process."""
    with open_database(lock, (), write=True, busy_seconds=seconds) as db:
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("BEGIN IMMEDIATE")
        yield


def _path_of(store: Store, name: IndexName) -> Path:
    return store.folder / _FOLDER / f"{name.stem}{store.suffix}-{VERSION}.sqlite3"


def _lock_of(index: Path) -> Path:
    return index.with_suffix(".lock")


def _open(name: IndexName, path: Path) -> AbstractContextManager[SqliteConnection]:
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
        for file in (path, path.with_name(f"{path.name}-journal"), _lock_of(path)):
            file.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"cannot remove {path}: {error.strerror}") from error
