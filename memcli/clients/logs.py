"""Finding clients' logs. There can be thousands, so none is read past its start."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_HEAD_BYTES = (2**12, 2**17)
"""The working folder is nearly always within the first, but a long prompt can come before it."""
_COMPRESSED = ".jsonl.zst"
"""As Codex keeps its older logs."""
_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*")')


class AgentLog(NamedTuple):
    client: str
    id: str
    path: str


def newest_first(paths: Iterable[str]) -> list[tuple[str, os.stat_result]]:
    """Each file with its status. One that has just been deleted is left out."""
    found = []
    for path in paths:
        try:
            found.append((path, Path(path).stat()))
        except OSError:
            continue
    return sorted(found, key=lambda pair: (-pair[1].st_mtime_ns, pair[0]))


def subfolders(root: Path) -> list[Path]:
    return [Path(entry.path) for entry in _entries(root) if entry.is_dir()]


def jsonl_under(folder: str | Path, depth: int) -> Iterator[tuple[str, str]]:
    """The stem and the path of each, down to `depth` folders below this one."""
    for entry in _entries(folder):
        if entry.name.endswith((".jsonl", _COMPRESSED)) and entry.is_file():
            yield entry.name.rpartition(".jsonl")[0], entry.path
        elif depth and entry.is_dir():
            yield from jsonl_under(entry.path, depth - 1)


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """Nothing, for a client that is not installed or a folder that is not ours to read."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def head_of(path: str) -> bytes:
    if path.endswith(_COMPRESSED):
        return _uncompressed_head(path)
    head = b""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs more than the read
            for size in _HEAD_BYTES:
                head += file.read(size)
                if _CWD.search(head):
                    break
    except OSError:
        return b""
    return head


def _uncompressed_head(path: str) -> bytes:
    import zstandard

    try:
        with zstandard.open(path) as file:
            return bytes(file.read(sum(_HEAD_BYTES)))
    except (OSError, zstandard.ZstdError):
        return b""


def cwd_in(head: bytes) -> str:
    match = _CWD.search(head)
    try:
        return str(json.loads(match[1])) if match else ""
    except ValueError:
        return ""
