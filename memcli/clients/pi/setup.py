"""One extension file holds everything, so the user's settings are not touched."""

from pathlib import Path

from memcli.clients.installer import AGAIN, Choices, Installed, Installer, remove_empty, remove_file
from memcli.clients.settings_files import read_settings
from memcli.errors import InputError
from memcli.jsonfile.values import as_list

_TEMPLATE = "extension.js"


class PiInstaller(Installer):
    def install(self, choices: Choices) -> None:
        if self.script.exists() and not self.read_script(_TEMPLATE, "extension"):
            raise InputError(f"{self.script}: is not memcli's; move it away, and {AGAIN}")
        self.note(self.write_script(_TEMPLATE, choices), f"wrote the extension to {self.script}")

    def remove(self) -> None:
        if self.read_script(_TEMPLATE, "extension"):
            remove_file(self.script)
            remove_empty(self.script.parent)
            self.note(True, f"removed the extension {self.script}")

    def installed(self) -> Installed:
        found = self.read_script(_TEMPLATE, "extension")
        if not found:
            return Installed()
        found.problems += self.switches(Path.cwd())
        return found

    def switches(self, folder: Path) -> list[str]:
        path = self.client.home() / "settings.json"
        entries = map(str, as_list(read_settings(path).get("extensions")))
        if any(entry.startswith(("-", "!")) and entry.endswith(self.script.name) for entry in entries):
            return [f"the extension is disabled in {path}"]
        return []


INSTALLER = PiInstaller
