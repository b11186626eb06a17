"""Putting memcli's command hooks into a client's settings, and taking them out, without touching anything else."""

import re
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from memcli.clients.base import Client
from memcli.clients.settings_files import Settings, edit_settings
from memcli.clients.table import CLIENTS, client_named
from memcli.errors import NotFoundError
from memcli.jsonfile.values import as_dict, as_list
from memcli.memory.store import Store

_EVENTS = ("PreCompact", "SessionStart")
_OURS = re.compile(r"""(?:.* -m |(?:\S*[/\\])?)memcli hook(?: --budget \S+)?""")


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


def install(client: Client, store: Store | None = None, at_start: Settings | None = None) -> bool:
    """Returns whether anything changed. `at_start` holds other fields for the SessionStart entry."""
    return edit_settings(settings_file(client), partial(add_hooks, at_start=at_start), store)


def uninstall(client: Client, store: Store | None = None) -> bool:
    """Returns whether anything changed."""
    return edit_settings(settings_file(client), _remove_hooks, store)


def our_hooks(settings: Settings, event: str = "SessionStart") -> list[Settings]:
    groups = map(as_dict, _groups(settings, event))
    return [hook for group in groups for hook in as_list(group.get("hooks")) if _is_ours(hook)]


def _groups(settings: Settings, event: str) -> list[Any]:
    return as_list(as_dict(settings.get("hooks")).get(event))


def add_hooks(settings: Settings, at_start: Settings | None = None) -> None:
    command = shlex.join(own_command("hook"))
    wanted = {event: {"type": "command", "command": command} for event in _EVENTS}
    wanted["SessionStart"] |= at_start or {}
    present = {event: our_hooks(settings, event) for event in _EVENTS}
    is_current = all(len(hooks) == 1 and hooks[0]["command"].startswith(command) for hooks in present.values())
    if not is_current or (at_start and present["SessionStart"] != [wanted["SessionStart"]]):
        _remove_hooks(settings)
        for event, entry in wanted.items():
            settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [entry]})


def _remove_hooks(settings: Settings) -> None:
    """A group, an event or the table of hooks goes too, if memcli's entries were all that it held."""
    if not all(isinstance(group, dict) for event in _EVENTS for group in _groups(settings, event)):
        raise TypeError("a group of hooks is not an object")
    for event in (event for event in _EVENTS if our_hooks(settings, event)):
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
