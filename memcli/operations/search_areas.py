"""What a search covers: the paths that it names, or else a scope's facts, cuts and files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memcli.clients.table import agent_logs
from memcli.errors import InputError
from memcli.memory.database import Connection, storable
from memcli.memory.facts.scopes import scopes_of
from memcli.memory.following import follow_if_possible
from memcli.memory.search.files import Tracker, update_files
from memcli.memory.search.folder import IndexName
from memcli.memory.search.index import Index
from memcli.memory.search.pace import Pace
from memcli.memory.search.stored import Table, update_stored
from memcli.memory.sources import sources_of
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
    """The files that the user named one by one. It is an error if one of these cannot be read."""

    def refresh(self, store: Store, index: Index, track: Tracker | None, pace: Pace) -> int:
        """Update the index. Returns how many sources there was no time for. A table of the store is one source."""
        if self.name.content in ("facts", "cuts"):
            is_complete = update_stored(index, self.name.content, store._replace(scope=self.name.owner), pace)
            return 0 if is_complete else 1
        update = update_files(index, self.files, set(self.named), track, pace)
        for path in self.named:
            if path in update.errors:
                raise update.errors[path]
        return len(update.pending)


def area_of_paths(paths: Sequence[str]) -> SearchArea:
    """The area of a search that names its paths. Its index is only a cache, which no other search sees."""
    files, named = files_of(paths)
    is_piped = any(path == "-" or Path(path).is_fifo() for path in named)
    name = IndexName("piped" if is_piped else "cached", "\n".join(sorted(map(os.path.realpath, paths))))
    return SearchArea(name, None, files, named)


def areas_of_store(store: Store, *, local: bool, everywhere: bool) -> list[SearchArea]:
    """The areas of the store's scope, or with `everywhere` those of all scopes and every agent's log.

    `local` adds the current project: its transcripts, and the scopes of its other checkouts. They are no part of a
    scope that has a name of its own, or that belongs to another project.
    """
    project = Project.around(Path.cwd()) if local else None
    if project and not (everywhere or project.holds(store.scope)):
        project = None
    follow_if_possible(store)
    with store.open() as db:
        scopes = _every_scope(db) if everywhere else _related_scopes(store, project)
        areas = [area for scope in scopes for area in _stored_areas(db, scope)]

    def add_cache(owner: str, scope: str | None, paths: Iterable[str]) -> None:
        """Add an area for those of the paths that no area has yet."""
        known = {file for area in areas for file in area.files}
        real = dict.fromkeys(map(os.path.realpath, paths))
        files = [file for file in real if file not in known and Path(file).is_file()]
        if files:
            areas.append(SearchArea(IndexName("cached", owner), scope, files))

    if project:
        # Finding out which of these are transcripts would cost more than the search, and the index remembers it.
        for folder in dict.fromkeys((project_root(), Path.cwd())):
            add_cache(f"found in {folder}", store.scope, map(str, folder.glob("*.jsonl")))
    if everywhere:
        add_cache("every log", None, (log.path for log in agent_logs()))
    elif project:
        add_cache(f"logs of {project.roots[0]}", store.scope, (log.path for log in agent_logs(project)))
    return areas


def _every_scope(db: Connection) -> list[str]:
    sql = "SELECT scope FROM facts UNION SELECT scope FROM sources UNION SELECT scope FROM cuts ORDER BY 1"
    return [scope for (scope,) in db.execute(sql)]


def _related_scopes(store: Store, project: Project | None) -> list[str]:
    """The store's scope, those that share its facts, and those of the project's checkouts."""
    scopes = [store.scope, *scopes_of(store)]
    if project:
        scopes += map(storable, project.roots)
    return list(dict.fromkeys(scopes))


def _stored_areas(db: Connection, scope: str) -> Iterator[SearchArea]:
    """An area for each of the facts, the cuts and the added files, if the scope has any."""
    for content in _STORED:
        if db.execute(f"SELECT 1 FROM {content} WHERE scope = ? LIMIT 1", (scope,)).fetchone():
            yield SearchArea(IndexName(content, scope), scope)
    if files := sources_of(db, scope):
        yield SearchArea(IndexName("added", scope), scope, files)


def files_of(paths: Iterable[str]) -> tuple[list[str], list[str]]:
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
