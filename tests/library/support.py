"""Driving a loop, and holding its requests to the Pruner's promise."""

import re
from itertools import pairwise

from memcli.analysis.context import Context
from memcli.objects import as_transcript
from tests.pruning.support import log
from tests.support import exchange, user

REF = re.compile(r"show ref (\d{15})")


def size(messages):
    return Context(as_transcript(messages)).total


def faults(messages):
    return Context(as_transcript(messages)).faults


def histories(turns, name="job", lines=25):
    """The history at each request of a chat loop."""
    history = [{"role": "system", "content": "Be careful."}, user(f"Run every {name}.")]
    for n in range(turns):
        history = history + exchange(f"c{n}", "run", {"command": f"{name} {n}"}, log(f"{name}{n}", lines))
        yield history


def count_prunes(requests, most, target, added):
    """Each request is the last one and more, unless that would pass the maximum. `added` bounds a turn's tokens."""
    sizes, prunes = list(map(size, requests)), 0
    assert max(sizes) <= most
    for (earlier, later), (before, after) in zip(pairwise(requests), pairwise(sizes), strict=True):
        if later[: len(earlier)] != earlier:
            assert (before + added > most, after <= target, faults(later)) == (True, True, [])
            prunes += 1
    return prunes
