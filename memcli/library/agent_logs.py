"""The logs that Claude Code, Codex and pi keep. There can be thousands, so none is read past its start."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from memcli.system import agent_folders

_UUID_CHARS = 36
_HEAD_BYTES = (2**12, 2**17)
"""The working folder is nearly always within the first, but a long prompt can come before it."""
_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*")')
_CODEX_SUBAGENT = re.compile(rb'"source": ?\{\s*"subagent"')


class AgentLog(NamedTuple):
    client: str
    """The name of its format."""
    id: str
    path: str


def agent_logs() -> Iterator[AgentLog]:
    """Every session on this machine. The logs of Claude Code's subagents are not sessions."""
    yield from _claude_logs(_folders(agent_folders.claude_logs()))
    yield from _codex_logs(agent_folders.codex_logs())
    yield from _codex_logs(agent_folders.codex_archive())
    yield from _pi_logs()


def agent_logs_of(folder: Path) -> Iterator[AgentLog]:
    """The sessions that were started in `folder`."""
    spellings = {str(folder.absolute()), str(folder.resolve())}
    is_claude_folder = agent_folders.is_claude_folder
    for project in _folders(agent_folders.claude_logs()):
        if any(is_claude_folder(project.name, cwd) for cwd in spellings):
            for log in _claude_logs([project]):
                # Both a-b and a/b have this folder. A log that fits neither was brought here on purpose.
                cwd = _cwd(_head(log))
                if cwd in spellings or not is_claude_folder(project.name, cwd):
                    yield log
    for log in (*_codex_logs(agent_folders.codex_logs()), *_pi_logs()):
        if _cwd(head := _head(log)) in spellings and not _CODEX_SUBAGENT.search(head):
            yield log


def newest_first(paths: Iterable[str]) -> list[tuple[str, os.stat_result]]:
    """Each file with its status. One that has just been deleted is left out."""
    found = []
    for path in paths:
        try:
            found.append((path, Path(path).stat()))
        except OSError:
            continue
    return sorted(found, key=lambda pair: (-pair[1].st_mtime_ns, pair[0]))


def _claude_logs(projects: list[Path]) -> Iterator[AgentLog]:
    for project in projects:
        for stem, path in _jsonl_under(project, depth=0):
            if not stem.startswith("agent-"):
                yield AgentLog("claude-code", stem, path)


def _codex_logs(root: Path) -> Iterator[AgentLog]:
    found = _jsonl_under(root, depth=3)
    return (AgentLog("codex", stem[-_UUID_CHARS:], path) for stem, path in found if stem.startswith("rollout-"))


def _pi_logs() -> Iterator[AgentLog]:
    found = _jsonl_under(agent_folders.pi_logs(), depth=1)
    return (AgentLog("pi", stem.partition("_")[2] or stem, path) for stem, path in found)


def _folders(root: Path) -> list[Path]:
    return [Path(entry.path) for entry in _entries(root) if entry.is_dir()]


def _jsonl_under(folder: str | Path, depth: int) -> Iterator[tuple[str, str]]:
    """The stem and the path of each, down to `depth` folders below this one."""
    for entry in _entries(folder):
        if entry.name.endswith(".jsonl") and entry.is_file():
            yield entry.name.removesuffix(".jsonl"), entry.path
        elif depth and entry.is_dir():
            yield from _jsonl_under(entry.path, depth - 1)


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """Nothing, for a client that is not installed or a folder that is not ours to read."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _head(log: AgentLog) -> bytes:
    head = b""
    try:
        with open(log.path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs more than the read
            for size in _HEAD_BYTES:
                if _CWD.search(head := head + file.read(size)):
                    break
    except OSError:
        return b""
    return head


def _cwd(head: bytes) -> str:
    try:
        return str(json.loads(match[1])) if (match := _CWD.search(head)) else ""
    except ValueError:
        return ""
