"""Keeping a fork from copying SQLite's locks.

SQLite notes in the process's memory which files it has locked. A child that is forked while another thread holds a
lock inherits the note but not the thread, so nothing would ever release it. A fork therefore waits for such threads.
"""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memcli.memory.database import LocalFileError

WAIT_SECONDS = 10.0
"""The longest that a fork waits. It needs a limit, since a thread with a lock may be waiting for the forking one."""


class _Gate:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.users: dict[object, tuple[int, Path]] = {}
        """The thread and the file of each open connection."""
        self.waiting_forks = 0
        self.stuck: set[Path] = set()
        """The files that another thread still had open when this process was forked."""

    def others(self) -> set[Path]:
        return {path for thread, path in list(self.users.values()) if thread != threading.get_ident()}

    def before_fork(self) -> None:
        self.changed.acquire()
        self.waiting_forks += 1
        self.changed.wait_for(lambda: not self.others(), WAIT_SECONDS)

    def in_parent(self) -> None:
        self.waiting_forks -= 1
        self.changed.notify_all()
        self.changed.release()

    def in_child(self) -> None:
        self.stuck |= self.others()
        self.changed, self.users, self.waiting_forks = threading.Condition(), {}, 0


_GATE = _Gate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_GATE.before_fork, after_in_parent=_GATE.in_parent, after_in_child=_GATE.in_child)


@contextmanager
def delaying_forks(path: Path) -> Iterator[None]:
    """Makes a fork in another thread wait. Hold it for as long as a connection to the file is open."""
    if path in _GATE.stuck:
        cause = OSError(errno.EDEADLK, "this process was forked while another thread was using it")
        raise LocalFileError(f"cannot open {path}: {cause.strerror}", path=path) from cause
    use, thread = object(), threading.get_ident()
    with _GATE.changed:
        # A thread that has a file open already has to go on, since the fork is waiting for it.
        if all(user != thread for user, _ in list(_GATE.users.values())):
            _GATE.changed.wait_for(lambda: not _GATE.waiting_forks)
        _GATE.users[use] = (thread, path)
    try:
        yield
    finally:
        with _GATE.changed:
            _GATE.users.pop(use, None)
            _GATE.changed.notify_all()
