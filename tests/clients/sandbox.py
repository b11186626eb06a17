"""The real clients, each with a scratch home and the mock for a model.

Install them with `npm install --ignore-scripts` from this folder's package.json, into the folder that
TEST_CLIENTS_DIR names (by default `.cache/clients` in the checkout). pi needs Node.js 22.19, which may be
in `node/bin` there.
"""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

from tests.clients.isolation import PORT, SYSTEM_PATH, run_isolated
from tests.support import ROOT, require

CLIENTS_DIR = Path(os.environ.get("TEST_CLIENTS_DIR") or ROOT / ".cache/clients").resolve()
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
MOCK_URL = f"http://127.0.0.1:{PORT}"


class Sandbox:
    """One client with its home and working folder under `root`. State persists from run to run."""

    name = ""
    executable = ""
    """A pattern under node_modules."""
    logs = ""
    """A pattern under the client's configuration folder."""

    def __init__(self, root):
        binary = next((CLIENTS_DIR / "node_modules").glob(self.executable), None)
        require(binary and shutil.which("unshare"), f"unshare, and {self.name} installed in {CLIENTS_DIR}")
        self.root = Path(root).resolve()
        self.home, self.work, programs = self.root / "home", self.root / "work", self.root / "bin"
        self.config = self.home / f".{self.name}"
        for folder in (self.config, self.work, programs, self.root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        self._visible = [CLIENTS_DIR]
        links = {self.name: binary}
        if node := shutil.which("node", path=f"{CLIENTS_DIR}/node/bin{os.pathsep}{os.environ['PATH']}"):
            links["node"] = Path(node).resolve()
            self._visible.append(links["node"].parent)
        for name, target in links.items():
            (programs / name).unlink(missing_ok=True)
            (programs / name).symlink_to(target)
        self.env = {
            "PATH": f"{programs}:{SYSTEM_PATH}",
            "HOME": str(self.home),
            "MEMCLI_HOME": str(self.home / "store"),
            "TMPDIR": str(self.root / "tmp"),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            **self._configure(),
        }

    def sessions(self):
        return sorted(self.config.glob(self.logs))

    def install(self, data, session_id):
        """Put a session where the client looks for that id."""
        path = self.session_path(session_id)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def turn(self, prompt, session_id=None, flags=(), **options):
        """Send one prompt, to a new session or to the given one. `script` holds the mock's replies."""
        return self.run([self.name, *self._arguments(prompt, session_id, flags)], **options)

    def obey(self, command, prompt="RESUME_PROMPT", **options):
        """Run a command that memcli printed, from the home folder and with no terminal."""
        return self.run(["sh", "-c", f"{command} -p {shlex.quote(prompt)}"], self.home, **options)

    def run(self, argv, cwd=None, **options):
        return run_isolated(argv, self.env, cwd or self.work, self.root, self._visible, **options)


class Claude(Sandbox):
    name, executable, logs = "claude", "@anthropic-ai/claude-code-linux-*/claude", "projects/*/*.jsonl"

    def _configure(self):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")
        return {
            "CLAUDE_CONFIG_DIR": str(self.config),
            "ANTHROPIC_BASE_URL": MOCK_URL,
            "ANTHROPIC_API_KEY": "dummy-key",
            "MCP_CONNECT_TIMEOUT_MS": "60000",  # On a busy machine, it would start without the tools.
            **dict.fromkeys((*quiet, "DISABLE_AUTOUPDATER"), "1"),
        }

    def session_path(self, session_id):
        return self.config / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(self.work)) / f"{session_id}.jsonl"

    def _arguments(self, prompt, session_id, flags):
        return ["-p", prompt, *(["--resume", session_id] if session_id else []), *flags]


_CODEX_CONFIG = f"""\
model_provider = "mock"
approval_policy = "never"
check_for_update_on_startup = false
web_search = "disabled"

[model_providers.mock]
name = "mock"
base_url = "{MOCK_URL}/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[feedback]
enabled = false

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
shell_snapshot = false
unbounded_connection_retries = false
"""


class Codex(Sandbox):
    name, executable, logs = "codex", "@openai/codex-linux-*/vendor/*/bin/codex", "sessions/*/*/*/*.jsonl"

    def _configure(self):
        (self.config / "config.toml").write_text(_CODEX_CONFIG)
        return {"CODEX_HOME": str(self.config), "MOCK_API_KEY": "dummy-key"}

    def session_path(self, session_id):
        return self.config / f"sessions/2026/01/01/rollout-2026-01-01T00-00-00-{session_id}.jsonl"

    def install(self, data, session_id):
        """Codex will not resume a session of another provider, so the copy is relabelled."""
        return super().install(re.sub(rb'("model_provider(?:_id)?":\s*)"[^"]*"', rb'\1"mock"', data), session_id)

    def obey(self, command, prompt="RESUME_PROMPT", **options):
        command = command.replace("codex resume", "codex exec --skip-git-repo-check resume")
        return self.run(["sh", "-c", f"{command} {shlex.quote(prompt)}"], self.home, **options)

    def _arguments(self, prompt, session_id, flags):
        return ["exec", "--skip-git-repo-check", *flags, *(["resume", session_id] if session_id else []), prompt]


class Pi(Sandbox):
    name, executable, logs = "pi", ".bin/pi", "sessions/*/*.jsonl"

    def _configure(self):
        model = {"id": "mock", "reasoning": True, "input": ["text", "image"], "contextWindow": 200_000}
        provider = {"baseUrl": MOCK_URL, "api": "anthropic-messages", "apiKey": "dummy-key", "models": [model]}
        (self.config / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))
        (self.config / "settings.json").write_text(json.dumps({"defaultProvider": "mock", "defaultModel": "mock"}))
        return {"PI_CODING_AGENT_DIR": str(self.config), "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def session_path(self, session_id):
        folder = f"-{str(self.work).replace('/', '-')}--"
        return self.config / "sessions" / folder / f"2026-01-01T00-00-00-000Z_{session_id}.jsonl"

    def _arguments(self, prompt, session_id, flags):
        return [*(["--session", session_id] if session_id else []), *flags, "-p", prompt]
