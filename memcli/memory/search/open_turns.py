"""The turns from which agents are searching right now. They hold the query's words, and would pass for its answer."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from memcli.memory.search.index import Filter, Index
from memcli.memory.search.passages import Passage
from memcli.memory.search.words import terms
from memcli.system.times import stamp

_MOST_PASSAGES = 20
"""A longer turn is searched like any other. It has findings of its own, and the agent may no longer see its start."""
_RECENT = timedelta(minutes=10)
"""An older request is searched like any other, since a session that died during a search seems to ask for ever."""


class OpenTurns(NamedTuple):
    passages: set[Passage]
    counts: Counter[str]
    """For each term, how many of these turns' passages and titles hold it."""


def open_turns(indexes: Iterable[Index]) -> OpenTurns:
    """What was said since the last request, in each session that has just called memcli and awaits the result."""
    turns = OpenTurns(set(), Counter())
    recent = Filter(kinds=("task",), since=stamp(datetime.now(UTC) - _RECENT))
    for index in indexes:
        for source in index.asking_sources():
            request = next(index.said_in(source.id, recent, backwards=True), None)
            turn = index.passages_from(*request, _MOST_PASSAGES + 1) if request else []
            if not 0 < len(turn) <= _MOST_PASSAGES:
                continue
            turns.passages.update(turn)
            texts = [passage.searched for passage in turn]
            if next(index.said_in(source.id, Filter())) == request:  # The title was made from this request.
                texts.append(source.title)
            for text in texts:
                turns.counts.update(set(terms(text)))
    return turns
