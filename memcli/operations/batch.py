"""Working through many conversations: in order, in constant memory, on all cores, past any bad one."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from memcli.errors import BudgetError, InputError, MemcliError, NotTranscriptError
from memcli.jsonfile.document import Document
from memcli.jsonfile.layout import DatasetRow
from memcli.jsonfile.source import STDIN, Source
from memcli.operations.discovery import files_under, left_out, locate
from memcli.reading import FileTranscript, ReadSettings, split
from memcli.system.parallel import map_in_order

T = TypeVar("T")


class BadRowError(InputError):
    """One conversation of a dataset cannot be read. Like any unreadable line, that is only a warning."""


class Skipped(NamedTuple):
    """A file in a folder that was not read as a transcript."""

    source: str
    reason: str

    @classmethod
    def because(cls, name: str, error: NotTranscriptError) -> Self:
        return cls(name, re.sub(rf"^{re.escape(name)}(?::\d+)?: ", "", str(error)))


class _File(NamedTuple):
    """A file with one conversation. A worker opens it again, unless it was a pipe."""

    name: str
    size: int
    in_folder: bool
    document: Document | None = None


Item = DatasetRow | _File | Skipped | MemcliError


def conversations(names: Iterable[str]) -> Iterator[Item]:
    """Each conversation in these files and folders."""
    for name in names:
        if name == STDIN or not Path(name).is_dir():
            yield from _in_file(locate(name), in_folder=False)
            continue
        for file in folder_files(Path(name)):
            if isinstance(file, Skipped):
                yield file
            else:
                yield from _in_file(str(file), in_folder=True)


def folder_files(folder: Path) -> Iterator[Path | Skipped]:
    """The files that may be transcripts, and a Skipped for each other one that is not hidden."""
    candidates = set(files_under(folder))
    for path in files_under(folder, suffixes=("",)):
        if path in candidates:
            yield path
        elif not path.name.startswith("."):
            yield Skipped(str(path), "not named like a transcript; name the file itself to read it")
    yield from (Skipped(str(path), reason) for path, reason in left_out(folder))


def _in_file(name: str, in_folder: bool) -> Iterable[Item]:
    try:
        source = Source.open(name)
        found = split(source)
    except MemcliError as error:
        return [_failure(name, in_folder, error)]
    if isinstance(found, Document):
        return [_File(name, source.size, in_folder, None if source.path else found)]
    return found


def _failure(name: str, in_folder: bool, error: MemcliError) -> Skipped | MemcliError:
    return Skipped.because(name, error) if in_folder and isinstance(error, NotTranscriptError) else error


def work_on(
    items: Iterable[Item], work: Callable[[FileTranscript], T], reading: ReadSettings, jobs: int | None = None
) -> Iterator[T | Skipped | MemcliError]:
    """What `work` returns for each conversation, or its error. `work` and its results must pickle."""
    return map_in_order(partial(_run, work, reading), items, _size, jobs)


def _size(item: Item) -> int | None:
    if isinstance(item, _File):
        return None if item.document else item.size
    return len(item.data) if isinstance(item, DatasetRow) else 0


def _run(work: Callable[[FileTranscript], T], reading: ReadSettings, item: Item) -> T | Skipped | MemcliError:
    if isinstance(item, Skipped | MemcliError):
        return item
    try:
        transcript = reading.of(_document(item))
    except InputError as error:
        if isinstance(item, DatasetRow):
            return error if reading.strict else BadRowError(error)
        return _failure(item.name, item.in_folder, error)
    try:
        return work(transcript)
    except BudgetError as error:
        return _at_row(item, error) if isinstance(item, DatasetRow) else error
    except MemcliError as error:
        return error


def _at_row(row: DatasetRow, error: BudgetError) -> BudgetError:
    """The error with the row's line in it, since every row of a dataset has the same file name."""
    return BudgetError(f"{row.name}:{row.line}: {str(error).removeprefix(f'{row.name}: ')}")


def _document(item: DatasetRow | _File) -> Document:
    if isinstance(item, DatasetRow):
        return item.document()
    found = item.document or split(Source.open(item.name))
    if not isinstance(found, Document):
        raise InputError(f"{item.name}: changed while it was being read")
    return found
