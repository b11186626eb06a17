"""Transcript text made safe to print, and numbers made easy to read."""

import re
from pathlib import Path

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Control characters as visible escapes, so that they cannot drive a terminal. Tabs and newlines stay."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def short_number(number: float) -> str:
    """At most five characters: 950, 12.3k, 480k, 1.2M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            decimals = 1 if number < size * 99.95 else 0
            return f"{number / size:.{decimals}f}{suffix}"
    return f"{number:.0f}"


def place(source: str | None, line: int | None = None, *, home: bool = True) -> str:
    """`home` allows a tilde, which a shell does not expand in a quoted path."""
    if not source:
        return ""
    path = Path(source)
    if path.is_relative_to(Path.cwd()) and path != Path.cwd():
        source = str(path.relative_to(Path.cwd()))
    elif home and path.is_relative_to(Path.home()):
        source = str("~" / path.relative_to(Path.home()))
    return f"{source}:{line}" if line else source
