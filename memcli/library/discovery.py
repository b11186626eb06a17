"""Finding transcripts: in folders, by session id, and for the current folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from memcli.errors import InputError
from memcli.formats.reading import is_transcript
from memcli.formats.source import STDIN

_SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj")
_SKIPPED_FOLDERS = ("node_modules", "__pycache__")


def locate(name: str) -> str:
    """The file that a FILE argument stands for."""
    return name


def expand(names: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """The files that FILE arguments stand for, each with whether it was only found in a folder."""
    for name in names:
        if name != STDIN and Path(name).is_dir():
            yield from ((str(path), True) for path in files_under(Path(name)))
        else:
            yield locate(name), False


def files_under(folder: Path, suffixes: tuple[str, ...] = _SUFFIXES) -> Iterator[Path]:
    """In name order. Hidden folders and links to folders are not entered."""
    for path in sorted(folder.iterdir()):
        if not path.is_dir():
            if path.name.lower().removesuffix(".gz").endswith(suffixes) and path.is_file():
                yield path
        elif not (path.name.startswith(".") or path.name in _SKIPPED_FOLDERS or path.is_symlink()):
            yield from files_under(path, suffixes)


def local_transcripts(folder: Path) -> list[Path]:
    """The transcripts that belong to `folder`, newest first."""
    paths = [path for path in folder.glob("*.jsonl") if is_transcript(path)]
    return sorted(paths, key=lambda path: (-path.stat().st_mtime, path))


def newest_transcript(folder: Path) -> Path:
    if paths := local_transcripts(folder):
        return paths[0]
    raise InputError(f"no transcript belongs to {folder}; name a file, or see `memcli sessions`")
