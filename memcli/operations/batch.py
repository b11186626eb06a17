"""Working through many conversations: in order, in constant memory, on all cores, past any bad one."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from memcli.errors import InputError, MemcliError, NotTranscriptError
from memcli.jsonfile.document import Document
from memcli.jsonfile.layout import DatasetRow
from memcli.jsonfile.source import STDIN, Source
from memcli.operations.discovery import files_under, locate
from memcli.reading import FileTranscript, ReadSettings, split
from memcli.system.parallel import map_in_order

T = TypeVar("T")


class BadRowError(InputError):
    """One conversation of a dataset cannot be read. Like any unreadable line, that is only a warning."""


class _File(NamedTuple):
    """A file with one conversation. A worker opens it again, unless it was a pipe."""

    name: str
    size: int
    in_folder: bool
    document: Document | None = None


Item = DatasetRow | _File | MemcliError


def conversations(names: Iterable[str]) -> Iterator[Item]:
    """Each conversation in these files and folders. Files in a folder that are not transcripts are passed over."""
    for name, in_folder in _files(names):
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
    items: Iterable[Item], work: Callable[[FileTranscript], T], reading: ReadSettings, jobs: int | None = None
) -> Iterator[T | MemcliError]:
    """What `work` returns for each conversation, or its error. `work` and its results must pickle."""
    results = map_in_order(partial(_run, work, reading), items, _size, jobs)
    return (result for found in results for result in found)


def _size(item: Item) -> int | None:
    if isinstance(item, _File):
        return None if item.document else item.size
    return len(item.data) if isinstance(item, DatasetRow) else 0


def _run(work: Callable[[FileTranscript], T], reading: ReadSettings, item: Item) -> list[T | MemcliError]:
    if isinstance(item, MemcliError):
        return [item]
    try:
        transcript = reading.of(_document(item))
    except InputError as error:
        if isinstance(item, DatasetRow):
            return [error if reading.strict else BadRowError(error)]
        return [] if item.in_folder and isinstance(error, NotTranscriptError) else [error]
    try:
        return [work(transcript)]
    except MemcliError as error:
        return [error]


def _document(item: DatasetRow | _File) -> Document:
    if isinstance(item, DatasetRow):
        return item.document()
    found = item.document or split(Source.open(item.name))
    if not isinstance(found, Document):
        raise InputError(f"{item.name}: changed while it was being read")
    return found


def _files(names: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """The files that FILE arguments stand for, each with whether it was only found in a folder."""
    for name in names:
        if name != STDIN and Path(name).is_dir():
            yield from ((str(path), True) for path in files_under(Path(name)))
        else:
            yield locate(name), False
