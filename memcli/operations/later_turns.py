"""Putting what an agent has added to a pruned file after that file's original."""

from bisect import bisect_left
from itertools import chain

from memcli.errors import InputError
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import Json, loads_exactly
from memcli.memory.archive import Match
from memcli.model import Transcript
from memcli.reading import read, split

_DIALECTS = {"anthropic", "openai-chat"}


def document_of(source: Source) -> Document | None:
    try:
        found = split(source)
    except InputError:  # Markdown output, for one, is no transcript.
        return None
    return found if isinstance(found, Document) else None


def _is_dataset(source: Source) -> bool:
    try:
        return not isinstance(split(source), Document)
    except InputError:
        return False


def with_later_turns(original: Source, pruned: Source, document: Document | None, match: Match) -> Source | None:
    """`original` itself if nothing was added, and None if what was added is in another format."""
    if match.records and document and document.is_list:
        has_later = match.records < len(document.starts)
    else:
        has_later = any(chunk.strip() for chunk in pruned.chunks(match.end))
    if not (has_later or match.records):
        return original
    first = document_of(original)
    may_be_row = first and first.is_list and not document and not match.records
    is_first_row = may_be_row and _is_dataset(pruned)  # More conversations have been added after it.
    if not (is_first_row or are_alike(first, document)):
        return None if has_later else original
    if first and document and match.records and document.envelope not in (first.envelope, {}):
        # The program that saved the file has changed what lies around the messages, and that is kept too.
        changes = Changes(document)
        changes.dropped.update(range(match.records))
        changes.inserted[0] = _records(first, 0)
        return Source.of_chunks(pruned.as_saved(changes.chunks()), pruned.name)
    if not has_later:
        return original
    if first and document and _joins_by_record(first, document, match):
        changes = Changes(first)
        start = match.records or bisect_left(document.starts, match.end)
        changes.inserted[len(first.starts)] = _records(document, start)
        return Source.of_chunks(original.as_saved(changes.chunks()), pruned.name)
    # If the output too ended inside a line, what follows may be the rest of that line.
    lacks_newline = _ends_line(pruned, match.end) and not _ends_line(original, original.size)
    chunks = chain(original.chunks(), [b"\n"] if lacks_newline else [], pruned.chunks(match.end))
    return Source.of_chunks(original.as_saved(chunks), pruned.name)


def _joins_by_record(original: Document, pruned: Document, match: Match) -> bool:
    """Whether later turns have to be added as records. Only to plain JSON Lines can their bytes just be appended."""
    return original.is_list or bool(match.records and (original.parsed or pruned.parsed))


def _records(document: Document, start: int) -> list[Json]:
    return [loads_exactly(document.raw(index)) for index in range(start, len(document.starts))]


def _ends_line(source: Source, end: int) -> bool:
    return source.read(end - 1, end) == b"\n"


def are_alike(first: Document | None, second: Document | None) -> bool:
    """Whether their records can stand in one file. Plain messages belong to either API's format."""
    if not (first and second):
        return first is second
    transcripts = read(first), read(second)
    formats = {transcript.format for transcript in transcripts}
    if formats != _DIALECTS:
        return len(formats) == 1
    return not all(map(_shows_dialect, transcripts))


def _shows_dialect(transcript: Transcript) -> bool:
    """Whether it has calls, results or a system prompt, each of which the two APIs write in their own way."""
    return any(
        part.kind in ("call", "result") or message.role == "system"
        for message in transcript.messages
        for part in message.parts
    )
