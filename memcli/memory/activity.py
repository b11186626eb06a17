"""A short log of what memcli did inside the clients, for `setup --status`. It holds no transcript text."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from typing import Literal, NamedTuple

from memcli.memory.facts.scopes import owner_of
from memcli.memory.store import Store
from memcli.system.times import now

_FILE = "activity.jsonl"
_MOST_BYTES = 200_000


class Activity(NamedTuple):
    client: str
    session: str
    outcome: Literal["pruned", "summarised", "left alone", "handed back", "failed", "sum"]
    reason: str = ""
    tokens_before: int = 0
    tokens_after: int = 0
    time: str = ""
    agent: str = ""
    """Empty unless it was a subagent's history."""
    replies: int = 0
    """How many replies of the model a prune left. The next compaction counts from this how many have been added."""
    next_above: int | None = None
    """After a compaction: the size of the context below which memcli starts no other."""
    prunes: int = 1
    """How many prunes this entry counts. A `sum` entry counts all the old ones that the log has dropped."""
    owner: str = ""
    """The digest of the scope. Earlier releases wrote none."""

    def belongs_to(self, owners: Collection[str], sessions: Collection[str]) -> bool:
        return self.owner in owners or self.session in sessions


def record(store: Store, activity: Activity) -> None:
    """A log that cannot be written must not stop the agent."""
    path = store.folder / _FILE
    with suppress(OSError):
        store.create_folder()
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(_line(activity._replace(time=now(), owner=owner_of(store))))
            is_long = file.tell() > _MOST_BYTES
        if is_long:
            every = activities(store)
            old, new = every[: len(every) // 2], every[len(every) // 2 :]
            sums = [sum_of_prunes(old, client) for client in dict.fromkeys(one.client for one in old)]
            path.write_bytes(b"".join(map(_line, [*sums, *new])))


def erase_activity(store: Store, owners: Collection[str], sessions: Collection[str] = ()) -> None:
    every = activities(store)
    kept = [activity for activity in every if not activity.belongs_to(owners, sessions)]
    if kept != every:
        (store.folder / _FILE).write_bytes(b"".join(map(_line, kept)))


def sum_of_prunes(every: list[Activity], client: str) -> Activity:
    prunes = [activity for activity in every if activity.client == client and activity.outcome in ("pruned", "sum")]
    return Activity(
        client,
        "",
        "sum",
        tokens_before=sum(activity.tokens_before for activity in prunes),
        tokens_after=sum(activity.tokens_after for activity in prunes),
        prunes=sum(activity.prunes for activity in prunes),
    )


def _line(activity: Activity) -> bytes:
    return json.dumps(activity._asdict()).encode() + b"\n"


def activities(store: Store) -> list[Activity]:
    """The log's entries, oldest first."""
    found = []
    with suppress(OSError):
        for line in (store.folder / _FILE).read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                found.append(Activity(**json.loads(line)))
    return found
