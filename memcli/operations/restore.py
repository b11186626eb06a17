"""Undoing prunes: the original of a file, with whatever the agent has added since."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from memcli.errors import InputError, NotFoundError, UsageError
from memcli.jsonfile.source import Source
from memcli.memory.archive import matches
from memcli.memory.store import Store
from memcli.operations.later_turns import document_of
from memcli.operations.origins import Clues, Content, has_markers


class Restored(NamedTuple):
    source: Source
    prunes: int
    """How many prunes were undone."""
    has_later_turns: bool
    is_redacted: bool = False
    """Whether secrets were taken out of the history, because this content has been through `--redact`."""
    obstacle: str = ""
    """Why the prune before those could not be undone, if the store knows of one."""

    @property
    def has_markers(self) -> bool:
        """Whether an earlier prune is left."""
        return has_markers(self.source)


def restore(source: Source, store: Store, *, steps: int | None = None, choose: Collection[int] = ()) -> Restored:
    """Undo the prunes that led to this content, newest first: all that can be undone, or the last `steps`.

    `choose` names prunes by id, for where several wrote the same bytes. Raises if the newest cannot be undone.
    """
    if steps is not None and steps < 1:
        raise UsageError(f"steps must be 1 or more, not {steps}")
    restored = Restored(source, 0, False)
    try:
        for earlier in islice(versions(source, store, choose), steps):
            restored = earlier
    except (InputError, NotFoundError) as error:
        if not restored.prunes:
            raise type(error)(f"{source.name}: {error}") from error
        return restored._replace(obstacle=str(error))
    return restored


class UnknownFileError(NotFoundError):
    """No prune in the store wrote this file."""


def versions(
    source: Source, store: Store, choose: Collection[int] = (), *, is_input: bool = False
) -> Iterator[Restored]:
    """The content before each prune, newest first. Raises on reaching a prune that cannot be undone."""
    restored, clues = Restored(source, 0, False), Clues.of(source)._replace(is_input=is_input)
    passed: set[int] = set()
    limit = None
    with store.open() as db:
        while True:
            document = document_of(restored.source)
            found = [match for match in matches(db, restored.source, document, limit) if match.prune not in passed]
            origin = Content(db, restored.source, document, clues).origin(found, choose)
            if origin is None:
                break
            match, before, has_later_turns = origin
            if before is None:
                raise InputError("it was converted when it was pruned, so its later turns do not fit the original")
            passed.add(match.prune)
            clues = Clues(match.source, match.created, is_input=True)
            # An input is older than its prune. But a prune that has expired may have been made again since.
            limit = None if match.has_lost_parent else match.prune
            if match.has_original:
                has_later_turns |= restored.has_later_turns
                restored = Restored(
                    before, restored.prunes + 1, has_later_turns, restored.is_redacted or match.is_redacted
                )
                yield restored
    if unused := sorted(set(choose) - passed):
        raise UsageError(f"{source.name}: prune {unused[0]} did not lead to this file")
    if not passed and all(match.has_original for match in found):
        causes = "it was not pruned, was pruned with --no-archive or another store, was edited since, or has expired"
        raise UnknownFileError(f"the store holds no original of this file; {causes}")
