"""Keeping text in a CI log from being taken for a command to the runner."""

import re

_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##(?:vso|teamcity)?)(?=\[)", re.MULTILINE | re.IGNORECASE)
"""GitHub obeys `::name::` after any indent and `##[name]` anywhere. Azure and TeamCity add a name after `##`."""


def without_commands(text: str) -> str:
    """`text` with a backslash inside each command's opening, as in `:\\:error::`."""
    return _COMMAND.sub(r"\g<0>\\", text)
