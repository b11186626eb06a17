"""What `setup` does: putting memcli into the clients, taking it out, and saying how it is doing."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from memcli.clients.base import Client
from memcli.clients.hooks import own_command
from memcli.clients.installer import AGAIN, Choices, Installed, Installer, installer_of, remove_empty
from memcli.clients.table import CLIENTS, client_named
from memcli.errors import MemcliError, NotFoundError, UsageError
from memcli.live.running import project_settings
from memcli.live.thresholds import limits_for
from memcli.memory.activity import Activity, activities, sum_of_prunes
from memcli.memory.store import Store
from memcli.system.settings import is_off, setting

_RECENT = 5
_BUSY_SECONDS = 5
_WINDOWS = (200_000, 1_000_000)
"""The model is not known yet, so limits are refused only if they suit neither of these."""
_LEAST_ABOVE = 1000
_NAME_OF_COPY = "[0-9a-f]" * 24


class Status(NamedTuple):
    client: Client
    installed: Installed
    problems: list[str]
    recent: list[Activity]
    last_failure: Activity | None
    total: Activity
    """The sum of all prunes."""
    is_off: bool
    """Whether the user has turned memcli off for this folder, or in this environment."""

    def to_json(self) -> dict[str, Any]:
        choices = self.installed.choices
        return {
            "client": self.client.name,
            "installed": self.installed.parts,
            "works": bool(self.installed.parts) and not self.problems,
            "problems": self.problems,
            "off": self.is_off,
            "above": choices.above,
            "budget": choices.budget,
            "brief": choices.brief is not False,
            "allow_tools": bool(choices.allow_tools),
            "prunes": self.total.prunes,
            "tokens_saved": self.total.tokens_before - self.total.tokens_after,
            "recent": [activity._asdict() for activity in self.recent],
            "last_failure": self.last_failure and self.last_failure._asdict(),
        }


def chosen(name: str | None, *, only_found: bool) -> list[Client]:
    """The client with this name, or else all of them, or with `only_found` those that this machine has."""
    if name:
        return [client_named(name)]
    clients = [client for client in CLIENTS.values() if not only_found or _is_found(client)]
    if not clients:
        raise NotFoundError(f"found none of {', '.join(CLIENTS)}; name one, as in `memcli setup claude-code`")
    return clients


def _is_found(client: Client) -> bool:
    """By its settings folder, or else by its program, which has the first word of its name."""
    return client.home().is_dir() or shutil.which(client.name.partition("-")[0]) is not None


def install(client: Client, asked: Choices, store: Store) -> Installer:
    """A choice that is not given stays as it was, and `default` sets a limit back."""
    installer = installer_of(client)
    given = {name: None if new == "default" else new for name, new in asked._asdict().items() if new is not None}
    choices = installer.installed().choices._replace(**given)
    in_tokens = [limits_for(choices.above, choices.budget, window) for window in _WINDOWS]
    if all(above < _LEAST_ABOVE for above, _ in in_tokens):
        raise UsageError(f"an --above of {choices.above} would prune after every turn; give tokens, such as 120k")
    if all(budget >= above for above, budget in in_tokens):
        threshold = f"an --above of {choices.above}" if choices.above else "the default --above"
        raise UsageError(f"a --budget of {choices.budget} leaves no room below {threshold}")
    with _telling_of_changes(installer):
        installer.install(choices)
    _delete_copies(store)
    installer.advice += [f"it will not work: {problem}" for problem in installer.installed().problems]
    return installer


def remove(client: Client, store: Store) -> Installer:
    installer = installer_of(client)
    with _telling_of_changes(installer):
        installer.remove()
    _delete_copies(store)
    return installer


@contextmanager
def _telling_of_changes(installer: Installer) -> Iterator[None]:
    """An error about one file must not hide what was done to the others."""
    try:
        yield
    except (MemcliError, OSError) as error:
        if not installer.changes:
            raise
        raise MemcliError(f"{error}. Before that, memcli {', '.join(installer.changes)}") from error


def _delete_copies(store: Store) -> None:
    """An earlier release kept copies of the settings that it edited, with any keys in them."""
    folder = store.folder / "settings"
    if copies := list(folder.glob(_NAME_OF_COPY)):
        for copy in copies:
            copy.unlink()
        remove_empty(folder)


def status(client: Client, store: Store) -> Status:
    installed = installer_of(client).installed()
    problems = [*installed.problems, *(problem for python in sorted(installed.pythons) for problem in _try(python))]
    is_turned_off = False
    try:
        folder = Path.cwd()
        is_turned_off = is_off(folder)
        if client.has_script() and not is_turned_off:
            project_settings(folder, store)
            limits_for(setting("above", folder), setting("budget", folder), None)
    except UsageError as error:
        if installed.parts:
            problems.append(f"this project's settings: {error}")
    if installed.parts:
        problems += _store_problems(store)
    every = activities(store)
    of_client = [activity for activity in every if activity.client == client.name]
    failure = next((activity for activity in reversed(of_client) if activity.outcome == "failed"), None)
    recent = [activity for activity in of_client if activity.outcome not in ("failed", "sum")][-_RECENT:]
    return Status(client, installed, problems, recent, failure, sum_of_prunes(every, client.name), is_turned_off)


def _store_problems(store: Store) -> Iterator[str]:
    try:
        with store._replace(busy_seconds=_BUSY_SECONDS).open() as db:
            if verdict := db.damage():
                yield f"the store in {store.folder} is corrupt ({verdict})"
    except MemcliError as error:
        yield str(error)


def _try(python: str) -> list[str]:
    """Run the command as the client would, and return what is wrong with it."""
    event = json.dumps({"hook_event_name": "ListTools"}).encode()
    command = [python, *own_command("hook")[1:]]
    try:
        done = subprocess.run(
            command, input=event, capture_output=True, timeout=60, env=os.environ | {"MEMCLI_OFF": "0"}
        )
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "no answer"
    except (OSError, subprocess.TimeoutExpired) as error:
        return [f"{python} cannot be run ({error}); {AGAIN}"]
    return [] if b'"tools"' in done.stdout else [f"{python} does not run memcli ({cause}); {AGAIN}"]
