"""A short log of what memcli did inside the clients, for `setup --status`. It holds no transcript text."""

import json
import os
from contextlib import suppress
from typing import Literal, NamedTuple

from memcli.memory.store import Store
from memcli.system.times import now

_FILE = "activity.jsonl"
_MOST_BYTES = 200_000


class Activity(NamedTuple):
    client: str
    session: str
    outcome: Literal["pruned", "summarised", "left alone", "handed back", "failed"]
    reason: str = ""
    tokens_before: int = 0
    tokens_after: int = 0
    time: str = ""


def record(store: Store, activity: Activity) -> None:
    """A log that cannot be written must not stop the agent."""
    path = store.folder / _FILE
    with suppress(OSError):
        store.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(json.dumps(activity._replace(time=now())._asdict()).encode() + b"\n")
            is_long = file.tell() > _MOST_BYTES
        if is_long:
            path.write_bytes(path.read_bytes()[-_MOST_BYTES // 2 :].partition(b"\n")[2])


def activities(store: Store) -> list[Activity]:
    """Oldest first."""
    found = []
    with suppress(OSError):
        for line in (store.folder / _FILE).read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                found.append(Activity(**json.loads(line)))
    return found
