"""Scopes: whose memory something is. A project's scope is its folder, and any other name serves a user or an agent."""

import sqlite3
from pathlib import Path

from memcli.errors import UsageError
from memcli.memory.facts.fact import storable
from memcli.system.folders import project_root


def scope_named(name: str | None) -> str:
    """With no name, the current project. A name that is written as a path means that folder's project."""
    if name is not None and not name.strip():
        raise UsageError("a scope needs a name")
    if name is None or ((name.startswith(".") or Path(name).is_absolute()) and Path(name).is_dir()):
        name = str(project_root(Path(name) if name else None))
    return storable(name)


def all_scopes(db: sqlite3.Connection) -> list[str]:
    sql = "SELECT scope FROM facts UNION SELECT scope FROM sources UNION SELECT scope FROM cuts"
    return [scope for (scope,) in db.execute(sql)]
