"""Working through many conversations: in order, in constant memory, on all cores, past any bad one."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from memcli.errors import InputError, MemcliError, NotTranscriptError
from memcli.formats.document import Document
from memcli.formats.layout import Entry, split
from memcli.formats.reading import FileTranscript, read
from memcli.formats.source import Source
from memcli.library.discovery import expand

T = TypeVar("T")

_BATCH_BYTES = 2**19
"""Conversations go to a worker in batches of about this size, since a handover costs more than a small one."""
_PARALLEL_BYTES = 2**22
"""Less input than this is done before other processes would have loaded their tokenizers."""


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
    batches = _batches(items)
    head: list[list[Item]] = []
    while sum(_size(item) for batch in head for item in batch) < _PARALLEL_BYTES or len(head) < 2:
        if not (batch := next(batches, None)):
            jobs = 1
            break
        head.append(batch)
    jobs = jobs or os.cpu_count() or 1
    if jobs == 1:
        for batch in chain(head, batches):
            yield from _run(batch, work, reading)
    else:
        yield from _run_in_pool(chain(head, batches), work, reading, jobs)


def _run_in_pool(
    batches: Iterator[list[Item]], work: Callable[[FileTranscript], T], reading: Reading, jobs: int
) -> Iterator[T | MemcliError]:
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    def submit(batch: list[Item]) -> Future[list[T | MemcliError]]:
        if any(isinstance(item, _File) and item.document for item in batch):
            done: Future[list[T | MemcliError]] = Future()
            done.set_result(_run(batch, work, reading))
            return done
        return pool.submit(_run, batch, work, reading)

    # Forking would copy open databases and threads, and is not available everywhere.
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        pending = deque(map(submit, islice(batches, 2 * jobs)))
        while pending:
            yield from pending.popleft().result()
            pending.extend(map(submit, islice(batches, 1)))
    except BrokenExecutor as error:
        raise MemcliError("a worker process was killed, perhaps for lack of memory; try --jobs 1") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _size(item: Item) -> int:
    return len(item.data) if isinstance(item, Entry) else item.size if isinstance(item, _File) else 0


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += _size(item) + 1000
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _run(batch: list[Item], work: Callable[[FileTranscript], T], reading: Reading) -> list[T | MemcliError]:
    results: list[T | MemcliError] = []
    for item in batch:
        try:
            results.append(item if isinstance(item, MemcliError) else work(reading.of(_document(item))))
        except MemcliError as error:
            if not (isinstance(item, _File) and item.in_folder and isinstance(error, NotTranscriptError)):
                results.append(error)
    return results


def _document(item: Entry | _File) -> Document:
    if isinstance(item, Entry):
        return item.document()
    found = item.document or split(Source.open(item.name))
    if not isinstance(found, Document):
        raise InputError(f"{item.name}: changed while it was being read")
    return found
