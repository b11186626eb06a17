"""What a search covers: the paths that it names, or else a scope's facts, cuts and files."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from memcli.clients.table import agent_logs
from memcli.errors import InputError, NotFoundError
from memcli.memory.database import Connection, retried, storable, transaction
from memcli.memory.facts.scopes import scopes_of
from memcli.memory.following import follow_if_possible
from memcli.memory.search.files import Tracker, Update, update_files
from memcli.memory.search.folder import IndexName, using_indexes
from memcli.memory.search.index import Index
from memcli.memory.search.pace import Pace
from memcli.memory.search.stored import Table, update_stored
from memcli.memory.store import Store
from memcli.system.folders import Project, project_root

_STORED: tuple[Table, ...] = ("facts", "cuts")
_SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj", ".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".org")


class SearchArea(NamedTuple):
    """A part of what a search covers: one index, and the files that belong in it."""

    name: IndexName
    scope: str | None = None
    files: Sequence[str] = ()
    named: Sequence[str] = ()
    """The files that must be readable, as against those that were only found."""

    def refresh(self, store: Store, index: Index, track: Tracker | None, pace: Pace) -> int:
        """Returns how many sources there was no time for. A table of the store is one source."""
        if self.name.content in ("facts", "cuts"):
            return 0 if update_stored(index, self.name.content, store._replace(scope=self.name.owner), pace) else 1
        update = update_files(index, self.files, set(self.named), track, pace)
        for path in update.errors.keys() & self.named:
            raise update.errors[path]
        return len(update.pending)


def area_of_paths(paths: Sequence[str]) -> SearchArea:
    """Its index is only a cache, and no other search sees it."""
    files, named = _files_of(paths)
    is_piped = any(path == "-" or Path(path).is_fifo() for path in named)
    name = IndexName("piped" if is_piped else "cached", "\n".join(sorted(map(os.path.realpath, paths))))
    return SearchArea(name, None, files, named)


def areas_of_store(store: Store, *, local: bool, everywhere: bool) -> list[SearchArea]:
    """The store's scope, or with `everywhere` all scopes and every agent's log.

    `local` adds the current project: its transcripts, and the scopes of its other checkouts. They are no part of a
    scope that has a name of its own, or that belongs to another project.
    """
    project = Project.around(Path.cwd()) if local else None
    project = project if project and (everywhere or project.holds(store.scope)) else None
    areas = []
    follow_if_possible(store)
    with store.open() as db:
        scopes = [store.scope, *scopes_of(store), *map(storable, project.roots if project else ())]
        if everywhere:
            sql = "SELECT scope FROM facts UNION SELECT scope FROM sources UNION SELECT scope FROM cuts ORDER BY 1"
            scopes = [own for (own,) in db.execute(sql)]
        for own in dict.fromkeys(scopes):
            for content in _STORED:
                if db.execute(f"SELECT 1 FROM {content} WHERE scope = ? LIMIT 1", (own,)).fetchone():
                    areas.append(SearchArea(IndexName(content, own), own))
            if files := _added(db, own):
                areas.append(SearchArea(IndexName("added", own), own, files))
    found: list[tuple[str, str | None, Iterable[str]]] = []
    if project:
        # Finding out which of these are transcripts would cost more than the search, and the index remembers it.
        folders = dict.fromkeys((project_root(), Path.cwd()))
        found += ((f"found in {folder}", store.scope, map(str, folder.glob("*.jsonl"))) for folder in folders)
    if everywhere:
        found.append(("every log", None, (log.path for log in agent_logs())))
    elif project:
        found.append((f"logs of {project.roots[0]}", store.scope, (log.path for log in agent_logs(project))))
    for owner, scope, paths in found:
        known = {file for area in areas for file in area.files}
        real = dict.fromkeys(map(os.path.realpath, paths))
        if files := [file for file in real if file not in known and Path(file).is_file()]:
            areas.append(SearchArea(IndexName("cached", owner), scope, files))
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
    _change_sources(store, "INSERT INTO sources VALUES (?, ?) ON CONFLICT DO NOTHING", readable)
    counts = [update.passages[file] for file in readable if file in update.passages]
    if not (files and (readable or named)):
        raise InputError(f"{', '.join(paths)}: holds no transcripts or text documents")
    return Added(
        len(readable), len(counts), sum(counts), [update.errors[file] for file in named if file in update.errors]
    )


def remove_files(paths: Sequence[str], store: Store) -> int:
    """Take files, or all those under a folder, out of a scope's search. Returns how many there were."""
    roots = [Path(path).resolve() for path in paths]
    with store.open() as db:
        added = _added(db, store.scope)
    removed = {file for file in added if any(Path(file).is_relative_to(root) for root in roots)}
    if not removed:
        raise NotFoundError(f"{', '.join(paths)}: was not added to {store.scope}")
    _change_sources(store, "DELETE FROM sources WHERE scope = ? AND path = ?", removed)
    _refresh_added(store, [file for file in added if file not in removed], set(), None)
    return len(removed)


@retried
def _change_sources(store: Store, sql: str, files: Collection[str]) -> None:
    with store.open(write=True) as db, transaction(db):
        db.executemany(sql, [(store.scope, os.fsencode(file)) for file in files])


def _added(db: Connection, scope: str) -> list[str]:
    """The store lists the files that were added, so that their index can be rebuilt."""
    return [
        os.fsdecode(path) for (path,) in db.execute("SELECT path FROM sources WHERE scope = ? ORDER BY path", (scope,))
    ]


def _refresh_added(store: Store, files: list[str], retried: set[str], track: Tracker | None) -> Update:
    def refresh(indexes: list[Index]) -> Update:
        # An index that is not saved only has to tell whether the new files can be read. The next search catches up.
        return update_files(indexes[0], files if indexes[0].is_saved else retried, retried, track, Pace())

    return using_indexes(store, [IndexName("added", store.scope)], refresh)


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
