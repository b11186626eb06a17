"""The turn from which an agent is searching. It has the words of the query, and would pass for their source."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from memcli.memory.search.index import Filter, Index
from memcli.memory.search.passages import Passage
from memcli.memory.search.words import terms
from memcli.system.times import stamp

_MOST_PASSAGES = 20
"""A longer turn has findings of its own, and the agent may no longer see its start."""
_RECENT = timedelta(minutes=10)
"""A session that died during a search seems to be asking for ever."""


class Question(NamedTuple):
    passages: set[Passage]
    counts: Counter[str]
    """How many of the indexes' passages and titles with each term are its own."""


def open_question(indexes: Iterable[Index]) -> Question:
    """What was said since the last request, in each session that has just called memcli and awaits the result."""
    question = Question(set(), Counter())
    recent = Filter(kinds=("task",), since=stamp(datetime.now(UTC) - _RECENT))
    for index in indexes:
        for source in index.asking_sources():
            request = next(index.said_in(source.id, recent, backwards=True), None)
            turn = index.passages_from(*request, _MOST_PASSAGES + 1) if request else []
            if not 0 < len(turn) <= _MOST_PASSAGES:
                continue
            question.passages.update(turn)
            texts = [passage.searched for passage in turn]
            if next(index.said_in(source.id, Filter())) == request:  # The title was made from this request.
                texts.append(source.title)
            for text in texts:
                question.counts.update(set(terms(text)))
    return question
