"""From a file to transcripts."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from memcli.errors import InputError, NotTranscriptError, UsageError
from memcli.formats.common.block_list import has_calls
from memcli.formats.common.foreign import outline, whose
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.media import priced_in_detail, takes_detail
from memcli.formats.common.results import mark_answers
from memcli.formats.table import CONTAINERS, FORMATS
from memcli.jsonfile.document import Document, too_deep
from memcli.jsonfile.layout import split_by
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import strings
from memcli.model import Part, Transcript
from memcli.model.transcript import every_message

_SAMPLE_RECORDS = 20
_LEAST_READ = 0.5
"""The share of a file's text that a format must account for, if the file does not look like it."""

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
) -> Transcript:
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
) -> Iterator[Transcript]:
    """Like `load`, for a file that may be a dataset: each conversation in turn, streamed."""
    found = split(Source.open(path))
    documents = [found] if isinstance(found, Document) else (entry.document() for entry in found)
    for document in documents:
        yield read(document, format, strict=strict, history=history)


def read(
    document: Document, format: str | None = None, *, strict: bool = False, history: bool = False
) -> FileTranscript:
    if not format:
        return _read_as(_detect(document), document, strict, history)
    spec = format_named(format)
    _require_fit(spec, document)
    return _read_as(spec, document, strict, history)


def _place(document: Document) -> str:
    return document.source.name + ("" if document.first_line == 1 else f":{document.first_line}")


def _read_as(spec: Format, document: Document, strict: bool, history: bool) -> FileTranscript:
    name, log = document.source.name, Log(history)
    try:
        spec.read(document, log)
    except RecursionError:
        raise too_deep(name, document.lines[-1] if document.lines else 1) from None
    mark_answers(log)
    faults = sorted([*document.faults, *log.faults], key=lambda fault: fault.line)
    if strict:
        for fault in faults:
            if fault.code == "unreadable-line":
                raise InputError(f"{name}:{fault.line}: {fault.message}")
    if not log.messages:
        raise NotTranscriptError(f"{_place(document)}: holds no messages when read as {spec.title}")
    if takes_detail(log.session.model or spec.default_model):
        log.messages = priced_in_detail(log.messages)
    return FileTranscript(
        log.messages, spec.name, name, log.history, log.compactions, log.requests, faults, log.session,
        branch=log.branch, _copies=log.copies, document=document, spec=spec, log=log,
    )  # fmt: skip


def reread(transcript: FileTranscript, chunks: Iterable[bytes]) -> FileTranscript:
    """The transcript that edited text makes, with the name, format and encoding of the one it came from."""
    old = transcript.document
    source = Source.of_chunks(old.source.as_saved(chunks), old.source.name)
    found = split(source, old.first_line) if old.parsed is not None else Document(source)
    if not isinstance(found, Document):
        raise InputError(f"{source.name}: is no longer one conversation after editing")
    return _read_as(transcript.spec, found, False, transcript.log.wants_history)


def is_transcript(path: str | os.PathLike[str]) -> bool:
    """Whether the file is in a known format. This reads no more than detection needs."""
    try:
        found = split(Source.open(path))
        _detect(found if isinstance(found, Document) else next(found).document())
    except InputError:
        return False
    return True


def format_named(name: str) -> Format:
    if spec := FORMATS.get(name.lower().replace("_", "-")):
        return spec
    raise UsageError(f"unknown format {name!r}; the formats are {', '.join(sorted(FORMATS))}")


def _detect(document: Document) -> Format:
    """Looks at one batch of records after another, as a file can open with any amount of bookkeeping."""
    records = (record for _, _, record in document.records())
    first, plain = None, None
    while batch := list(islice(records, _SAMPLE_RECORDS)):
        sample = Sample(batch, document.envelope)
        first = first or sample
        if owner := whose(sample):
            raise NotTranscriptError(f"{_place(document)}: memcli does not read this format: it looks like {owner}")
        candidates = [spec for spec in FORMATS.values() if not plain or spec.plain_messages != "never"]
        if "tool_calls" in sample.keys and any("role" in record and record.get("tool_calls") for record in batch):
            candidates = [spec for spec in candidates if spec.has_tool_calls_key]
        if spec := next((spec for spec in candidates if spec.detect(sample)), None):
            if spec.plain_messages != "throughout" or has_calls(sample):
                return spec
            # Messages with no calls suit several formats, so read on until a call shows which it is.
            plain = next(known for known in FORMATS.values() if known is plain or known is spec)  # The earlier one.
    if plain:
        return plain
    if not document.starts:
        raise NotTranscriptError(f"{_place(document)}: holds no messages")
    seen = f": it has {outline(first)}" if first else ""
    raise NotTranscriptError(f"{_place(document)}: not a transcript in a known format{seen}")


def _require_fit(spec: Format, document: Document) -> None:
    """Raises if the file looks like another format than the one named, and most of it would go unread."""
    try:
        detected = _detect(document)
        if detected is spec:
            return
        hint, held = f"it looks like {detected.name}", _understood(detected, document)
    except NotTranscriptError as error:
        texts = {text for _, _, record in document.records() for _, text in strings(record)}
        held = sum(len(text) for text in texts if " " in text)  # Ids, dates and base64 have no spaces.
        hint = str(error).removeprefix(f"{_place(document)}: ")
    if _understood(spec, document) < _LEAST_READ * held:
        raise NotTranscriptError(f"{_place(document)}: most of it goes unread as {spec.title}; {hint}")


def _understood(spec: Format, document: Document) -> int:
    """The characters that this format makes sense of. A result without its call is not among them."""
    transcript = _read_as(spec, document, False, True)
    parts = [part for message in every_message(transcript) for part in message.parts]
    called = {part.call_id for part in parts if part.tool}

    def is_understood(part: Part) -> bool:
        if part.kind == "result":  # One with neither an id nor a path is a list of blocks that we do not know.
            return part.call_id in called and (part.call_id, part.path) != (None, None)
        return not part.flaw or part.kind == "thinking"

    return sum(len(part.text) for part in parts if is_understood(part))


@dataclass(frozen=True)
class ReadSettings:
    """How to read each conversation; see `load`."""

    format: str | None = None
    strict: bool = False
    history: bool = False

    def of(self, document: Document) -> FileTranscript:
        return read(document, self.format, strict=self.strict, history=self.history)


def read_one(source: Source, format: str | None = None) -> FileTranscript:
    document = split(source)
    if not isinstance(document, Document):
        raise UsageError(f"{source.name}: holds several conversations, where one is needed")
    return read(document, format)
