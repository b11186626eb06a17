"""Which prune wrote a file. Content alone cannot always tell, since different files can prune to the same bytes."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

from memcli.errors import InputError, NotFoundError
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.memory.archive import Match, digest_of, original_of, record_digests
from memcli.memory.database import Connection, storable
from memcli.model.markers import REF_DIGITS
from memcli.operations.later_turns import are_alike, document_of, with_later_turns

_MOST_LISTED = 10
_REFERENCE = re.compile(rb"show (?:ref )?\d{%d}\]" % REF_DIGITS)
"""How every form of marker ends, if its text was archived."""


class Clues(NamedTuple):
    """What is known of some content, besides its bytes."""

    path: str | None
    time: datetime | None
    """The time of its prune, unless it has been changed or copied since."""
    is_input: bool = False
    """Whether it is known only as what some prune read, so that nobody has claimed that it was pruned before."""

    @classmethod
    def of(cls, file: Source) -> Self:
        if not (file.path and file.stat):
            return cls(None, None)
        return cls(storable(str(file.path.resolve())), datetime.fromtimestamp(file.stat.st_mtime, UTC))


class Provenance(NamedTuple):
    """A prune that may have written some content."""

    match: Match
    before: Source | None
    """The content with that prune undone. None if its later turns do not fit the original."""
    has_later_turns: bool = False

    @property
    def digest(self) -> bytes | None:
        return digest_of(self.before.saved_chunks()) if self.before else None


class Content(NamedTuple):
    """A file, or what it held before some prunes."""

    db: Connection
    source: Source
    document: Document | None
    clues: Clues

    def origin(self, matches: list[Match], chosen: Collection[int]) -> Provenance | None:
        """The last prune that led here, among `matches`. Raises NotFoundError if that cannot be told."""
        if picked := [match for match in matches if match.prune in chosen]:
            return next(self._possible(picked), None)
        if stamped := [match for match in matches if match.created == self.clues.time]:
            return next(self._possible(stamped), None)
        possible = list(self._possible([m for m in matches if m.has_original or m.output == self.clues.path]))
        possible.sort(key=lambda origin: -origin.match.prune)
        rivals = [origin for origin in possible if origin.match.has_original]
        if here := next((origin for origin in possible if origin.match.output == self.clues.path), None):
            # An output that has left its place may have been moved to this one.
            gone = (rival for rival in rivals if rival is not here and self._has_left(rival.match))
            if not here.match.has_original or all(rival.digest == here.digest for rival in gone):
                return here
        if not rivals:
            return None
        newest, *others = rivals
        if others and not _stands_for(newest, others):
            raise NotFoundError(f"different files were pruned to these bytes; add --choose ID:{_listing(rivals)}")
        if self._may_be_chance(newest):
            raise NotFoundError(f"it may be a copy of this prune's output; if so, add --choose ID:{_listing([newest])}")
        if any(other.match.source != newest.match.source for other in others):
            return newest._replace(match=newest.match._replace(source=""))  # No clue, then, to the prune before.
        return newest

    def _possible(self, matches: list[Match]) -> Iterator[Provenance]:
        """The prunes that can have led here. `matches` come longest first."""
        shortest = 0
        for match in matches:
            if match.end < shortest:
                continue
            if not match.has_original:
                yield Provenance(match, self.source)
                continue
            original = original_of(self.db, match.prune, self.source.name)
            if self._continues(original, match):
                continue
            before = with_later_turns(original, self.source, self.document, match)
            yield Provenance(match, before, before is not original)
            # Where this prune changed what follows a shorter match, no agent wrote that after the shorter one.
            for end in sorted({other.end for other in matches if shortest <= other.end < match.end}):
                if self._copied(original, end, match.end):
                    break
                shortest = end + 1

    def _continues(self, original: Source, match: Match) -> bool:
        """Whether this is the prune's input, grown. That matches too if the prune only cut the end, as repair may."""
        if not match.records:
            return original.size > match.end and _same(original, 0, self.source, 0, original.size)
        first = document_of(original)
        if not (first and self.document):
            return False
        count, digest = max(record_digests(first), default=(0, b""))
        # `in` alone would stop early, and leave the document without the places of its last records.
        return count >= match.records and (count, digest) in list(record_digests(self.document))

    def _copied(self, original: Source, start: int, end: int) -> bool:
        """Whether that stretch, which ends an output, stood as it is at the end of the original or in its own place."""
        places = (original.size - (end - start), start)
        return any(at >= 0 and _same(original, at, self.source, start, end - start) for at in places)

    def _has_left(self, match: Match) -> bool:
        return match.output != self.clues.path and not Path(match.output).is_file()

    def _may_be_chance(self, origin: Provenance) -> bool:
        """Whether the content may equal this prune's output by chance. Only a marker of that prune rules it out.

        For example, a file that was never torn equals a repaired one.
        """
        match = origin.match
        if match.output == self.clues.path or _references(self.source, match.end) - _references(origin.before):
            return False
        if self._has_left(match):  # Then it may have been moved here, most likely if this is where it came from.
            return origin.has_later_turns and match.source != self.clues.path
        return origin.has_later_turns or (self.clues.is_input and not self._was_converted(origin))

    def _was_converted(self, origin: Provenance) -> bool:
        return origin.before is not None and not are_alike(document_of(origin.before), self.document)


def has_markers(source: Source) -> bool:
    return any(map(_REFERENCE.search, source.chunks()))


def _references(source: Source | None, end: int | None = None) -> set[bytes]:
    return {ref for chunk in source.chunks(0, end) for ref in _REFERENCE.findall(chunk)} if source else set()


def _same(first: Source, first_start: int, second: Source, second_start: int, size: int) -> bool:
    stretches = first.chunks(first_start, first_start + size), second.chunks(second_start, second_start + size)
    return all(one == other for one, other in zip(*stretches, strict=True))


def _stands_for(newest: Provenance, others: list[Provenance]) -> bool:
    """Whether they all give the same content, or did until the newest had its secrets taken out."""
    wanted = newest.digest
    return all(other.digest == wanted or _redacted_digest(other) == wanted for other in others)


def _redacted_digest(origin: Provenance) -> bytes | None:
    from memcli.editing.redaction import redact

    try:
        return digest_of(redact(origin.before)[0].saved_chunks()) if origin.before else None
    except InputError:
        return b""


def _listing(origins: list[Provenance]) -> str:
    matches = [origin.match for origin in origins[:_MOST_LISTED]]
    rows = [f"\n  {m.prune}  {m.created:%Y-%m-%d %H:%M:%S} UTC  {m.source} -> {m.output}" for m in matches]
    if len(origins) > _MOST_LISTED:
        rows.append(f"\n  and {len(origins) - _MOST_LISTED:,} older")
    return "".join(rows)
