"""Where the store is, and which project a folder belongs to."""

import os
from pathlib import Path


def store_folder() -> Path:
    if home := os.environ.get("MEMCLI_HOME"):
        return Path(home).expanduser()
    import platformdirs

    return platformdirs.user_data_path("memcli", appauthor=False)


def project_root(folder: Path | None = None) -> Path:
    """The checkout that holds `folder` (by default the current one), or else the folder itself."""
    start = (folder or Path.cwd()).resolve()
    return next((path for path in (start, *start.parents) if (path / ".git").exists()), start)
