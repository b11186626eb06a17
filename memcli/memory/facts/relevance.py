"""Which facts to tell a model: the rules, which always matter, and those that bear on a text."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from memcli.memory.facts.fact import CHECKPOINT_TAGS, KINDS, Fact, author_of, stands
from memcli.memory.search.query import STOP_WORDS
from memcli.memory.search.words import terms

_RULE_KINDS = ("constraint", "preference")
_SMALL_TALK = "get hello hi just need no not now ok okay please thanks user want yes"
_IGNORED = frozenset(terms(" ".join([*STOP_WORDS, _SMALL_TALK])))
_MOST_READ_CHARS = 4000
"""How much is read at each end of a text. The middle of a longer text is a paste, which shares a word with any fact."""
_MOST_FOUND = 10


def standing(facts: Sequence[Fact]) -> list[Fact]:
    """The facts that still stand, out of a scope's whole history. Folded facts are listed, and their summary is not."""
    summaries = {fact.folded_into for fact in facts}
    return [fact for fact in facts if stands(fact) and fact.id not in summaries]


def rules_among(facts: Sequence[Fact]) -> list[Fact]:
    """The facts that always matter: pinned ones first, then by kind, then the newest.

    The agent's notes are among them, because the agent is told that it will see its notes again.
    """
    return sorted(filter(_is_rule, facts), key=lambda fact: (not fact.pinned, KINDS.index(fact.kind), -fact.id))


def _is_rule(fact: Fact) -> bool:
    return fact.pinned or fact.kind in _RULE_KINDS or author_of(fact) in ("marked", "agent")


def bearing_on(facts: Sequence[Fact], text: str) -> list[Fact]:
    """The facts whose text, key or tags share a word with `text`. Rare words count most, and then being new."""
    asked = set(terms(f"{text[:_MOST_READ_CHARS]} {text[-_MOST_READ_CHARS:]}")) - _IGNORED
    shared = {fact: asked & _terms_of(fact) for fact in facts}
    holders = Counter(term for found in shared.values() for term in found)

    def rank(fact: Fact) -> tuple[float, int]:
        return math.fsum(math.log(1 + len(facts) / holders[term]) for term in shared[fact]), fact.id

    return sorted((fact for fact in facts if shared[fact]), key=rank, reverse=True)[:_MOST_FOUND]


@lru_cache(maxsize=2**14)
def _terms_of(fact: Fact) -> frozenset[str]:
    tags = (tag for tag in fact.tags if tag not in CHECKPOINT_TAGS)
    return frozenset(terms(" ".join([fact.text, fact.key or "", *tags])))
