"""One extension file holds everything, so the user's settings are not touched."""

from pathlib import Path

from memcli.clients.installer import Installed, Installer, Limits, remove_empty
from memcli.errors import InputError
from memcli.model.markers import archived_note


class PiInstaller(Installer):
    @property
    def _extension(self) -> Path:
        return self.client.home() / "extensions" / "memcli.js"

    def install(self, limits: Limits) -> None:
        if self._extension.exists() and not self.installed().parts:
            raise InputError(f"{self._extension}: is not memcli's; move it away, and run `memcli setup` again")
        changed = self.write_script(self._extension, "extension.js", limits, note=archived_note(None))
        self.note(changed, f"wrote the extension to {self._extension}")

    def remove(self) -> None:
        if self.installed().parts:
            self._extension.unlink()
            remove_empty(self._extension.parent)
            self.note(True, f"removed the extension {self._extension}")

    def installed(self) -> Installed:
        return self.read_script(self._extension, "extension") or Installed([])


INSTALLER = PiInstaller
