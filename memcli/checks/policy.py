"""A policy sorts actions by how hard they are to undo. `check` audits by it, and PermissionBoundary enforces it."""

import json
import os
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from memcli.analysis import shell
from memcli.analysis.calls import SHELL_KEYS, describe, script_of
from memcli.errors import UsageError
from memcli.model import Part

_ENTRY = re.compile(r"([^()\s]+)(?:\((.+)\))?", re.DOTALL)


class ActionTier(StrEnum):
    AUTONOMOUS = "autonomous"
    """Easy to undo: runs without asking."""
    CONFIRM = "confirm"
    """Runs only if a person approves."""
    BLOCKED = "blocked"
    """Never runs."""


class Ruling(NamedTuple):
    tier: ActionTier
    entry: str | None
    """The entry that decided, if one did."""


class _PolicyEntry(NamedTuple):
    text: str
    tool: str
    argument: str | None


@dataclass
class Policy:
    _entries: dict[ActionTier, list[_PolicyEntry]] = field(default_factory=lambda: {tier: [] for tier in ActionTier})

    @classmethod
    def of(cls, given: str | os.PathLike[str] | Mapping[str, Sequence[str]]) -> Self:
        """From the path of a policy file, or from a mapping with the same lists."""
        if isinstance(given, str | os.PathLike):
            return cls.load(given)
        if not isinstance(given, Mapping):
            raise UsageError(f"a policy is a path or a mapping of lists, not {type(given).__name__}")
        policy = cls()
        for tier, entries in given.items():
            policy.add(tier, entries)
        return policy

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A TOML file with the lists `autonomous`, `confirm` and `blocked`."""
        policy = cls()
        try:
            for tier, entries in tomllib.loads(Path(path).read_text(encoding="utf-8-sig")).items():
                policy.add(tier, entries)
        except OSError as error:
            raise UsageError(f"{path}: {(error.strerror or str(error)).lower()}") from error
        except ValueError as error:
            raise UsageError(f"{path}: {error}") from error
        return policy

    def add(self, tier: str, entries: object) -> None:
        """A misspelt list is an error, since passing over it would unblock whatever it names."""
        if tier not in self._entries:
            raise UsageError(f"unknown list {tier!r}; the lists are {', '.join(ActionTier)}")
        if not isinstance(entries, list | tuple):
            raise UsageError(f"{tier} must be a list of strings")
        for entry in entries:
            match = _ENTRY.fullmatch(entry.strip()) if isinstance(entry, str) else None
            if not match:
                raise UsageError(f"{entry!r} is not an entry; write it like Read or Bash(git push*)")
            # Claude Code's settings write a prefix as `git push:*`.
            argument = re.sub(r"(?<=\w):\*$", "*", _spaced(match[2])) if match[2] else None
            self._entries[ActionTier(tier)].append(_PolicyEntry(entry, match[1].lower(), argument))

    def judge(self, tool: str, arguments: Mapping[str, Any], cwd: str = "") -> Ruling:
        """The strictest match wins, and an action that nothing matches needs confirming."""
        action = _Action(tool, arguments, cwd)
        for tier in (ActionTier.BLOCKED, ActionTier.CONFIRM):
            for entry in self._about(tool, tier):
                if entry.argument is None or action.touches(entry.argument):
                    return Ruling(tier, entry.text)
        allowed = self._about(tool, ActionTier.AUTONOMOUS)
        if allowed and action.stays_within([entry.argument for entry in allowed]):
            return Ruling(ActionTier.AUTONOMOUS, None)
        return Ruling(ActionTier.CONFIRM, None)

    def _about(self, tool: str, tier: ActionTier) -> list[_PolicyEntry]:
        """The tier's entries for this tool. Semantic Kernel's `plugin-function` is blocked by `function` too."""
        names = [tool.lower()]
        if tier is ActionTier.BLOCKED and "-" in tool:
            names.append(names[0].partition("-")[2])
        return [entry for entry in self._entries[tier] if any(fnmatchcase(name, entry.tool) for name in names)]


@dataclass(frozen=True)
class _Action:
    """One part of an action is enough to restrict it, but it takes every part to allow it."""

    tool: str
    arguments: Mapping[str, Any]
    cwd: str

    def touches(self, pattern: str) -> bool:
        values = self._named(pattern)
        if values is not None:
            return any(values)
        return any(fnmatchcase(text, pattern) for text in self._every_reading)

    def stays_within(self, patterns: list[str | None]) -> bool:
        globs = [pattern for pattern in patterns if pattern is not None]
        if len(globs) < len(patterns) or "*" in globs:
            return True
        if any(values and all(values) for values in map(self._named, globs)):
            return True
        if script := self._script:
            # A substitution or a redirection can do what the names of the commands do not say.
            does_more = "$(" in script or "`" in script or any(command.outputs for command in self._commands)
            parts = [] if does_more else [[_spaced(command.text)] for command in self._commands]
        else:
            parts = [self._forms(path) for path in self._files] or [[text] for text in _values(self.arguments)]
        return bool(parts) and all(_matches_any(forms, globs) for forms in parts)

    def _named(self, pattern: str) -> list[bool] | None:
        """For a pattern such as `to=*@example.com`, whether each value of that argument matches."""
        key, is_named, glob = pattern.partition("=")
        if is_named and key in self.arguments:
            return [fnmatchcase(value, glob) for value in _values(self.arguments[key])]
        return None

    @cached_property
    def _every_reading(self) -> list[str]:
        texts = [_spaced(self._script)] if self._script else []
        for command in (*self._commands, *shell.substituted(self._script)):
            as_written = " ".join([command.program, *command.tokens[len(command.prefix) + 1 :]])
            unquoted = " ".join([command.program, *command.words[1:]])
            texts += map(_spaced, (command.text, as_written, unquoted))
        texts += (form for path in self._files for form in (path, *self._forms(path), posixpath.basename(path)))
        return texts or list(_values(self.arguments))

    @cached_property
    def _commands(self) -> list[shell.Command]:
        """A here-document may be handed to a shell, so its lines count as commands too."""
        commands = list(shell.commands(self._script))
        documents = "\n".join(command.document for command in commands).replace("<<", " ")
        return [*commands, *shell.commands(documents)]

    @cached_property
    def _script(self) -> str:
        lines = self.arguments.get("commands")
        if isinstance(lines, list):  # As OpenAI's shell tool takes them.
            return "\n".join(map(str, lines))
        command = next((self.arguments[key] for key in SHELL_KEYS if self.arguments.get(key)), "")
        if isinstance(command, list | tuple):
            return script_of(list(map(str, command)))
        # Editor tools name their operation in `command`, and patch tools put their patch there.
        is_edit = str(command).startswith("*** Begin Patch") or (str(command).isidentifier() and self._files)
        return "" if is_edit else str(command)

    @cached_property
    def _files(self) -> tuple[str, ...]:
        call = describe(Part("call", json.dumps(dict(self.arguments), default=str), tool=self.tool))
        return call.files + call.changed_first

    def _forms(self, path: str) -> list[str]:
        """The path without `..`, and as seen from the session's folder."""
        path = posixpath.normpath(path)
        return [path, path.removeprefix(self.cwd.rstrip("/") + "/")] if self.cwd else [path]


def _matches_any(forms: list[str], globs: list[str]) -> bool:
    return any(fnmatchcase(form, glob) for form in forms for glob in globs)


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _values(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, Mapping | list | tuple | set):
            items: Iterable[Any] = value.values() if isinstance(value, Mapping) else value
            pending += items
        else:
            yield str(value).lower() if isinstance(value, bool) else str(value)
