"""Defaults for flags, from `MEMCLI_*` variables and then from the nearest settings file."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from memcli.errors import UsageError

NAMES = (
    "above", "budget", "keep_first", "keep_last", "model", "off", "pin", "policy", "strategy", "tokenizer", "window",
)  # fmt: skip
"""None of these names a command: a file in a cloned repository must not be able to run one."""

_LISTS = ("pin", "strategy")


def setting(name: str, folder: Path | None = None) -> Any:
    """A string, or a list of them for flags that repeat. None if it is not set."""
    value = os.environ.get(f"MEMCLI_{name.upper()}") or _from_file((folder or Path.cwd()).absolute()).get(name)
    return [value] if name in _LISTS and isinstance(value, str) else value


def is_off(folder: Path) -> bool:
    """Whether the user has turned memcli off inside the clients, for this run or for this folder's project."""
    return str(setting("off", folder) or "").lower() not in ("", "0", "false", "no")


@cache
def _from_file(start: Path) -> dict[str, Any]:
    for folder in (start, *start.parents):
        for path in (folder / "memcli.toml", folder / "pyproject.toml"):
            table = _table(path) if path.is_file() else None
            if table is not None:
                return {name.replace("-", "_"): _checked(path, name, value) for name, value in table.items()}
    return {}


def _table(path: Path) -> dict[str, Any] | None:
    import tomllib

    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.name == "pyproject.toml" and "memcli" not in text:
            return None
        document = tomllib.loads(text)
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {error}") from error
    table: dict[str, Any] | None = document.get("tool", {}).get("memcli")
    return document if table is None and path.name == "memcli.toml" else table


def _checked(path: Path, key: str, value: Any) -> Any:
    name = key.replace("-", "_")
    if name not in NAMES:
        raise UsageError(f"{path}: unknown setting {key!r}; the settings are {', '.join(NAMES)}")
    if name in _LISTS and isinstance(value, list):
        return [str(item) for item in value]
    if name == "off":
        if not isinstance(value, bool):
            raise UsageError(f"{path}: the setting {key!r} must be true or false")
        return value
    if type(value) not in (str, int):
        raise UsageError(f"{path}: the setting {key!r} must be a string or a whole number")
    return str(path.parent / str(value)) if name == "policy" else str(value)
