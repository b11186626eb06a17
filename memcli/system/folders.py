"""Which project a folder belongs to, and folders that a variable can move."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self


def project_root(folder: Path | None = None) -> Path:
    """The checkout that holds `folder` (by default the current one), or else the folder itself."""
    start = (folder or Path.cwd()).resolve()
    return next((path for path in (start, *start.parents) if (path / ".git").exists()), start)


class Project:
    """Some folders, and with `has_subfolders` all that lies in them outside of other checkouts."""

    def __init__(self, roots: Iterable[Path], *, has_subfolders: bool) -> None:
        self.roots = list(dict.fromkeys(map(str, roots)))
        self._starts = tuple(os.path.join(root, "") for root in self.roots if has_subfolders)  # noqa: PTH118
        self._known = dict.fromkeys(self.roots, True)

    @classmethod
    def only(cls, folder: Path) -> Self:
        return cls([folder.resolve(), folder.absolute()], has_subfolders=False)

    @classmethod
    def around(cls, folder: Path) -> Self:
        """Every checkout of the repository that holds `folder`, the main one first. Outside of one, the folder."""
        root = project_root(folder)
        if not (root / ".git").exists():
            return cls.only(folder)
        return cls([*checkouts_of(root), root, folder.absolute()], has_subfolders=True)

    def holds(self, folder: str) -> bool:
        if folder not in self._known:
            self._known[folder] = (
                folder.startswith(self._starts)
                and not os.path.lexists(Path(folder, ".git"))
                and self.holds(str(Path(folder).parent))
            )
        return self._known[folder]


def checkouts_of(root: Path) -> list[Path]:
    """Every checkout of the repository that `root` belongs to, the main one first.

    They come from git's own files: a worktree's `.git` names its entry in the repository, and each entry its `.git`.
    """
    if not os.path.exists(root / ".git"):  # noqa: PTH110 - Path.exists can raise
        return []
    entry = _named_in(root / ".git") or root / ".git"
    repository = _named_in(entry / "commondir") or entry
    links = [repository, *map(_named_in, sorted(repository.glob("worktrees/*/gitdir")))]
    return [link.parent for link in links if link and link.name == ".git"]


def _named_in(file: Path) -> Path | None:
    try:
        return (file.parent / os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()).resolve()
    except (OSError, ValueError):
        return None


def configured_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
