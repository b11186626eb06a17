"""Codex's history cannot be edited, so it gets hooks that give back what its summaries lose, and the tools."""

import re
import shlex
from pathlib import Path

import tomlkit

from memcli.clients import hooks
from memcli.clients.installer import Installed, Installer, Limits, our_server, server_entry
from memcli.clients.settings_files import Settings, edit_settings, read_settings
from memcli.system.quantities import parse_tokens

_THRESHOLD, _OUR_COMMENT = "model_auto_compact_token_limit", "set by memcli"
_HANDOVER_TOKENS = "10000"
_DOTTED_KEY = re.compile(rb"^[^\w\[#\n]*mcp_servers\W?\s*\.", re.MULTILINE)
_VARIABLES = ["MEMCLI_HOME", "XDG_DATA_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "PI_CODING_AGENT_DIR"]
"""Codex passes an MCP server only the variables that it is told to."""


class CodexInstaller(Installer):
    @property
    def _config(self) -> Path:
        return self.client.home() / "config.toml"

    def install(self, limits: Limits) -> None:
        if "%" in f"{limits.above}{limits.budget}":
            self.advice.append("a share of the window cannot be set for Codex; give --above and --budget in tokens")
        present = self.installed().limits
        above, budget = (old if "%" in (new or "") else new for old, new in zip(present, limits, strict=True))
        self.set_server(self._config, "mcp_servers", self._server())
        self._set_threshold(parse_tokens(above) if above else None)
        command = shlex.join(hooks.own_command("hook", "--budget", str(parse_tokens(budget or _HANDOVER_TOKENS))))
        if hooks.install(self.client, self.store, {"command": command, "additionalContextLimit": 0}):
            self.note(True, f"added the hooks to {hooks.settings_file(self.client)}")
            self.advice.append(self.client.hooks_advice)

    def remove(self) -> None:
        self.note(
            hooks.uninstall(self.client, self.store), f"removed the hooks from {hooks.settings_file(self.client)}"
        )
        self._set_threshold(None)
        self.set_server(self._config, "mcp_servers", None)

    def installed(self) -> Installed:
        config, found = read_settings(self._config), Installed([])
        for hook in hooks.our_hooks(read_settings(path := hooks.settings_file(self.client))):
            above = str(config[_THRESHOLD]) if _is_ours(config) else None
            budget = hook["command"].partition(" --budget ")[2]
            found = Installed([f"hooks: {path}"], Limits(above, None if budget in ("", _HANDOVER_TOKENS) else budget))
        if server := our_server(config, "mcp_servers"):
            problems = () if found.parts else (f"{path} has lost the hooks; run `memcli setup` again",)
            found = Installed([*found.parts, f"tools: {self._config}"], found.limits, str(server["command"]), problems)
        return found

    def _server(self) -> Settings:
        """Among dotted keys it is written inline, since a table's heading would take in the settings below it."""
        is_dotted = self._config.is_file() and _DOTTED_KEY.search(self._config.read_bytes())
        entry: Settings = tomlkit.inline_table() if is_dotted else {}
        entry.update(server_entry(), env_vars=_VARIABLES)
        return entry

    def _set_threshold(self, tokens: int | None) -> None:
        def change(config: Settings) -> None:
            if _THRESHOLD in config and not _is_ours(config):
                self.advice += [f"{self._config} has a {_THRESHOLD} of your own, which was kept"] * bool(tokens)
            elif tokens:
                config[_THRESHOLD] = tomlkit.item(tokens).comment(_OUR_COMMENT)
            else:
                config.pop(_THRESHOLD, None)

        change_text = f"set {_THRESHOLD} in {self._config}" if tokens else f"removed {_THRESHOLD} from {self._config}"
        self.note(edit_settings(self._config, change, self.store), change_text)


def _is_ours(config: Settings) -> bool:
    return _THRESHOLD in config and _OUR_COMMENT in config[_THRESHOLD].trivia.comment


INSTALLER = CodexInstaller
