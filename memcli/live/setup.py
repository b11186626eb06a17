"""What `setup` does: putting memcli into the clients, taking it out, and saying how it is doing."""

import json
import shutil
import subprocess
from typing import Any, NamedTuple

from memcli.clients.base import Client
from memcli.clients.hooks import own_command
from memcli.clients.installer import Installed, Installer, Limits, installer_of
from memcli.clients.table import CLIENTS, client_named
from memcli.errors import NotFoundError, UsageError
from memcli.live.activity import Activity, activities
from memcli.live.events import limits_for
from memcli.memory.store import Store

_RECENT = 5
_WINDOWS = (200_000, 1_000_000)
"""The model is not known yet, so limits are refused only if they suit neither of these."""
_LEAST_ABOVE = 1000


class Status(NamedTuple):
    client: Client
    installed: Installed
    problems: list[str]
    recent: list[Activity]
    last_failure: Activity | None

    def to_json(self) -> dict[str, Any]:
        return {
            "client": self.client.name,
            "installed": self.installed.parts,
            "works": bool(self.installed.parts) and not self.problems,
            "problems": self.problems,
            **self.installed.limits._asdict(),
            "recent": [activity._asdict() for activity in self.recent],
            "last_failure": self.last_failure and self.last_failure._asdict(),
        }


def chosen(name: str | None, *, only_found: bool) -> list[Client]:
    """A client is found by its settings folder, or else by its program."""
    if name:
        return [client_named(name)]
    clients = [
        c for c in CLIENTS.values() if not only_found or c.home().is_dir() or shutil.which(c.name.partition("-")[0])
    ]
    if not clients:
        raise NotFoundError(f"found none of {', '.join(CLIENTS)}; name one, as in `memcli setup claude-code`")
    return clients


def install(client: Client, asked: Limits, store: Store) -> Installer:
    """A limit that is not given stays as it was, and `default` sets it back."""
    installer = installer_of(client, store)
    present = installer.installed().limits
    limits = Limits(
        *(old if new is None else None if new == "default" else new for old, new in zip(present, asked, strict=True))
    )
    in_tokens = [limits_for(*limits, window) for window in _WINDOWS]
    if all(above < _LEAST_ABOVE for above, _ in in_tokens):
        raise UsageError(f"an --above of {limits.above} would prune after every turn; give tokens, such as 120k")
    if all(budget >= above for above, budget in in_tokens):
        threshold = f"an --above of {limits.above}" if limits.above else "the default --above"
        raise UsageError(f"a --budget of {limits.budget} leaves no room below {threshold}")
    installer.install(limits)
    installer.advice += [f"it will not work: {problem}" for problem in installer.installed().problems]
    return installer


def remove(client: Client, store: Store) -> Installer:
    (installer := installer_of(client, store)).remove()
    return installer


def status(client: Client, store: Store) -> Status:
    installed = installer_of(client, store).installed()
    problems = [*installed.problems, *(_try(installed.python) if installed.python else ())]
    own = [activity for activity in activities(store) if activity.client == client.name]
    failures = [activity for activity in own if activity.outcome == "failed"]
    recent = [activity for activity in own if activity.outcome != "failed"][-_RECENT:]
    return Status(client, installed, problems, recent, failures[-1] if failures else None)


def _try(python: str) -> list[str]:
    """Run the command as the client would."""
    event = json.dumps({"hook_event_name": "ListTools"}).encode()
    try:
        done = subprocess.run([python, *own_command("hook")[1:]], input=event, capture_output=True, timeout=60)
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "no answer"
    except (OSError, subprocess.TimeoutExpired) as error:
        return [f"{python} cannot be run ({error}); run `memcli setup` again"]
    return [] if b'"tools"' in done.stdout else [f"{python} does not run memcli ({cause}); run `memcli setup` again"]
