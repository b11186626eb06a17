"""Editing a client's settings so that taking our entries out again leaves the very bytes that were there."""

import json
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from memcli.clients.json_edits import with_value
from memcli.errors import InputError
from memcli.system.files import atomic_write

Settings = dict[str, Any]

OUR_COMMENT = "# set by memcli"
"""Tells a TOML setting of ours from one of the user's own."""
_BEFORE_COMMENT = re.compile(r"""(?:[^#"']|"(?:[^"\\]|\\.)*"|'[^']*')*(?=#)""")
_BOM = "\ufeff"
_NEW_JSON = "{\n}\n"
"""What a file that we create starts as. It is deleted when it has become this again."""


def read_settings(path: Path) -> Settings:
    return _parse(path, _text_of(path))


def edit_settings(path: Path, change: Callable[[Settings], None]) -> bool:
    """Returns whether anything changed. No copy is kept, since settings can hold keys."""
    text = _text_of(path)
    settings, before = _parse(path, text), _parse(path, text)
    try:
        change(settings)
    except (AttributeError, TypeError) as error:
        raise InputError(f"{path}: its entries are not in a form that memcli knows; it was left as it is") from error
    if _values(settings) == _values(before):
        return False
    edited = _edited_toml(text, settings) if path.suffix == ".toml" else _edited_json(text, settings)
    if _values(_parse(path, edited)) != _values(settings):
        raise InputError(f"{path}: its layout cannot be edited without moving other settings; it was left as it is")
    if edited not in ("", _NEW_JSON) or path.is_symlink():
        write_file(path, edited.encode())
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


def _text_of(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read ({error}); it was left as it is") from error


def _parse(path: Path, text: str) -> Settings:
    text = text.removeprefix(_BOM)
    try:
        if path.suffix == ".toml":
            import tomlkit

            return tomlkit.parse(text)
        settings = json.loads(text.strip() or "{}")
        if isinstance(settings, dict):
            return settings
        raise ValueError("it is not an object")
    except ValueError as error:
        raise InputError(f"{path}: not valid {path.suffix[1:].upper()} ({error}); it was left as it is") from error


def _values(settings: Any) -> Any:
    """Two TOML documents with the same values can differ in their layout."""
    return settings.unwrap() if hasattr(settings, "unwrap") else settings


def _edited_json(text: str, settings: Settings) -> str:
    text = text if "{" in text else _NEW_JSON
    start, end = text.index("{"), text.rindex("}") + 1
    return text[:start] + with_value(text[start:end], settings) + text[end:]


def _edited_toml(text: str, settings: Settings) -> str:
    """Only lines with values come and go. To tomlkit, the comments below a table are part of it, and go with it."""
    import tomlkit

    old, new = _lines(text.removeprefix(_BOM)), _lines(tomlkit.dumps(settings))
    lines = [_BOM] if text.startswith(_BOM) else []
    for action, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if action == "equal":
            lines += old[start:end]
        else:
            added = [line for line in new[new_start:new_end] if _has_value(line)]
            accounted_for = {"", OUR_COMMENT, *(_comment(line).strip() for line in added)}
            lines += added
            for line in old[start:end]:
                if not _has_value(line):
                    lines.append(line)
                elif _comment(line).strip() not in accounted_for:
                    lines.append(_comment(line))
    edited = "".join(lines)
    return edited if text.endswith("\n") or not text else edited.removesuffix("\n").removesuffix("\r")


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []


def _comment(line: str) -> str:
    """The line's comment, with the line's ending. Empty if it has none."""
    before = _BEFORE_COMMENT.match(line)
    return line[before.end() :] if before else ""


def _has_value(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")
