"""What a search covers: the paths that it names, or else a scope's facts, cuts and files."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from memcli.clients.table import agent_logs
from memcli.errors import InputError, NotFoundError
from memcli.memory.database import transaction
from memcli.memory.search.files import Tracker, Update, update_files
from memcli.memory.search.folder import IndexName, using_indexes
from memcli.memory.search.index import Index
from memcli.memory.search.stored import update_stored
from memcli.memory.store import Store

_SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj", ".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".org")


class SearchArea(NamedTuple):
    """A part of what a search covers: one index, and the files that belong in it."""

    name: IndexName
    scope: str | None = None
    files: Sequence[str] = ()
    named: Sequence[str] = ()
    """The files that must be readable, as against those that were only found."""

    def refresh(self, store: Store, index: Index, track: Tracker | None) -> Update:
        if self.name.content in ("facts", "cuts"):
            update_stored(index, self.name.content, store._replace(scope=self.name.owner))
            return Update({}, {})
        update = update_files(index, self.files, set(self.named), track)
        for path in update.errors.keys() & self.named:
            raise update.errors[path]
        return update


def area_of_paths(paths: Sequence[str]) -> SearchArea:
    """Its index is only a cache, and no other search sees it."""
    files, named = _files_of(paths)
    return SearchArea(IndexName("cached", "\n".join(sorted(map(os.path.realpath, paths)))), None, files, named)


def areas_of_store(store: Store, everywhere: bool, folder: Path | None) -> list[SearchArea]:
    """The store's scope or else every scope, and the transcripts that belong to `folder`."""
    areas = []
    with store.open() as db:
        has_cuts = db.execute("SELECT 1 FROM cuts LIMIT 1").fetchone()
        sql = "SELECT scope FROM facts UNION SELECT scope FROM sources UNION SELECT scope FROM cuts"
        for (own,) in db.execute(sql).fetchall() if everywhere else [(store.scope,)]:
            if db.execute("SELECT 1 FROM facts WHERE scope = ? LIMIT 1", (own,)).fetchone():
                areas.append(SearchArea(IndexName("facts", own), own))
            if has_cuts:
                areas.append(SearchArea(IndexName("cuts", own), own))
            if files := _added(db, own):
                areas.append(SearchArea(IndexName("added", own), own, files))
    if folder:
        # Finding out which of these are transcripts would cost more than the search, and the index remembers it.
        local = (*map(str, folder.glob("*.jsonl")), *(log.path for log in agent_logs(folder)))
        added = {file for area in areas for file in area.files}
        found = dict.fromkeys(os.path.realpath(path) for path in local)
        if files := [file for file in found if file not in added and Path(file).is_file()]:
            areas.append(SearchArea(IndexName("cached", f"found in {folder}"), store.scope, files))
    return areas


class Added(NamedTuple):
    files: int
    """How many of the given files can now be searched."""
    read: int
    """How many of them were new or had changed."""
    passages: int
    errors: list[InputError]


def add_files(paths: Sequence[str], store: Store, track: Tracker | None = None) -> Added:
    """Make transcripts and text documents part of a scope's search, which from then on follows their changes."""
    files, named = _files_of(paths)
    if streams := [path for path in named if not Path(path).is_file()]:
        raise InputError(f"{streams[0]}: only files can be added, as the index is rebuilt from them")
    with store.open(write=True) as db:
        known = _added(db, store.scope)
    update = _refresh_added(store, list(dict.fromkeys([*known, *files])), set(files), track)
    readable = [file for file in files if file not in update.errors]
    with store.open(write=True) as db, transaction(db):
        db.executemany("INSERT OR IGNORE INTO sources VALUES (?, ?)", [(store.scope, os.fsencode(f)) for f in readable])
    counts = [update.passages[file] for file in readable if file in update.passages]
    if not (files and (readable or named)):
        raise InputError(f"{', '.join(paths)}: holds no transcripts or text documents")
    return Added(
        len(readable), len(counts), sum(counts), [update.errors[file] for file in named if file in update.errors]
    )


def remove_files(paths: Sequence[str], store: Store) -> int:
    """Take files, or all those under a folder, out of a scope's search. Returns how many there were."""
    roots = [Path(path).resolve() for path in paths]
    with store.open(write=True) as db, transaction(db):
        removed = [file for file in _added(db, store.scope) if any(Path(file).is_relative_to(root) for root in roots)]
        db.executemany(
            "DELETE FROM sources WHERE scope = ? AND path = ?", [(store.scope, os.fsencode(f)) for f in removed]
        )
        kept = _added(db, store.scope)
    if not removed:
        raise NotFoundError(f"{', '.join(paths)}: was not added to {store.scope}")
    _refresh_added(store, kept, set(), None)
    return len(removed)


def _added(db: sqlite3.Connection, scope: str) -> list[str]:
    """The store lists the files that were added, so that their index can be rebuilt."""
    return [os.fsdecode(path) for (path,) in db.execute("SELECT path FROM sources WHERE scope = ?", (scope,))]


def _refresh_added(store: Store, files: list[str], retried: set[str], track: Tracker | None) -> Update:
    return using_indexes(
        store, [IndexName("added", store.scope)], lambda indexes: update_files(indexes[0], files, retried, track)
    )


def _files_of(paths: Iterable[str]) -> tuple[list[str], list[str]]:
    """Every file that the paths stand for, and those of them that were named one by one."""
    from memcli.operations.discovery import files_under, locate

    found: list[str] = []
    named = []
    for path in paths:
        try:
            if path != "-" and Path(path).is_dir():
                found += map(str, files_under(Path(path).resolve(), _SUFFIXES))
            else:
                file = Path(locate(path))
                named.append(path if path == "-" or file.is_fifo() else str(file.resolve(strict=True)))
        except OSError as error:
            raise InputError(f"{path}: {(error.strerror or str(error)).lower()}") from error
    return list(dict.fromkeys([*named, *found])), named
