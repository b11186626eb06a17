"""Where Claude Code, Codex and pi keep their session logs."""

import os
import re
from pathlib import Path

_CLAUDE_NAME_CHARS = 200


def claude_logs() -> Path:
    """Holds one folder for each working folder."""
    return _configured("CLAUDE_CONFIG_DIR", ".claude") / "projects"


def claude_folder_name(cwd: str) -> str:
    """The client adds a hash to a name that it had to cut, so a name of full length is only a prefix."""
    # It replaces UTF-16 code units, of which an emoji has two.
    return re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", cwd)[:_CLAUDE_NAME_CHARS]


def is_claude_folder(name: str, cwd: str) -> bool:
    return name[:_CLAUDE_NAME_CHARS] == claude_folder_name(cwd)


def codex_logs() -> Path:
    """Holds a folder for each year, month and day."""
    return _configured("CODEX_HOME", ".codex") / "sessions"


def codex_archive() -> Path:
    return codex_logs().with_name("archived_sessions")


def pi_logs() -> Path:
    """Holds one folder for each working folder, or the logs themselves if the user chose the place."""
    chosen = os.environ.get("PI_CODING_AGENT_SESSION_DIR")
    return Path(chosen).expanduser() if chosen else _configured("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions"


def _configured(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or f"~/{default}").expanduser()
