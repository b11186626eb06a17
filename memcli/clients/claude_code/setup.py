"""A plugin holds everything, so the user's settings are not touched. Older versions get hooks and an MCP server."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from memcli.clients import hooks
from memcli.clients.installer import Installed, Installer, Limits, our_server, remove_empty, server_entry
from memcli.clients.settings_files import Settings, read_settings, write_file
from memcli.errors import InputError
from memcli.model.markers import archived_note

PLUGIN_VERSION = (2, 1, 358)
"""The oldest version in which the plugin is known to work."""
_FILES = ("hooks/hooks.json", ".mcp.json", ".claude-plugin/plugin.json")
_MANIFEST = {
    "name": "memcli",
    "version": "1.0.0",
    "description": "Answers compaction with a prune, and finds what was cut",
}


class ClaudeCodeInstaller(Installer):
    @property
    def _plugin(self) -> Path:
        return self.client.home() / "skills" / "memcli"

    @property
    def _servers_file(self) -> Path:
        return (self.client.home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"

    def install(self, limits: Limits) -> None:
        version = _version()
        if version and version < PLUGIN_VERSION:
            self._remove_plugin()
            self.note(hooks.install(self.client, self.store), f"added the hooks to {hooks.settings_file(self.client)}")
            self.set_server(self._servers_file, "mcpServers", server_entry())
            found, needed = (".".join(map(str, numbers)) for numbers in (version, PLUGIN_VERSION))
            self.advice.append(
                f"version {found} is too old for the plugin, so it gets the hooks and the tools but still summarises; "
                f"update it to {needed} or later, and run `memcli setup` again"
            )
            return
        if self._plugin.exists() and not self._our_plugin():
            raise InputError(f"{self._plugin}: is not memcli's; move it away, and run `memcli setup` again")
        self.set_server(self._servers_file, "mcpServers", None)
        modules: Settings = {"modules": ["./register.js"]}
        if hooks.our_hooks(read_settings(path := hooks.settings_file(self.client))):  # They must not run twice.
            self.note(hooks.install(self.client, self.store), f"updated the hooks in {path}")
        else:
            hooks.add_hooks(modules)
        changed = self.write_script(self._plugin / "hooks/register.js", "register.js", limits, note=archived_note(None))
        for name, value in zip(_FILES, (modules, {"mcpServers": {"memcli": server_entry()}}, _MANIFEST), strict=True):
            changed |= write_file(self._plugin / name, json.dumps(value, indent=2).encode() + b"\n")
        self.note(changed, f"wrote the plugin to {self._plugin}")

    def remove(self) -> None:
        self._remove_plugin()
        self.note(
            hooks.uninstall(self.client, self.store), f"removed the hooks from {hooks.settings_file(self.client)}"
        )
        self.set_server(self._servers_file, "mcpServers", None)

    def installed(self) -> Installed:
        found = self._our_plugin() or Installed([])
        settings = read_settings(path := hooks.settings_file(self.client))
        if hooks.our_hooks(settings):
            found.parts.append(f"hooks: {path}")
        if server := our_server(read_settings(self._servers_file), "mcpServers"):
            found = found._replace(parts=[*found.parts, f"tools: {self._servers_file}"], python=server["command"])
        is_off = found.parts and settings.get("disableAllHooks")
        return found._replace(problems=(*found.problems, f"disableAllHooks is set in {path}")) if is_off else found

    def _our_plugin(self) -> Installed | None:
        found = self.read_script(self._plugin / "hooks/register.js", "plugin")
        missing = (path for name in _FILES if not (path := self._plugin / name).is_file())
        problems = tuple(f"{path} is missing; run `memcli setup` again" for path in missing)
        return found and found._replace(parts=[f"plugin: {self._plugin}"], problems=problems)

    def _remove_plugin(self) -> None:
        if self._our_plugin():
            shutil.rmtree(self._plugin)
            remove_empty(self._plugin.parent)
            self.note(True, f"removed the plugin {self._plugin}")


def _version() -> tuple[int, ...] | None:
    try:
        done = subprocess.run([shutil.which("claude") or "claude", "--version"], capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(rb"(\d+)\.(\d+)\.(\d+)", done.stdout)
    return tuple(map(int, match.groups())) if match else None


INSTALLER = ClaudeCodeInstaller
