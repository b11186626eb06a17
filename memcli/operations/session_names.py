"""The short ids by which sessions are shown and named."""

import os
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from memcli.clients.table import agent_logs

_SHORT_ID_CHARS = 8


def session_names() -> dict[str, str]:
    """By the real path of its log, the short id of each session. An id that two logs share names neither."""
    logs = list(agent_logs())
    uses = Counter(log.id for log in logs)
    names = short_ids(uses)
    return {os.path.realpath(log.path): names[log.id] for log in logs if uses[log.id] == 1}


def short_ids(ids: Iterable[str]) -> dict[str, str]:
    """The shortest prefix of each id that no other has. Ids that start with the time need longer ones."""
    lengths = dict.fromkeys(sorted(ids), _SHORT_ID_CHARS)
    for one, other in pairwise(lengths):
        while one[: lengths[other]] == other[: lengths[other]]:
            lengths[other] += 1
        lengths[one] = max(lengths[one], lengths[other])
    return {one: one[:length] for one, length in lengths.items()}
