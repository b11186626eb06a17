"""What `setup` does for a client. Each client's package has a subclass in its `setup` module."""

import json
import shutil
from abc import ABC, abstractmethod
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from memcli.clients.base import Client
from memcli.clients.hooks import own_command
from memcli.clients.settings_files import Settings, edit_settings, write_file
from memcli.jsonfile.values import as_dict
from memcli.memory.store import Store

_CONFIG = "const CONFIG = "


class Limits(NamedTuple):
    """As the user wrote them: tokens, or a share of the model's window. None is the default for that window."""

    above: str | None = None
    budget: str | None = None


class Installed(NamedTuple):
    parts: list[str]
    """Each says what it is and where."""
    limits: Limits = Limits()
    python: str = ""
    """The interpreter that the client is told to run."""
    problems: tuple[str, ...] = ()


class Installer(ABC):
    """`install` and `remove` add a line to `changes` for each thing that they change."""

    def __init__(self, client: Client, store: Store) -> None:
        self.client, self.store = client, store
        self.changes: list[str] = []
        self.advice: list[str] = []

    @abstractmethod
    def install(self, limits: Limits) -> None: ...

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def installed(self) -> Installed: ...

    def note(self, has_changed: bool, change: str) -> None:
        if has_changed and change not in self.changes:
            self.changes.append(change)

    def write_script(self, path: Path, template: str, limits: Limits, **more: object) -> bool:
        """The client's script, after one line of settings for it."""
        config = {"command": own_command("hook"), **limits._asdict(), **more}
        script = files(type(self).__module__.rpartition(".")[0]).joinpath(template).read_text("utf-8")
        return write_file(path, f"{_CONFIG}{json.dumps(config)};\n{script}".encode())

    def read_script(self, path: Path, what: str) -> Installed | None:
        """None unless the file is ours."""
        first_line = path.read_text("utf-8", "replace").partition("\n")[0] if path.is_file() else ""
        if not first_line.startswith(_CONFIG):
            return None
        config = json.loads(first_line.removeprefix(_CONFIG).rstrip(";"))
        return Installed([f"{what}: {path}"], Limits(config["above"], config["budget"]), config["command"][0])

    def set_server(self, path: Path, table: str, entry: Settings | None) -> None:
        """Register the MCP server, or with no `entry` take it out. One of that name that is not ours stays."""

        def change(settings: Settings) -> None:
            present = settings.get(table, {}).get("memcli")
            if present and not our_server(settings, table):
                self.advice += [f"{path} has an MCP server named memcli of your own, which was kept"] * bool(entry)
            elif entry and present:  # What the user has added to it stays.
                present.update({key: value for key, value in entry.items() if present.get(key) != value})
            elif entry:
                settings.setdefault(table, {})["memcli"] = entry
            elif present and not entry:
                del settings[table]["memcli"]
                if not settings[table]:
                    del settings[table]

        change_text = f"added the tools to {path}" if entry else f"removed the tools from {path}"
        self.note(edit_settings(path, change, self.store), change_text)


def installer_of(client: Client, store: Store) -> Installer:
    installer: Installer = import_module(f"{type(client).__module__}.setup").INSTALLER(client, store)
    return installer


def server_entry() -> Settings:
    program, *arguments = own_command("mcp")
    return {"command": program, "args": arguments}


def our_server(settings: Settings, table: str) -> Settings:
    """Empty if there is none."""
    entry = as_dict(as_dict(settings.get(table)).get("memcli"))
    return entry if entry.get("args") == server_entry()["args"] else {}


def remove_empty(folder: Path) -> None:
    if folder.is_dir() and not any(folder.iterdir()):
        shutil.rmtree(folder)
