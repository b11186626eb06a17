"""What a search covers: the paths that it names, or else a scope's facts, cuts and files."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from memcli.errors import InputError, NotFoundError
from memcli.library.agent_logs import agent_logs_of
from memcli.memory.database import transaction
from memcli.memory.scopes import all_scopes, scope_named
from memcli.memory.search.files import Tracker, Update, update_files
from memcli.memory.search.folder import IndexName, using_indexes
from memcli.memory.search.index import Index
from memcli.memory.search.stored import update_stored
from memcli.memory.sources import add_sources, remove_sources, sources
from memcli.memory.store import open_store

_SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj", ".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".org")


class Shelf(NamedTuple):
    """An index, and what it should hold."""

    name: IndexName
    scope: str | None = None
    files: Sequence[str] = ()
    named: Sequence[str] = ()
    """The files that must be readable, as against those that were only found."""

    def refresh(self, index: Index, track: Tracker | None) -> Update:
        if self.name.content in ("facts", "cuts"):
            update_stored(index, self.name.content, self.name.owner)
            return Update({}, {})
        update = update_files(index, self.files, set(self.named), track)
        for path in update.errors.keys() & self.named:
            raise update.errors[path]
        return update


def shelf_of_paths(paths: Sequence[str]) -> Shelf:
    """Its index is only a cache, and no other search sees it."""
    files, named = _files_of(paths)
    return Shelf(IndexName("cached", "\n".join(sorted(map(os.path.realpath, paths)))), None, files, named)


def shelves_of_store(scope: str | None, everywhere: bool) -> list[Shelf]:
    """With no `scope`, the current project, including the transcripts that belong to the current folder."""
    shelves = []
    with open_store() as db:
        has_cuts = db.execute("SELECT 1 FROM cuts LIMIT 1").fetchone()
        for own in all_scopes(db) if everywhere else [scope_named(scope)]:
            if db.execute("SELECT 1 FROM facts WHERE scope = ? LIMIT 1", (own,)).fetchone():
                shelves.append(Shelf(IndexName("facts", own), own))
            if has_cuts:
                shelves.append(Shelf(IndexName("cuts", own), own))
            if files := sources(db, own):
                shelves.append(Shelf(IndexName("added", own), own, files))
    if scope is None:
        # Finding out which of these are transcripts would cost more than the search, and the index remembers it.
        local = (*map(str, Path.cwd().glob("*.jsonl")), *(log.path for log in agent_logs_of(Path.cwd())))
        added = {file for shelf in shelves for file in shelf.files}
        found = dict.fromkeys(os.path.realpath(path) for path in local)
        if files := [file for file in found if file not in added and Path(file).is_file()]:
            shelves.append(Shelf(IndexName("cached", f"found in {Path.cwd()}"), scope_named(None), files))
    return shelves


class Added(NamedTuple):
    files: int
    """How many of the given files can now be searched."""
    read: int
    """How many of them were new or had changed."""
    passages: int
    errors: list[InputError]


def add_files(paths: Sequence[str], scope: str, track: Tracker | None = None) -> Added:
    """Make transcripts and text documents part of a scope's search, which from then on follows their changes."""
    files, named = _files_of(paths)
    if streams := [path for path in named if not Path(path).is_file()]:
        raise InputError(f"{streams[0]}: only files can be added, as the index is rebuilt from them")
    with open_store(write=True) as db:
        known = sources(db, scope)
    update = _refresh_added(scope, list(dict.fromkeys([*known, *files])), set(files), track)
    readable = [file for file in files if file not in update.errors]
    with open_store(write=True) as db, transaction(db):
        add_sources(db, scope, readable)
    counts = [update.passages[file] for file in readable if file in update.passages]
    if not (files and (readable or named)):
        raise InputError(f"{', '.join(paths)}: holds no transcripts or text documents")
    return Added(
        len(readable), len(counts), sum(counts), [update.errors[file] for file in named if file in update.errors]
    )


def remove_files(paths: Sequence[str], scope: str) -> int:
    """Take files, or all those under a folder, out of a scope's search. Returns how many there were."""
    roots = [Path(path).resolve() for path in paths]
    with open_store(write=True) as db, transaction(db):
        removed = [file for file in sources(db, scope) if any(Path(file).is_relative_to(root) for root in roots)]
        remove_sources(db, scope, removed)
        kept = sources(db, scope)
    if not removed:
        raise NotFoundError(f"{', '.join(paths)}: was not added to {scope}")
    _refresh_added(scope, kept, set(), None)
    return len(removed)


def _refresh_added(scope: str, files: list[str], retried: set[str], track: Tracker | None) -> Update:
    return using_indexes([IndexName("added", scope)], lambda indexes: update_files(indexes[0], files, retried, track))


def _files_of(paths: Iterable[str]) -> tuple[list[str], list[str]]:
    """Every file that the paths stand for, and those of them that were named one by one."""
    from memcli.library.discovery import files_under, locate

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
