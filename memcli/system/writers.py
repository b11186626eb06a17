"""Finding a program that holds a file open for writing. Only Linux tells; Windows refuses to replace such a file."""

import signal
import stat
import sys
from contextlib import suppress
from pathlib import Path


def writer_of(path: Path) -> str | None:
    """Such a program's name and process id. Those of other users and other machines cannot be seen."""
    if sys.platform != "linux" or _has_no_writer(path):
        return None
    target = path.resolve()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or is another user's.
            if any(_writes_to(link, target) for link in (process / "fd").iterdir()):
                return f"{(process / 'comm').read_text(errors='replace').strip()} (process {process.name})"
    return None


def _has_no_writer(path: Path) -> bool:
    """Whether a read lease is granted, which proves it. That is far quicker than a look at every process."""
    import fcntl

    try:
        with path.open("rb") as file:
            # A program that opens the file during the lease causes a signal, and the default one would be fatal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError:
        return False
    return True


def _writes_to(link: Path, target: Path) -> bool:
    """The permissions of a descriptor's link show how the file was opened."""
    with suppress(OSError):
        return link.readlink() == target and bool(link.lstat().st_mode & stat.S_IWUSR)
    return False
