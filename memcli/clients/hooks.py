"""Putting memcli's command hooks into a client's settings, and taking them out, without touching anything else."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memcli.clients.base import Client
from memcli.clients.settings_files import Settings, edit_settings
from memcli.clients.table import CLIENTS, client_named
from memcli.errors import NotFoundError
from memcli.jsonfile.values import as_dict, as_list

_MATCHERS = {"PreCompact": None, "SessionStart": None, "SessionEnd": "clear"}
"""The matcher that the hook of each event is installed with."""
NO_BRIEF = "--no-brief"
_PROGRAM = r"""(?:[^\s'";&|$`()<>]+|(?:'[^']*'|"'")+)"""
_OURS = re.compile(
    rf"(?:& )?(?:(?P<python>{_PROGRAM})(?: -P)? -m |(?:[^\s;&|]*[/\\])?)memcli hook"
    rf"(?P<flags>(?: --budget [\w.]+| {NO_BRIEF})*)(?: \|\| true|; exit 0)?"
)
"""Every form that a release has written, and nothing with more in it."""
_POWERSHELL_QUOTE = "['\u2018\u2019]"
_RUNS_US = re.compile(r"(?:^|[\s/\\;&|])memcli\s+hook\b")


def own_command(*arguments: str) -> list[str]:
    """A client's PATH may not lead here. With -P, a folder named memcli in the agent's project is not imported."""
    return [Path(sys.executable).as_posix(), "-P", "-m", "memcli", *arguments]


def settings_file(client: Client) -> Path:
    assert client.hooks_file
    return client.home() / client.hooks_file


def chosen_clients(names: Sequence[str], *, in_use: bool) -> list[Client]:
    """Those named, or else all that have hooks; with `in_use`, only those that have a settings folder."""
    able = [client for client in CLIENTS.values() if client.hooks_file]
    named = [client_named(name, able) for name in names]
    if clients := named or [client for client in able if not in_use or client.home().is_dir()]:
        return clients
    titles = " or ".join(client.title for client in able)
    raise NotFoundError(f"found no settings folder of {titles}; name one: memcli hook install {able[0].name}")


def hook_command(client: Client, *flags: str) -> str:
    """It succeeds even if memcli is gone, so that the client starts without a complaint."""
    program, *arguments = own_command("hook", *flags)
    if client.hooks_use_powershell and sys.platform == "win32":  # There a quoted path is only a string, without the &.
        quoted = re.sub(_POWERSHELL_QUOTE, r"\g<0>\g<0>", program)
        return f"& '{quoted}' {' '.join(arguments)}; exit 0"
    return f"{shlex.join([program, *arguments])} || true"


def install(client: Client, flags: Sequence[str] | None = None, at_start: Settings | None = None) -> bool:
    """Returns whether anything changed.

    `flags` are those of the SessionStart command; by default they stay. `at_start` holds other fields for its entry.
    """
    return edit_settings(settings_file(client), lambda settings: add_hooks(settings, client, flags, at_start))


def uninstall(client: Client) -> bool:
    """Returns whether anything changed."""
    return edit_settings(settings_file(client), _remove_hooks)


def our_hooks(settings: Settings, event: str = "SessionStart") -> list[Settings]:
    groups = map(as_dict, _groups(settings, event))
    return [hook for group in groups for hook in as_list(group.get("hooks")) if _is_ours(hook)]


def users_hooks(settings: Settings, event: str) -> list[Settings]:
    """Commands of the user's own that run `memcli hook` among other things, whenever the event occurs."""
    groups = (group for group in map(as_dict, _groups(settings, event)) if group.get("matcher") in (None, "", "*"))
    hooks = (as_dict(hook) for group in groups for hook in as_list(group.get("hooks")))
    return [hook for hook in hooks if _RUNS_US.search(str(hook.get("command"))) and not _is_ours(hook)]


def flags_in(settings: Settings) -> list[str]:
    """The flags of our SessionStart command."""
    commands = (_OURS.fullmatch(hook["command"]) for hook in our_hooks(settings))
    return next((command["flags"].split() for command in commands if command), [])


def budget_in(flags: list[str]) -> str | None:
    return flags[flags.index("--budget") + 1] if "--budget" in flags else None


def pythons_in(settings: Settings) -> set[str]:
    """The interpreters that our SessionStart commands name."""
    pythons = set()
    for hook in our_hooks(settings):
        command = _OURS.fullmatch(hook["command"])
        if command and command["python"]:
            pythons.add(_unquoted(command["python"], by_powershell=command[0].startswith("& ")))
    return pythons


def _unquoted(program: str, *, by_powershell: bool) -> str:
    if not program.startswith("'"):
        return os.path.expanduser(program)  # noqa: PTH111
    return re.sub(f"({_POWERSHELL_QUOTE})\\1", r"\1", program[1:-1]) if by_powershell else shlex.split(program)[0]


def _groups(settings: Settings, event: str) -> list[Any]:
    return as_list(as_dict(settings.get("hooks")).get(event))


def add_hooks(
    settings: Settings,
    client: Client,
    flags: Sequence[str] | None = None,
    at_start: Settings | None = None,
    events: Sequence[str] | None = None,
) -> None:
    """An entry of ours is updated where it is, with the matcher and the time-out that the user may have given it."""
    _require_groups(settings)
    flags = flags_in(settings) if flags is None else flags
    events = client.hook_events if events is None else events
    for event in events:
        entry = {"type": "command", "command": hook_command(client)}
        if event == "SessionStart":
            entry |= {"command": hook_command(client, *flags), **(at_start or {})}
        if present := our_hooks(settings, event):
            for hook in present:
                hook.update(entry)
        elif not users_hooks(settings, event):
            group = {"matcher": _MATCHERS[event]} if _MATCHERS[event] else {}
            settings.setdefault("hooks", {}).setdefault(event, []).append({**group, "hooks": [entry]})


def _require_groups(settings: Settings) -> None:
    if not all(isinstance(group, dict) for event in _MATCHERS for group in _groups(settings, event)):
        raise TypeError("a group of hooks is not an object")


def _remove_hooks(settings: Settings) -> None:
    """A group, an event or the table of hooks goes too, if memcli's entries were all that it held."""
    _require_groups(settings)
    for event in _MATCHERS:
        if not our_hooks(settings, event):
            continue
        groups = []
        for group in settings["hooks"][event]:
            others = [hook for hook in group.get("hooks", ()) if not _is_ours(hook)]
            if others or not group.get("hooks"):
                groups.append({**group, "hooks": others} if others else group)
        settings["hooks"][event] = groups
        if not groups:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and _OURS.fullmatch(str(hook.get("command"))) is not None
