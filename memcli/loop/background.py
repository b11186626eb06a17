"""Work that a turn does not wait for. It is finished before the program exits."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor

from memcli.system.lock import LOCK

_LOG = logging.getLogger("memcli")


class Queues:
    """Runs the jobs of one key in order, and those of different keys side by side. A job's error is only logged."""

    def __init__(self, purpose: str, threads: int) -> None:
        self._purpose, self._threads = purpose, threads
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def add(self, key: Hashable, job: Callable[[], None]) -> Future[None]:
        done: Future[None] = Future()
        with LOCK:
            if key not in self._waiting:
                self._start(key)
                self._waiting[key] = deque()
            self._waiting[key].append((job, done))
        return done

    def unfinished(self, key: Hashable | None = None) -> list[Future[None]]:
        """The jobs of a key, or with none all of them."""
        with LOCK:
            return [done for other, jobs in self._waiting.items() if key in (None, other) for _, done in jobs]

    def _start(self, key: Hashable) -> None:
        try:
            self._pool.submit(self._run_all, key)
        except RuntimeError:  # A pool takes no work once the main thread has ended, though other threads may serve on.
            threading.Thread(target=self._run_all, args=(key,), name="memcli", daemon=False).start()

    def _reset(self) -> None:
        """A forked child has none of the threads, and its parent does their jobs."""
        self._pool = ThreadPoolExecutor(self._threads, "memcli")
        self._waiting: dict[Hashable, deque[tuple[Callable[[], None], Future[None]]]] = {}

    def _run_all(self, key: Hashable) -> None:
        with LOCK:
            jobs = self._waiting[key]
        has_more = True
        while has_more:
            job, done = jobs[0]
            try:
                job()
            except BaseException as error:  # Also a cancellation, which would leave the queue stuck.
                _LOG.warning("%s failed: %r", self._purpose, error)
            with LOCK:
                jobs.popleft()
                has_more = bool(jobs)
                if not has_more:
                    del self._waiting[key]
            done.set_result(None)
