"""A map over all cores that keeps its order, and holds only a few items at a time."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Generic, NamedTuple, TypeVar

from memcli.errors import MemcliError

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_BYTES = 2**19
"""Items go to a worker in batches of about this size, since a handover costs more than a small item."""
_ITEM_BYTES = 2000
"""What any item costs, however small, in bytes that would take as long."""
_PARALLEL_BYTES = 2**22
"""Less than this is done before other processes would have started."""


class _Batch(NamedTuple, Generic[Item]):
    items: list[Item]
    size: int | None


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], size_of: Callable[[Item], int | None], jobs: int | None
) -> Iterator[Result]:
    """`size_of` gives an item's bytes, or None if it cannot leave this process. `jobs` defaults to all cores."""
    batches = _batches(items, size_of)
    head, is_enough = _head(batches) if jobs != 1 else ([], False)
    workers = jobs or os.cpu_count() or 1
    if workers == 1 or not is_enough:
        return (function(item) for batch in chain(head, batches) for item in batch.items)
    return _in_pool(function, chain(head, batches), workers)


def _head(batches: Iterator[_Batch[Item]]) -> tuple[list[_Batch[Item]], bool]:
    """The first batches, and whether they showed that there is enough work for other processes."""
    head = []
    size = 0
    for batch in batches:
        head.append(batch)
        size += batch.size or 0
        if len(head) > 1 and size >= _PARALLEL_BYTES:
            return head, True
    return head, False


def _batches(items: Iterable[Item], size_of: Callable[[Item], int | None]) -> Iterator[_Batch[Item]]:
    batch: list[Item] = []
    total = 0
    for item in items:
        batch.append(item)
        size = size_of(item)
        total += (size or 0) + _ITEM_BYTES
        if size is None or total >= _BATCH_BYTES:
            yield _Batch(batch, None if size is None else total)
            batch, total = [], 0
    if batch:
        yield _Batch(batch, total)


def _in_pool(function: Callable[[Item], Result], batches: Iterator[_Batch[Item]], jobs: int) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    def start(batch: _Batch[Item]) -> Callable[[], list[Result]]:
        if batch.size is None:
            return lambda: _each(function, batch.items)
        return pool.submit(_each, function, batch.items).result

    # Forking would copy open databases and threads, and is not available everywhere.
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        pending = deque(map(start, islice(batches, 2 * jobs)))
        while pending:
            results_of_oldest = pending.popleft()
            yield from results_of_oldest()
            pending.extend(map(start, islice(batches, 1)))
    except BrokenExecutor as error:
        raise MemcliError("a worker process was killed, perhaps for lack of memory; try --jobs 1") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _each(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return [function(item) for item in items]
