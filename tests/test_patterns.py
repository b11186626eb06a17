"""The source's regular expressions, on every Python that memcli runs on."""

import re
from pathlib import Path

import memcli

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]*\}+)\+")


def test_no_group_is_possessive():
    """Python 3.11.2, which Debian 12 ships, matches `(?:...)++` wrongly. `(?>(?:...)+)` means the same."""
    assert POSSESSIVE_GROUP.search(r"(?:a|bc)*+")
    lines = ((path.name, line) for path in Path(memcli.__file__).parent.rglob("*.py") for line in _lines(path))
    assert [(name, line) for name, line in lines if POSSESSIVE_GROUP.search(line)] == []


def _lines(path):
    return path.read_text(encoding="utf-8").splitlines()
