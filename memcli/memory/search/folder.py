"""Where indexes are kept, and what happens when one is damaged or cannot be written."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from memcli.errors import StoreError
from memcli.memory.database import open_database
from memcli.memory.search.index import SCHEMA, Index
from memcli.memory.search.words import VERSION
from memcli.memory.store import Store

T = TypeVar("T")
Content = Literal["facts", "cuts", "added", "cached"]
"""`added` holds the files of `memory add`. `cached` holds files that a search named or discovered."""

_FOLDER = "index"
_KEPT_CACHES = 16
_TEMPORARY_ERRORS = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_LOCKED")


class IndexName(NamedTuple):
    """Each scope has its own indexes, so that a small project stays quick beside a large one."""

    content: Content
    owner: str

    @property
    def stem(self) -> str:
        return f"{self.content}-{sha256(self.owner.encode(errors='surrogatepass')).hexdigest()[:24]}"


def using_indexes(store: Store, names: Sequence[IndexName], work: Callable[[list[Index]], T]) -> T:
    """Run `work`, which brings the indexes up to date. If one is damaged, it runs again on empty ones."""
    paths = [_writable_path(store.folder / _FOLDER, name) for name in names]

    def attempt(paths: list[Path]) -> T:
        with ExitStack() as stack:
            return work([Index(stack.enter_context(open_database(path, SCHEMA, write=True))) for path in paths])

    for is_first in (True, False):
        try:
            return attempt(paths)
        except StoreError as error:
            passing = getattr(error.__cause__, "sqlite_errorname", "").startswith(_TEMPORARY_ERRORS)
            if passing or not any(str(path) in str(error) for path in paths):
                raise
        for path in paths if is_first else ():
            _delete(path)
    # Other processes have met the same damage, and are deleting the same files.
    return attempt([_temporary_index(path, copy=False) for path in paths])


def discard_indexes(store: Store, content: Content) -> None:
    """Take every copy of this content off the disk. The next search rebuilds what it needs."""
    for path in (store.folder / _FOLDER).glob(f"{content}-*.sqlite3"):
        _delete(path)


def _writable_path(folder: Path, name: IndexName) -> Path:
    path = folder / f"{name.stem}-{VERSION}.sqlite3"
    with suppress(OSError):
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        is_new = not path.exists()
        if os.access(path.parent, os.W_OK) and (is_new or os.access(path, os.W_OK)):
            if is_new:
                _make_room(name, path)
            return path
    return _temporary_index(path, copy=True)


def _make_room(name: IndexName, new: Path) -> None:
    """Delete what another version wrote for this index, and the oldest caches."""
    with suppress(FileNotFoundError):  # Another process is doing the same.
        caches = new.parent.glob("cached-*.sqlite3") if name.content == "cached" else ()
        oldest = sorted(caches, key=lambda path: path.stat().st_mtime, reverse=True)[_KEPT_CACHES - 1 :]
        for path in {*oldest, *new.parent.glob(f"{name.stem}-*.sqlite3")} - {new}:
            _delete(path)


@cache
def _temporary_index(path: Path, *, copy: bool) -> Path:
    """A private index that lasts as long as this process, for one that cannot be written."""
    import atexit
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="memcli-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if copy:
        with suppress(OSError):
            shutil.copyfile(path, Path(folder, path.name))
    return Path(folder, path.name)


def _delete(path: Path) -> None:
    try:
        for file in (path, path.with_name(f"{path.name}-journal")):
            file.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"cannot remove {path}: {error.strerror}") from error
