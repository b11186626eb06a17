"""A plugin holds everything, so the user's settings are not touched. Older versions get hooks and an MCP server."""

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from memcli.clients import hooks
from memcli.clients.installer import (
    AGAIN,
    Choices,
    Installed,
    Installer,
    our_server,
    remove_empty,
    remove_file,
    server_entry,
)
from memcli.clients.settings_files import Settings, read_settings, write_file
from memcli.errors import InputError
from memcli.jsonfile.values import as_dict
from memcli.system.folders import project_root

PLUGIN_VERSION = (2, 1, 358)
"""The oldest version in which the plugin is known to work."""
_TEMPLATE = "register.js"
_FILES = ("hooks/hooks.json", ".mcp.json", ".claude-plugin/plugin.json")
"""Besides the script, which is written first and removed last, since it shows whose the folder is."""
_NO_TOOL_SEARCH = {"alwaysLoad": True}
_PLUGIN_ID = "memcli@skills-dir"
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

    def install(self, choices: Choices) -> None:
        version = _version()
        flags = self._hook_flags(choices)
        if version and version < PLUGIN_VERSION:
            self._remove_plugin()
            self.install_hooks(flags)
            self.set_server(self._servers_file, "mcpServers", server_entry() | _NO_TOOL_SEARCH)
            found, needed = (".".join(map(str, numbers)) for numbers in (version, PLUGIN_VERSION))
            self.advice.append(
                f"version {found} is too old for the plugin, so it gets the hooks and the tools but still summarises; "
                f"update it to {needed} or later, and {AGAIN}"
            )
            if choices.allow_tools:
                self.advice.append("--allow-tools needs the plugin; allow the tools under /permissions instead")
            return
        if not self._is_ours() and any(path.exists() for path in (*self._files, self._plugin / "SKILL.md")):
            raise InputError(f"{self._plugin}: is not memcli's; move it away, and {AGAIN}")
        self.set_server(self._servers_file, "mcpServers", None)
        modules = self._modules(flags)
        has_changed = self.write_script(_TEMPLATE, choices, tool_prefix=self.client.tool_prefix)
        servers = {"mcpServers": {"memcli": server_entry() | _NO_TOOL_SEARCH}}
        for name, value in zip(_FILES, (modules, servers, _MANIFEST), strict=True):
            has_changed |= write_file(self._plugin / name, json.dumps(value, indent=2).encode() + b"\n")
        self.note(has_changed, f"wrote the plugin to {self._plugin}")
        if has_changed and choices.allow_tools is None:
            self.advice.append(
                "it asks before the agent uses `show` or `recall`, which only read; "
                "`memcli setup claude-code --allow-tools` allows both"
            )

    def _hook_flags(self, choices: Choices) -> list[str]:
        """A --budget that the hook in the settings already has was put there by the user, and stays."""
        budget = hooks.budget_in(hooks.flags_in(read_settings(hooks.settings_file(self.client))))
        flags = ["--budget", budget] if budget else []
        return [*flags, hooks.NO_BRIEF] if choices.brief is False else flags

    def _modules(self, flags: list[str]) -> Settings:
        """A hook that the user's settings run already must not run twice."""
        settings = read_settings(hooks.settings_file(self.client))
        if any(hooks.our_hooks(settings, event) for event in self.client.hook_events):
            self.install_hooks(flags)
            events = []
        else:
            self.tell_of_users_hooks()
            events = [event for event in self.client.hook_events if not hooks.users_hooks(settings, event)]
        modules: Settings = {"modules": [f"./{_TEMPLATE}"]}
        hooks.add_hooks(modules, self.client, flags, events=events)
        return modules

    def remove(self) -> None:
        self._remove_plugin()
        self.remove_hooks()
        self.set_server(self._servers_file, "mcpServers", None)

    def installed(self) -> Installed:
        found = Installed()
        if self._is_ours():
            found = self.read_script(_TEMPLATE, "plugin") or found
            found.parts = [f"plugin: {self._plugin}"]
            found.problems += [f"{path} is missing; {AGAIN}" for path in self._files if not path.is_file()]
        path = hooks.settings_file(self.client)
        settings = read_settings(path)
        if hooks.our_hooks(settings):
            found.parts.append(f"hooks: {path}")
            found.pythons |= hooks.pythons_in(settings)
            if hooks.NO_BRIEF in hooks.flags_in(settings):
                found.choices = found.choices._replace(brief=False)
        if server := our_server(read_settings(self._servers_file), "mcpServers"):
            found.parts.append(f"tools: {self._servers_file}")
            found.pythons.add(str(server.get("command")))
        if found.parts:
            found.problems += self.switches(Path.cwd())
        return found

    def switches(self, folder: Path) -> list[str]:
        """The project's settings come before the user's."""
        project = project_root(folder) / ".claude"
        hooks_off = plugin_off = ""
        for path in (hooks.settings_file(self.client), project / "settings.json", project / "settings.local.json"):
            with suppress(InputError):  # The client skips such a file too.
                settings = read_settings(path)
                if "disableAllHooks" in settings:
                    hooks_off = f"disableAllHooks is set in {path}" if settings["disableAllHooks"] else ""
                plugins = as_dict(settings.get("enabledPlugins"))
                if _PLUGIN_ID in plugins:
                    plugin_off = "" if plugins[_PLUGIN_ID] else f"the plugin is disabled in {path}"
        return [problem for problem in (hooks_off, plugin_off) if problem]

    @property
    def _files(self) -> list[Path]:
        return [*(self._plugin / name for name in _FILES), self.script]

    def _is_ours(self) -> bool:
        manifest = self._plugin / _FILES[-1]
        has_manifest = manifest.is_file() and _MANIFEST["description"].encode() in manifest.read_bytes()
        return has_manifest or self.read_script(_TEMPLATE, "plugin") is not None

    def _remove_plugin(self) -> None:
        """Files that the user has put into its folder stay."""
        if not self._is_ours():
            return
        for path in self._files:
            remove_file(path)
        remove_empty(self.script.parent, self._plugin / ".claude-plugin", self._plugin, self._plugin.parent)
        self.note(True, f"removed the plugin {self._plugin}")
        if self._plugin.is_dir() and any(self._plugin.iterdir()):
            self.advice.append(f"{self._plugin} holds other files, which were kept")


def _version() -> tuple[int, ...] | None:
    try:
        done = subprocess.run([shutil.which("claude") or "claude", "--version"], capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(rb"(\d+)\.(\d+)\.(\d+)", done.stdout)
    return tuple(map(int, match.groups())) if match else None


INSTALLER = ClaudeCodeInstaller
