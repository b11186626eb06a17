"""Editing a client's settings so that taking our entries out again leaves the very bytes that were there."""

import json
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from memcli.errors import InputError
from memcli.memory.store import Store
from memcli.system.files import atomic_write

Settings = dict[str, Any]


def read_settings(path: Path) -> Settings:
    try:
        return _parse(path, path.read_bytes())
    except FileNotFoundError:
        return _parse(path, b"")


def edit_settings(path: Path, change: Callable[[Settings], None], store: Store | None = None) -> bool:
    """Returns whether anything changed. The `store` keeps a copy of the file from before our first edit."""
    settings, before = read_settings(path), read_settings(path)
    try:
        change(settings)
    except (AttributeError, TypeError) as error:
        raise InputError(f"{path}: its entries are not in a form that memcli knows; it was left as it is") from error
    if _values(settings) == _values(before):
        return False
    data = _dump(path, settings)
    if path.suffix == ".toml" and _values(_parse(path, data)) != _values(settings):
        raise InputError(f"{path}: its layout cannot be edited without moving other settings; it was left as it is")
    copy = store and store.folder / "settings" / sha256(bytes(path.absolute())).hexdigest()[:24]
    if copy and copy.exists() and _values(_parse(path, original := copy.read_bytes())) == _values(settings):
        data = original
        copy.unlink()
    elif copy and not (path.exists() and b"memcli" in path.read_bytes() and copy.exists()):
        with suppress(OSError):  # Without the copy, only the layout of the file is lost.
            copy.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            copy.parent.mkdir(mode=0o700, exist_ok=True)
            copy.write_bytes(path.read_bytes() if path.exists() else b"")
    if data or path.is_symlink():
        write_file(path, data)
    else:
        path.unlink()
    return True


def write_file(path: Path, data: bytes) -> bool:
    """Returns whether anything changed."""
    if path.is_file() and path.read_bytes() == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(data)
    return True


def _parse(path: Path, data: bytes) -> Settings:
    try:
        if path.suffix == ".toml":
            import tomlkit

            return tomlkit.parse(data.decode("utf-8-sig"))
        if isinstance(settings := json.loads(data.strip() or "{}"), dict):
            return settings
        raise ValueError("it is not an object")
    except ValueError as error:
        raise InputError(f"{path}: not valid {path.suffix[1:].upper()} ({error}); it was left as it is") from error


def _values(settings: Any) -> Any:
    """Two TOML documents with the same values can differ in their layout."""
    return settings.unwrap() if hasattr(settings, "unwrap") else settings


def _dump(path: Path, settings: Settings) -> bytes:
    if path.suffix == ".toml":
        import tomlkit

        return tomlkit.dumps(settings).encode()
    return json.dumps(settings, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
