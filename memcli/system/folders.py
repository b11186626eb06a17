"""Which project a folder belongs to, and folders that a variable can move."""

import os
from pathlib import Path


def project_root(folder: Path | None = None) -> Path:
    """The checkout that holds `folder` (by default the current one), or else the folder itself."""
    start = (folder or Path.cwd()).resolve()
    return next((path for path in (start, *start.parents) if (path / ".git").exists()), start)


def configured_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
