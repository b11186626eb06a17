"""Finding transcripts: in folders, by session id, and for the current folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memcli.clients.logs import newest_first
from memcli.clients.table import agent_logs
from memcli.errors import InputError, UsageError
from memcli.system.compression import uncompressed_name
from memcli.system.folders import Project, project_root

_SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj")
_SKIPPED_FOLDERS = ("node_modules", "__pycache__")
_SESSION_ID = re.compile(r"[\w-]{4,}")
"""A shorter prefix would too easily make a session out of a mistyped file name."""
_MOST_LISTED = 5


def locate(name: str) -> str:
    """The file that a FILE argument stands for: a path, or else a session's id or a unique prefix of one."""
    if not _SESSION_ID.fullmatch(name) or os.path.lexists(name):
        return name
    logs = [log for log in agent_logs() if log.id.lower().startswith(name.lower())]
    logs = [log for log in logs if len(log.id) == len(name)] or logs
    ids = sorted({log.id for log in logs})
    if len(ids) > 1:
        listed = ", ".join(ids[:_MOST_LISTED]) + (", ..." if len(ids) > _MOST_LISTED else "")
        raise UsageError(f"{name}: is the start of {len(ids):,} session ids ({listed}); give more of it")
    return next((path for path, _ in newest_first(log.path for log in logs)), name)


def files_under(folder: Path, suffixes: tuple[str, ...] = _SUFFIXES) -> Iterator[Path]:
    """In name order. Hidden folders and links to folders are not entered."""
    for path in sorted(folder.iterdir()):
        if not path.is_dir():
            if uncompressed_name(path.name.lower()).endswith(suffixes) and path.is_file():
                yield path
        elif not (path.name.startswith(".") or path.name in _SKIPPED_FOLDERS or path.is_symlink()):
            yield from files_under(path, suffixes)


def left_out(folder: Path) -> Iterator[tuple[Path, str]]:
    """What `files_under` passes over although it may hold transcripts, with the reason."""
    for path in sorted(folder.iterdir()):
        if path.is_symlink():
            if not path.is_file() and (path.is_dir() or not path.name.startswith(".")):
                yield path, "a link to a folder; name it to read it" if path.is_dir() else "a link that leads nowhere"
        elif path.is_dir() and path.name not in _SKIPPED_FOLDERS:
            if not path.name.startswith("."):
                yield from left_out(path)
            elif next(path.rglob("*.jsonl"), None):
                yield path, "a hidden folder with JSON Lines in it; name it to read them"


def local_transcripts(folder: Path) -> Iterator[Path]:
    """The transcripts in `folder` and the agents' logs for it, newest first. Then come those of the rest of its
    checkout, and last those of the project's other checkouts, where another agent may be at work.

    A log may still be empty.
    """
    seen: set[str] = set()
    root = project_root(folder)
    checkout = Project([root], has_subfolders=(root / ".git").exists())
    for place, project in ((folder, Project.only(folder)), (root, checkout), (root, Project.around(folder))):
        paths = [str(path) for path in place.glob("*.jsonl") if path.is_file() and _is_transcript(path)]
        paths += (log.path for log in agent_logs(project))
        yield from (Path(path) for path, _ in newest_first(set(paths) - seen))
        seen.update(paths)


def newest_transcript(folder: Path) -> Path:
    # A client starts a log before anything is said, and leaves it behind if nothing ever is.
    if path := next(filter(_is_transcript, local_transcripts(folder)), None):
        return path
    raise InputError(f"no transcript belongs to {folder}; name a file, or see `memcli sessions`")


def _is_transcript(path: Path) -> bool:
    from memcli.reading import is_transcript  # Most folders hold none, and then no reader is loaded.

    return is_transcript(path)
