"""Working through many conversations: in order, in constant memory, on all cores, past any bad one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from memcli.errors import InputError, MemcliError, NotTranscriptError
from memcli.formats.document import Document
from memcli.formats.layout import Entry, split
from memcli.formats.reading import FileTranscript, read
from memcli.formats.source import Source
from memcli.library.discovery import expand
from memcli.system.parallel import map_in_order

T = TypeVar("T")


class BadEntryError(InputError):
    """One conversation of a dataset cannot be read. Like any unreadable line, that is only a warning."""


@dataclass(frozen=True)
class Reading:
    """How to read each conversation; see `load`."""

    format: str | None = None
    strict: bool = False
    history: bool = False

    def of(self, document: Document) -> FileTranscript:
        return read(document, self.format, strict=self.strict, history=self.history)


class _File(NamedTuple):
    """A file with one conversation. A worker opens it again, unless it was a pipe."""

    name: str
    size: int
    in_folder: bool
    document: Document | None = None


Item = Entry | _File | MemcliError


def conversations(names: Iterable[str]) -> Iterator[Item]:
    """Each conversation in these files and folders. Files in a folder that are not transcripts are passed over."""
    for name, in_folder in expand(names):
        try:
            source = Source.open(name)
            found = split(source)
        except MemcliError as error:
            if not (in_folder and isinstance(error, NotTranscriptError)):
                yield error
            continue
        if isinstance(found, Document):
            yield _File(name, source.size, in_folder, None if source.path else found)
        else:
            yield from found


def work_on(
    items: Iterable[Item], work: Callable[[FileTranscript], T], reading: Reading, jobs: int | None = None
) -> Iterator[T | MemcliError]:
    """What `work` returns for each conversation, or its error. `work` and its results must pickle."""
    results = map_in_order(partial(_run, work, reading), items, _size, jobs)
    return (result for found in results for result in found)


def _size(item: Item) -> int | None:
    if isinstance(item, _File):
        return None if item.document else item.size
    return len(item.data) if isinstance(item, Entry) else 0


def _run(work: Callable[[FileTranscript], T], reading: Reading, item: Item) -> list[T | MemcliError]:
    if isinstance(item, MemcliError):
        return [item]
    try:
        transcript = reading.of(_document(item))
    except InputError as error:
        if isinstance(item, Entry):
            return [error if reading.strict else BadEntryError(error)]
        return [] if item.in_folder and isinstance(error, NotTranscriptError) else [error]
    try:
        return [work(transcript)]
    except MemcliError as error:
        return [error]


def _document(item: Entry | _File) -> Document:
    if isinstance(item, Entry):
        return item.document()
    found = item.document or split(Source.open(item.name))
    if not isinstance(found, Document):
        raise InputError(f"{item.name}: changed while it was being read")
    return found
