"""Codex's history cannot be edited, so it gets hooks that give back what its summaries lose, and the tools."""

import re
from pathlib import Path

import tomlkit
from tomlkit.items import Integer

from memcli.clients import hooks
from memcli.clients.installer import AGAIN, Choices, Installed, Installer, our_server, server_entry
from memcli.clients.settings_files import OUR_COMMENT, Settings, edit_settings, read_settings
from memcli.jsonfile.values import as_dict, as_list
from memcli.system.quantities import parse_tokens

_THRESHOLD = "model_auto_compact_token_limit"
_GRACE = "mcp_optional_startup_grace_ms"
_GRACE_MS = 5000
"""By default Codex waits one second for the tools, which is too short on a busy machine, and begins without them."""
_HANDOVER_TOKENS = "10000"
_DOTTED_KEY = re.compile(rb"^[^\w\[#\n]*mcp_servers\W?\s*\.", re.MULTILINE)
_VARIABLES = [
    "MEMCLI_HOME",
    "MEMCLI_OFF",
    "MEMCLI_STORE",
    "XDG_DATA_HOME",
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "PI_CODING_AGENT_DIR",
]
"""Codex passes an MCP server only the variables that it is told to."""


class CodexInstaller(Installer):
    @property
    def _config(self) -> Path:
        return self.client.home() / "config.toml"

    def install(self, choices: Choices) -> None:
        if "%" in f"{choices.above}{choices.budget}":
            self.advice.append("a share of the window cannot be set for Codex; give --above and --budget in tokens")
        present = self.installed().choices
        above = present.above if "%" in (choices.above or "") else choices.above
        budget = present.budget if "%" in (choices.budget or "") else choices.budget
        self.set_server(self._config, "mcp_servers", self._server())
        self._set(_GRACE, _GRACE_MS)
        self._set(_THRESHOLD, parse_tokens(above) if above else None)
        flags = ["--budget", str(parse_tokens(budget or _HANDOVER_TOKENS))]
        if choices.brief is False:
            flags.append(hooks.NO_BRIEF)
        if self.install_hooks(flags, {"additionalContextLimit": 0}):
            self.advice.append(self.client.hooks_advice)

    def remove(self) -> None:
        self.remove_hooks()
        self._set(_THRESHOLD, None)
        self._set(_GRACE, None)
        self.set_server(self._config, "mcp_servers", None)

    def installed(self) -> Installed:
        path = hooks.settings_file(self.client)
        config, settings = read_settings(self._config), read_settings(path)
        flags = hooks.flags_in(settings)
        budget = hooks.budget_in(flags)
        choices = Choices(
            above=str(config[_THRESHOLD]) if _is_ours(config, _THRESHOLD) else None,
            budget=None if budget == _HANDOVER_TOKENS else budget,
            brief=False if hooks.NO_BRIEF in flags else None,
        )
        found = Installed(choices=choices)
        if hooks.our_hooks(settings) or hooks.users_hooks(settings, "SessionStart"):
            found.parts.append(f"hooks: {path}")
            found.pythons |= hooks.pythons_in(settings)
            if as_dict(config.get("features")).get("hooks") is False:
                found.problems.append(f"hooks are turned off in {self._config}")
        if server := our_server(config, "mcp_servers"):
            if not found.parts:
                found.problems.append(f"{path} has lost the hooks; {AGAIN}")
            if server.get("enabled") is False:
                found.problems.append(f"the tools are disabled in {self._config}")
            found.parts.append(f"tools: {self._config}")
            found.pythons.add(str(server.get("command")))
        return found

    def _server(self) -> Settings:
        """Among dotted keys it is written inline, since a table's heading would take in the settings below it."""
        is_dotted = self._config.is_file() and _DOTTED_KEY.search(self._config.read_bytes())
        entry: Settings = tomlkit.inline_table() if is_dotted else {}
        present = as_list(our_server(read_settings(self._config), "mcp_servers").get("env_vars"))
        entry.update(server_entry(), env_vars=[*present, *(name for name in _VARIABLES if name not in present)])
        return entry

    def _set(self, key: str, value: int | None) -> None:
        """With no `value`, take ours out. A comment tells it from one of the user's own, which stays."""

        def change(config: Settings) -> None:
            if key in config and not _is_ours(config, key):
                if value:
                    self.advice.append(f"{self._config} has a {key} of your own, which was kept")
            elif value:
                config[key] = tomlkit.item(value).comment(OUR_COMMENT)
            else:
                config.pop(key, None)

        change_text = f"set {key} in {self._config}" if value else f"removed {key} from {self._config}"
        self.note(edit_settings(self._config, change), change_text)


def _is_ours(config: Settings, key: str) -> bool:
    value = config.get(key)
    return isinstance(value, Integer) and OUR_COMMENT in value.trivia.comment


INSTALLER = CodexInstaller
