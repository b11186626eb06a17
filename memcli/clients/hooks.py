"""Putting memcli's hooks into a client's settings, and taking them out, without touching anything else."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memcli.clients.base import Client
from memcli.clients.table import CLIENTS, client_named
from memcli.errors import InputError, NotFoundError
from memcli.system.files import atomic_write

_EVENTS = ("PreCompact", "SessionStart")
_OURS = re.compile(r"""(?:.* -m |(?:\S*[/\\])?)memcli hook""")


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


def install(client: Client) -> bool:
    """Returns whether anything changed."""
    path = settings_file(client)
    before = _read(path)
    settings = _without_ours(before)
    # A client's PATH may not lead here. With -P, a folder named memcli in the agent's project is not imported.
    entry = {"type": "command", "command": f"{shlex.quote(Path(sys.executable).as_posix())} -P -m memcli hook"}
    if all([hook for hook in _hooks(before, event) if _is_ours(hook)] == [entry] for event in _EVENTS):
        return False
    events = settings.get("hooks", {})
    added = {event: [*events.get(event, ()), {"hooks": [entry]}] for event in _EVENTS}
    path.parent.mkdir(parents=True, exist_ok=True)
    _write(path, {**settings, "hooks": {**events, **added}})
    return True


def uninstall(client: Client) -> bool:
    """Returns whether anything changed."""
    path = settings_file(client)
    before = _read(path)
    if (settings := _without_ours(before)) != before:
        _write(path, settings)
    return settings != before


def _read(path: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads(path.read_bytes().strip() or "{}")
        for event in _EVENTS:
            _hooks(settings, event)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error}); it was left as it is") from error
    except (AttributeError, TypeError) as error:
        raise InputError(f"{path}: its hooks are not in a form that memcli knows; it was left as it is") from error
    return settings


def _write(path: Path, settings: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(settings, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")


def _hooks(settings: dict[str, Any], event: str) -> list[Any]:
    return [hook for group in settings.get("hooks", {}).get(event, []) for hook in group.get("hooks", [])]


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and _OURS.fullmatch(str(hook.get("command"))) is not None


def _without_ours(settings: dict[str, Any]) -> dict[str, Any]:
    """A group, an event or the table of hooks goes too, if memcli's entries were all that it held."""
    if not any(_is_ours(hook) for event in _EVENTS for hook in _hooks(settings, event)):
        return settings
    events = dict(settings["hooks"])
    for event in _EVENTS:
        groups = []
        for group in events.get(event, ()):
            others = [hook for hook in group.get("hooks", ()) if not _is_ours(hook)]
            if others or not group.get("hooks"):
                groups.append({**group, "hooks": others} if others else group)
        if groups:
            events[event] = groups
        elif events.get(event):
            del events[event]
    return {**settings, "hooks": events} if events else {key: settings[key] for key in settings if key != "hooks"}
