"""Where a fact or a hit comes from, as short as still leads there."""

from pathlib import Path


def place(source: str | None, line: int | None = None) -> str:
    if not source:
        return ""
    path = Path(source)
    if path.is_relative_to(Path.cwd()) and path != Path.cwd():
        source = str(path.relative_to(Path.cwd()))
    elif path.is_relative_to(Path.home()):
        source = str("~" / path.relative_to(Path.home()))
    return f"{source}:{line}" if line else source
