"""Adding files to a scope's search, and taking them out again."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memcli.errors import InputError, NotFoundError
from memcli.memory.search.files import Tracker, Update, update_files
from memcli.memory.search.folder import IndexName, using_indexes
from memcli.memory.search.index import Index
from memcli.memory.search.pace import Pace
from memcli.memory.sources import add_sources, remove_sources, sources_of
from memcli.memory.store import Store
from memcli.operations.search_areas import files_of


class AddedFiles(NamedTuple):
    files: int
    """How many of the given files can now be searched."""
    read: int
    """How many of the given files were new or had changed."""
    passages: int
    errors: list[InputError]


def add_files(paths: Sequence[str], store: Store, track: Tracker | None = None) -> AddedFiles:
    """Make transcripts and text documents part of a scope's search, which from then on follows their changes."""
    files, named = files_of(paths)
    for path in named:
        if not Path(path).is_file():
            raise InputError(f"{path}: only files can be added, as the index is rebuilt from them")
    with store.open(write=True) as db:
        known = sources_of(db, store.scope)
    update = _refresh(store, list(dict.fromkeys([*known, *files])), set(files), track)
    readable = [file for file in files if file not in update.errors]
    add_sources(store, readable)
    if not readable and not named:
        raise InputError(f"{', '.join(paths)}: holds no transcripts or text documents")
    counts = [update.passages[file] for file in readable if file in update.passages]
    errors = [update.errors[file] for file in named if file in update.errors]
    return AddedFiles(len(readable), len(counts), sum(counts), errors)


def remove_files(paths: Sequence[str], store: Store) -> int:
    """Take files, or all those under a folder, out of a scope's search. Returns how many there were."""
    roots = [Path(path).resolve() for path in paths]
    with store.open() as db:
        added = sources_of(db, store.scope)
    removed = {file for file in added if any(Path(file).is_relative_to(root) for root in roots)}
    if not removed:
        raise NotFoundError(f"{', '.join(paths)}: was not added to {store.scope}")
    remove_sources(store, removed)
    _refresh(store, [file for file in added if file not in removed], set(), None)
    return len(removed)


def _refresh(store: Store, files: list[str], given: set[str], track: Tracker | None) -> Update:
    """Make the scope's index hold `files`. Those that were `given` just now are tried even if they failed before."""

    def refresh(indexes: list[Index]) -> Update:
        # An index that is not saved only has to tell whether the new files can be read. The next search catches up.
        return update_files(indexes[0], files if indexes[0].is_saved else given, given, track, Pace())

    return using_indexes(store, [IndexName("added", store.scope)], refresh)
