"""Putting memcli's hooks into a client's settings, and taking them out, without touching anything else."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memcli.errors import InputError, NotFoundError
from memcli.system.agent_folders import claude_logs, codex_logs
from memcli.system.files import atomic_write

_CLIENTS = {"claude-code": (claude_logs, "settings.json"), "codex": (codex_logs, "hooks.json")}
_EVENTS = ("PreCompact", "SessionStart")
_OURS = re.compile(r"""(?:.* -m |(?:\S*[/\\])?)memcli hook""")


def settings_file(client: str) -> Path:
    logs, name = _CLIENTS[client]
    return logs().with_name(name)


def chosen_clients(named: Sequence[str]) -> Sequence[str]:
    """Those named, or else those that have been used on this machine."""
    if clients := named or [client for client in _CLIENTS if settings_file(client).parent.is_dir()]:
        return clients
    raise NotFoundError("found no settings folder of Claude Code or Codex; name one: memcli hook install claude-code")


def install(client: str) -> bool:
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


def uninstall(client: str) -> bool:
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
