"""What `setup` does for a client. Each client's package has a subclass in its `setup` module."""

import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from memcli.clients import hooks
from memcli.clients.base import Client
from memcli.clients.hooks import own_command
from memcli.clients.settings_files import Settings, edit_settings, read_settings, write_file
from memcli.errors import MemcliError
from memcli.jsonfile.values import as_dict
from memcli.system.settings import is_off

AGAIN = "run `memcli setup` again"
_CONFIG = "const CONFIG = "
_OUR_SCRIPT = re.compile(r"""Written by `memcli setup`|\bCONFIG\s*=\s*\{.*?["']memcli["'],\s*["']hook["']""", re.DOTALL)


class Choices(NamedTuple):
    """The flags of `setup`. None is the default."""

    above: str | None = None
    """Like `budget`, as the user wrote it: tokens, or a share of the model's window."""
    budget: str | None = None
    brief: bool | None = None
    allow_tools: bool | None = None


@dataclass
class Installed:
    parts: list[str] = field(default_factory=list)
    """Each says what it is and where."""
    choices: Choices = field(default_factory=Choices)
    pythons: set[str] = field(default_factory=set)
    """The interpreters that the client is told to run."""
    problems: list[str] = field(default_factory=list)


class Installer(ABC):
    """`install` and `remove` add a line to `changes` for each thing that they change."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.changes: list[str] = []
        self.advice: list[str] = []

    @abstractmethod
    def install(self, choices: Choices) -> None: ...

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def installed(self) -> Installed: ...

    def switches(self, folder: Path) -> list[str]:
        """The client's own settings that turn memcli off for a session in this folder."""
        return []

    def note(self, has_changed: bool, change: str) -> None:
        if has_changed and change not in self.changes:
            self.changes.append(change)

    @property
    def script(self) -> Path:
        assert self.client.script_file
        return self.client.home() / self.client.script_file

    def write_script(self, template: str, choices: Choices, **more: object) -> bool:
        """The client's script, after one line of settings for it."""
        config = {"command": own_command("hook"), **choices._asdict(), **more}
        return write_file(self.script, f"{_CONFIG}{json.dumps(config)};\n{self._template(template)}".encode())

    def read_script(self, template: str, what: str) -> Installed | None:
        """None unless the file is ours. A formatter may have been over it."""
        text = self.script.read_text("utf-8", "replace") if self.script.is_file() else ""
        if not _OUR_SCRIPT.search(text):
            return None
        above, budget, python = (_string_in(text, key) for key in ("above", "budget", "command"))
        choices = Choices(above, budget, _truth_in(text, "brief"), _truth_in(text, "allow_tools"))
        is_current = text.partition("\n")[2] == self._template(template)
        problems = [] if is_current else [f"{self.script} is outdated, or was changed; {AGAIN}"]
        return Installed([f"{what}: {self.script}"], choices, {python} if python else set(), problems)

    def _template(self, name: str) -> str:
        return files(type(self).__module__.rpartition(".")[0]).joinpath(name).read_text("utf-8")

    def install_hooks(self, flags: list[str], at_start: Settings | None = None) -> bool:
        has_changed = hooks.install(self.client, flags, at_start)
        self.note(has_changed, f"added the hooks to {hooks.settings_file(self.client)}")
        self.tell_of_users_hooks()
        return has_changed

    def remove_hooks(self) -> None:
        self.note(hooks.uninstall(self.client), f"removed the hooks from {hooks.settings_file(self.client)}")
        self.tell_of_users_hooks()

    def tell_of_users_hooks(self) -> None:
        path = hooks.settings_file(self.client)
        settings = read_settings(path)
        for event in self.client.hook_events:
            if hooks.users_hooks(settings, event):
                self.advice.append(f"{path} has a {event} hook of your own that runs memcli, which was kept")

    def set_server(self, path: Path, table: str, entry: Settings | None) -> None:
        """Register the MCP server, or with no `entry` take it out. One of that name that is not ours stays."""

        def change(settings: Settings) -> None:
            present = settings.get(table, {}).get("memcli")
            if present and not our_server(settings, table):
                if entry:
                    self.advice.append(f"{path} has an MCP server named memcli of your own, which was kept")
            elif entry and present:  # What the user has added to it stays.
                present.update({key: value for key, value in entry.items() if present.get(key) != value})
            elif entry:
                settings.setdefault(table, {})["memcli"] = entry
            elif present:
                del settings[table]["memcli"]
                if not settings[table]:
                    del settings[table]

        change_text = f"added the tools to {path}" if entry else f"removed the tools from {path}"
        self.note(edit_settings(path, change), change_text)


def installer_of(client: Client) -> Installer:
    installer: Installer = import_module(f"{type(client).__module__}.setup").INSTALLER(client)
    return installer


def prunes_live(client: Client, folder: Path) -> bool:
    """Whether memcli would answer a compaction of a session in this folder with a prune."""
    try:
        return client.has_script() and not is_off(folder) and not installer_of(client).switches(folder)
    except MemcliError:  # The settings cannot be read.
        return False


def server_entry() -> Settings:
    program, *arguments = own_command("mcp")
    return {"command": program, "args": arguments}


def our_server(settings: Settings, table: str) -> Settings:
    """memcli's entry in that table of MCP servers. Empty if there is none."""
    entry = as_dict(as_dict(settings.get(table)).get("memcli"))
    return entry if entry.get("args") == server_entry()["args"] else {}


def remove_file(path: Path) -> None:
    """Remove the file, and any temporary one that a `setup` left when it was killed while writing it."""
    for each in (*path.parent.glob(f".{path.name}.*.memcli.tmp"), path):
        each.unlink(missing_ok=True)


def remove_empty(*folders: Path) -> None:
    """A link to a folder stays."""
    for folder in folders:
        with suppress(OSError):
            if not folder.is_symlink():
                folder.rmdir()


def _string_in(script: str, key: str) -> str | None:
    """A setting of a script, or the first string if it is a list."""
    found = re.search(rf"""\b{key}["']?\s*:\s*\[?\s*["']((?:[^"'\\]|\\.|'(?![\s,]))*)["']""", script)
    try:
        return str(json.loads(f'"{found[1]}"')) if found else None
    except ValueError:
        return None


def _truth_in(script: str, key: str) -> bool | None:
    found = re.search(rf"""\b{key}["']?\s*:\s*(true|false)""", script)
    return found[1] == "true" if found else None
