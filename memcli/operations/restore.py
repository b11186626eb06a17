"""Undoing prunes: the original of a file, with whatever the agent has added since."""

from itertools import chain
from typing import NamedTuple

from memcli.errors import InputError, NotFoundError
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import loads_exactly
from memcli.memory.archive import Match, matches, original_of
from memcli.memory.store import Store
from memcli.model.markers import SAVED
from memcli.reading import read, split


class Restored(NamedTuple):
    source: Source
    prunes: int
    """How many prunes were undone."""
    has_later_turns: bool

    @property
    def has_markers(self) -> bool:
        """Whether an earlier prune is left that the store does not know."""
        return any(SAVED.encode() in chunk for chunk in self.source.chunks())


def restore(source: Source, store: Store) -> Restored:
    """Undo every prune that led to this content, newest first. The file's name and place do not matter."""
    undone: set[bytes] = set()
    is_known = has_later_turns = False
    with store.open() as db:
        while True:
            document = _document(source)
            for match in matches(db, source, document):
                is_known = True
                if match.output_sha256 not in undone and (original := original_of(db, match.prune, source.name)):
                    break
            else:
                break
            undone.add(match.output_sha256)
            source = _with_later_turns(original, source, document, match)
            has_later_turns = has_later_turns or source is not original
    if not is_known:
        causes = "it was not pruned, was pruned with --no-archive or another store, was edited since, or has expired"
        raise NotFoundError(f"{source.name}: the store holds no original of this file; {causes}")
    return Restored(source, len(undone), has_later_turns)


def _document(source: Source) -> Document | None:
    try:
        found = split(source)
    except InputError:  # Markdown output, for one, is no transcript.
        return None
    return found if isinstance(found, Document) else None


def _with_later_turns(original: Source, pruned: Source, document: Document | None, match: Match) -> Source:
    first = _document(original)
    if match.by_records:
        assert document
        later = [loads_exactly(document.raw(index)) for index in range(match.length, len(document.starts))]
    else:
        later = [chunk for chunk in pruned.chunks(match.length) if chunk.strip()][:1]
    if (
        first
        and document
        and match.by_records
        and first.envelope != document.envelope
        and _shape(first) == _shape(document)
    ):
        # The program that saved the file has changed what lies around the messages, and that is kept too.
        changes = Changes(document)
        changes.dropped.update(range(match.length))
        changes.inserted[0] = [loads_exactly(first.raw(index)) for index in range(len(first.starts))]
        return Source.of_chunks(pruned.as_saved(changes.chunks()), pruned.name)
    if not later:
        return original
    if bool(first) != bool(document) or (first and document and _shape(first) != _shape(document)):
        raise InputError(
            f"{pruned.name}: it was converted when it was pruned, so its later turns do not fit the original"
        )
    if first and match.by_records:
        changes = Changes(first)
        changes.inserted[len(first.starts)] = later
        return Source.of_chunks(original.as_saved(changes.chunks()), pruned.name)
    # If the output too ended inside a line, what follows may be the rest of that line.
    lacks_newline = _ends_line(pruned, match.length) and not _ends_line(original, original.size)
    chunks = chain(original.chunks(), [b"\n"] * lacks_newline, pruned.chunks(match.length))
    return Source.of_chunks(original.as_saved(chunks), pruned.name)


def _ends_line(source: Source, end: int) -> bool:
    return source.read(end - 1, end) == b"\n"


def _shape(document: Document) -> str:
    """Plain messages belong to either API's format, so only a difference in kind of record counts."""
    name = read(document).format
    return "openai-chat" if name == "anthropic" else name
