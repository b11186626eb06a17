"""From a file to transcripts."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from memcli.errors import InputError, NotTranscriptError, UsageError
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.table import CONTAINERS, DIALECTS, FORMATS
from memcli.jsonfile.document import Document, too_deep
from memcli.jsonfile.layout import split_by
from memcli.jsonfile.source import Source
from memcli.model import Transcript

_SAMPLE_RECORDS = 20

split = partial(split_by, CONTAINERS)
"""The one conversation in a source, or the rows of a dataset."""


@dataclass(frozen=True, eq=False, repr=False)
class FileTranscript(Transcript):
    """A transcript that knows its file, and so can be patched."""

    document: Document = field(kw_only=True)
    spec: Format = field(kw_only=True)
    log: Log = field(kw_only=True)


def load(
    path: str | os.PathLike[str], format: str | None = None, *, strict: bool = False, history: bool = False
) -> FileTranscript:
    """Read the transcript at `path`.

    The format is detected unless named. `strict` makes an unreadable line an error, not a fault.
    `history` also keeps the messages that are no longer sent, such as those behind a compaction.
    """
    transcripts = load_all(path, format, strict=strict, history=history)
    first = next(transcripts)
    if next(transcripts, None):
        raise InputError(f"{first.source}: holds several conversations, where one is needed")
    return first


def load_all(
    path: str | os.PathLike[str], format: str | None = None, *, strict: bool = False, history: bool = False
) -> Iterator[FileTranscript]:
    """Like `load`, for a file that may be a dataset: each conversation in turn, streamed."""
    found = split(Source.open(path))
    for document in [found] if isinstance(found, Document) else (entry.document() for entry in found):
        yield read(document, format, strict=strict, history=history)


def read(
    document: Document, format: str | None = None, *, strict: bool = False, history: bool = False
) -> FileTranscript:
    name = document.source.name
    place = name if document.first_line == 1 else f"{name}:{document.first_line}"
    spec = format_named(format) if format else _detect(document, place)
    log = Log(history)
    try:
        spec.read(document, log)
    except RecursionError:
        raise too_deep(name, document.lines[-1] if document.lines else 1) from None
    faults = sorted([*document.faults, *log.faults], key=lambda fault: fault.line)
    if strict and (bad := next((fault for fault in faults if fault.code == "unreadable-line"), None)):
        raise InputError(f"{name}:{bad.line}: {bad.message}")
    if not log.messages:
        raise NotTranscriptError(f"{place}: holds no messages when read as {spec.title}")
    return FileTranscript(
        log.messages, spec.name, name, log.history, log.compactions, log.requests, faults, log.session,
        document=document, spec=spec, log=log,
    )  # fmt: skip


def reread(transcript: FileTranscript, chunks: Iterable[bytes]) -> FileTranscript:
    """The transcript that edited text makes, with the name, format and encoding of the one it came from."""
    old = transcript.document
    source = Source.of_chunks(old.source.as_saved(chunks), old.source.name)
    found = split(source, old.first_line) if old.parsed is not None else Document(source)
    if not isinstance(found, Document):
        raise InputError(f"{source.name}: is no longer one conversation after editing")
    return read(found, transcript.format, history=transcript.log.wants_history)


def is_transcript(path: str | os.PathLike[str]) -> bool:
    """Whether the file is in a known format. This reads no more than detection needs."""
    try:
        found = split(Source.open(path))
        _detect(found if isinstance(found, Document) else next(found).document(), "")
    except InputError:
        return False
    return True


def format_named(name: str) -> Format:
    if spec := FORMATS.get(name.lower().replace("_", "-")):
        return spec
    raise UsageError(f"unknown format {name!r}; the formats are {', '.join(sorted(FORMATS))}")


def _detect(document: Document, place: str) -> Format:
    """Looks at one batch of records after another, as a file can open with any amount of bookkeeping."""
    records = (record for _, _, record in document.records())
    candidates, found = list(FORMATS.values()), None
    while batch := list(islice(records, _SAMPLE_RECORDS)):
        sample = Sample(batch, document.envelope)
        if spec := next((spec for spec in candidates if spec.detect(sample)), None):
            if spec is not DIALECTS[-1] or any("tool_calls" in record for record in batch):
                return spec
            # Plain text messages suit several formats, so read on until a call shows which it is.
            candidates, found = list(DIALECTS), spec
    if found:
        return found
    if not document.starts:
        raise NotTranscriptError(f"{place}: holds no messages")
    raise NotTranscriptError(f"{place}: not a transcript in a known format ({', '.join(sorted(FORMATS))})")


@dataclass(frozen=True)
class ReadSettings:
    """How to read each conversation; see `load`."""

    format: str | None = None
    strict: bool = False
    history: bool = False

    def of(self, document: Document) -> FileTranscript:
        return read(document, self.format, strict=self.strict, history=self.history)


def read_one(source: Source, format: str | None = None) -> FileTranscript:
    if not isinstance(document := split(source), Document):
        raise UsageError(f"{source.name}: holds several conversations, where one is needed")
    return read(document, format)
