"""Where indexes are kept, and what happens when one is damaged or cannot be written."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from memcli.errors import StoreError
from memcli.memory.database import LocalFileError
from memcli.memory.revisions import digest_of_scope
from memcli.memory.search.files import drop_outdated
from memcli.memory.search.index import SCHEMA, Index
from memcli.memory.search.words import VERSION
from memcli.memory.sqlite import SqliteConnection, open_database, open_in_memory
from memcli.memory.store import Store

T = TypeVar("T")
IndexContent = Literal["facts", "cuts", "added", "cached", "piped"]
"""`added` holds the files of `memory add`. `cached` holds files that a search named or discovered.
`piped` holds what can be read only once, and never reaches the disk."""

_FOLDER = "index"
_KEPT_CACHES = 16
_BUSY_SECONDS = 20
_CLAIM_SECONDS = 1
"""How long a builder waits for its lock. `has_builder` holds that lock for a moment, whenever it looks."""
_ATTEMPTS_ON_DISK = 2
_UNWRITABLE = tuple(f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "FULL", "READONLY", "CANTOPEN", "IOERR", "PERM"))


class IndexName(NamedTuple):
    """Each scope has its own indexes, so that a small project stays quick beside a large one."""

    content: IndexContent
    owner: str

    @property
    def stem(self) -> str:
        return f"{self.content}-{digest_of_scope(self.owner)}"


def using_indexes(
    store: Store, names: Sequence[IndexName], work: Callable[[list[Index]], T], *, must_save: bool = False
) -> T:
    """Run `work`, which brings the indexes up to date. If an index is damaged, `work` runs again on empty ones.

    An index cannot be written if its disk is full or read-only, or if another process does not let go of it.
    Then `work` runs on copies in memory, or with `must_save` the error is raised.
    """
    paths = [_path_of(store, name) for name in names]
    if any(name.content == "piped" for name in names):
        return _in_memory(paths, work)
    for _ in range(_ATTEMPTS_ON_DISK):
        try:
            with ExitStack() as stack:
                opened = (stack.enter_context(_open(store, name)) for name in names)
                return work([Index(db) for db in opened])
        except LocalFileError as error:
            is_about_index = error.path is not None and error.path.parent == store.folder / _FOLDER
            if not is_about_index or (must_save and _is_unwritable(error)):
                raise
            is_damaged = not _is_unwritable(error)
        if not is_damaged:
            return _in_memory(paths, work)
        try:
            for path in paths:
                _delete(path)
        except StoreError:
            if must_save:
                raise
    return _in_memory([None for _ in paths], work)


def _is_unwritable(error: LocalFileError) -> bool:
    """Whether the file cannot be written for now. Any other error means that it is damaged."""
    cause = error.__cause__
    return isinstance(cause, OSError) or getattr(cause, "sqlite_errorname", "").startswith(_UNWRITABLE)


def _in_memory(saved: Sequence[Path | None], work: Callable[[list[Index]], T]) -> T:
    """Run `work` on indexes in memory. Each starts as a copy of its saved file, or empty if that is None."""
    with ExitStack() as stack:
        copies = [stack.enter_context(open_in_memory(SCHEMA, path)) for path in saved]
        return work([Index(db, is_saved=False) for db in copies])


def discard_indexes(store: Store, content: IndexContent, owners: Collection[str] | None = None) -> None:
    """Take the indexes of this content off the disk: those of the owners with these digests, or else all.

    The next search rebuilds what it needs.
    """
    for path in (store.folder / _FOLDER).glob(f"{content}-*"):
        if owners is None or path.name.split("-")[1] in owners:
            _delete(path)


def sweep_indexes(store: Store) -> None:
    """Take off the disk whatever an index holds and its files no longer do, such as a secret that was redacted."""
    for path in (store.folder / _FOLDER).glob("*.sqlite3"):
        if not _has_this_version(path):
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


def _open(store: Store, name: IndexName) -> AbstractContextManager[SqliteConnection]:
    path = _path_of(store, name)
    with suppress(OSError):  # Opening the file will say what is wrong.
        store.create_folder()
        if not path.exists():
            _make_room(name, path)
    return open_database(path, SCHEMA, write=True, busy_seconds=_BUSY_SECONDS)


def _make_room(name: IndexName, new: Path) -> None:
    """Delete what another version wrote for this index, and the oldest caches. Another store's index stays."""
    with suppress(FileNotFoundError):  # Another process is doing the same.
        unwanted = {path for path in new.parent.glob(f"{name.stem}-*.sqlite3") if not _has_this_version(path)}
        if name.content == "cached":
            caches = sorted(new.parent.glob("cached-*.sqlite3"), key=lambda path: path.stat().st_mtime, reverse=True)
            unwanted.update(caches[_KEPT_CACHES - 1 :])
        for path in unwanted - {new}:
            _delete(path)


def _has_this_version(index: Path) -> bool:
    return index.name.endswith(f"-{VERSION}.sqlite3")


def _delete(path: Path) -> None:
    try:
        for file in (path, path.with_name(f"{path.name}-journal"), _lock_of(path)):
            file.unlink(missing_ok=True)
    except OSError as error:
        raise LocalFileError(f"cannot remove {path}: {error.strerror}", path=path) from error
