"""The second pass of a search: reading the likeliest passages, scoring them and merging their copies."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from memcli.memory.search.candidates import IN_TITLE, SAME_FILE, Candidate, candidates
from memcli.memory.search.index import Filter, Index
from memcli.memory.search.numbering import is_start_of_row
from memcli.memory.search.passages import WORKED, Passage
from memcli.memory.search.query import Query
from memcli.memory.search.words import terms

_READ = 40
"""How many different passages are scored beyond those asked for."""

_LEAST_SHARE = 0.2
"""A hit must have more than this share of the weight of the query's telling words."""
_KIND_WEIGHTS = {"summary": 0.75, "scratchpad": 0.9, "thinking": 0.7, "call": 0.65, "result": 0.55}
_OTHER_LOGGED = 0.5
_FACT = 1.3
_NAMED_SPEAKER = 1.5
"""A query that names someone is mostly answered by what they said."""
_QUESTION = 0.9
"""The factor for a question in a chat, which has the words of its answer and is not the answer.

A question in an agent's log is not marked down, because its hit shows the answer too.
"""
_FAILED_CALL = 0.75
_DISPUTED = 0.75
_DISPUTE = re.compile(
    r"\W*(?:(?:no|nope|hm+|wait|but|sorry|ok|okay|actually)\W+)*"
    r"(?:(?:it|that|this)(?:'s| is| was)? )?(?:still |did(?:n't| not) (?:work|help|fix)|does(?:n't| not) (?:work|help)"
    r"|(?:is|was)n't (?:it|the)|not (?:it|the (?:cause|problem|issue))|wrong\b"
    r"|same (?:error|problem|issue|failure|thing|result|as before)"
    r"|I was wrong|my (?:earlier |previous |first )?(?:diagnosis|theory|guess|assumption) was)",
    re.IGNORECASE,
)
"""How the next message opens when a reply has turned out to be wrong."""
_LONG, _SHORT_TERMS, _LONG_TERMS = 0.3, 50, 170
"""A long passage holds some of any query's words by chance, so they count for up to this share less."""

# Bonuses, as shares of a match: for the whole phrase, for words side by side, for repeats and for the newest passage.
_PHRASE, _ADJACENT, _REPEATED, _NEWEST = 1.9, 0.25, 0.35, 0.03
_FILLER_PAIR = 0.25


class Found(NamedTuple):
    score: float
    area: int
    """The position of its index among those searched."""
    id: int
    passage: Passage
    copies: int = 1
    has_phrase: bool = False

    @property
    def age_order(self) -> tuple[str, int]:
        return self.passage.timestamp, self.id


class _WordMatch(NamedTuple):
    worths: list[float]
    """What each searched word is worth in a passage, from 0 to about 1."""
    order: float
    """What the passage earns for having them in the order typed."""
    has_phrase: bool


Accept = Callable[[Passage], bool]


def by_words(indexes: Sequence[Index], query: Query, allowed: Filter, accept: Accept, wanted: int) -> list[Found]:
    found = []
    for area, index in enumerate(indexes):
        matches: dict[str, _WordMatch] = {}  # By text, as many passages are copies.
        for candidate in candidates(index, query, allowed, wanted):
            for number, passage in index.passages("id = ?", candidate.id):
                if not accept(passage):
                    continue
                text = passage.searched
                if text not in matches:
                    matches[text] = _match(terms(text), query)
                match = matches[text]
                if _is_about(query, match, candidate):
                    weight = _passage_weight(passage, query) * _outcome_weight(index, number, passage)
                    score = _score(query, match, candidate) * weight
                    found.append(Found(score, area, number, passage, has_phrase=match.has_phrase))
            if len(matches) >= _READ + 2 * wanted:
                break
    return _favour_newer(found)


def _score(query: Query, match: _WordMatch, candidate: Candidate) -> float:
    """What the query's words earn a passage: in its own text or else near it, and in its session's title."""
    worths = zip(query.searched, match.worths, candidate.context, candidate.titled, strict=True)
    return match.order + sum(word.weight * (max(own, near) + IN_TITLE * titled) for word, own, near, titled in worths)


def every_passage(indexes: Sequence[Index], allowed: Filter, accept: Accept) -> Iterator[Found]:
    """All that a search may return, unscored, for scorers that do not go by words."""
    condition, values = allowed.sql()
    for area, index in enumerate(indexes):
        rows = index.passages(condition, *values)
        yield from (Found(0, area, number, own) for number, own in rows if own.text and accept(own))


def kind_weight(passage: Passage) -> float:
    if passage.fact:
        return _FACT
    return _KIND_WEIGHTS.get(passage.kind, 1 if passage.is_spoken else _OTHER_LOGGED)


def verdict_weight(result: Passage) -> float:
    return 1 if result.verdict == WORKED else _FAILED_CALL


def best_first(found: Iterable[Found]) -> list[Found]:
    """Copies of a text become one hit: the fact if one is, or else the newest. So do the passages of one message."""
    by_text: dict[str, list[Found]] = {}
    for item in found:
        by_text.setdefault(" ".join(item.passage.text.split()), []).append(item)
    merged = sorted(map(_merge, by_text.values()), key=lambda item: (item.score, item.age_order), reverse=True)
    by_whole: dict[object, Found] = {}
    for item in merged:
        message = (item.area, item.id - item.passage.piece)
        by_whole.setdefault(item.passage.fact or item.passage.ref or message, item)
    return list(by_whole.values())


def _merge(copies: list[Found]) -> Found:
    shown = max(copies, key=lambda item: (bool(item.passage.fact), item.passage.is_spoken, item.age_order))
    ref = next((item.passage.ref for item in (shown, *copies) if item.passage.ref), "")
    score = max(item.score for item in copies)
    count = max(Counter(item.area for item in copies).values())  # A cut is not a copy of its own original.
    return shown._replace(score=score, passage=shown.passage._replace(ref=ref), copies=count)


def _match(sequence: list[str], query: Query) -> _WordMatch:
    """How well a passage with this sequence of terms matches the query."""
    places: dict[str, list[int]] = {term: [] for word in query.words for term in word.forms}
    for position, term in enumerate(sequence):
        if term in places:
            places[term].append(position)
    text = f" {' '.join(sequence)} "
    phrase_worth = next((phrase.worth for phrase in query.phrases if f" {' '.join(phrase.terms)} " in text), 0)
    positions = [{at for term in word.forms for at in places[term]} for word in query.words]
    length = (len(sequence) - _SHORT_TERMS) / (_LONG_TERMS - _SHORT_TERMS)
    dilution = 1 - _LONG * min(max(length, 0), 1)
    worths = []
    for word, word_positions in zip(query.words, positions, strict=True):
        if word.weight:
            best = max([phrase_worth, *(worth for term, worth in word.forms.items() if places[term])])
            repetition = 1 - 1 / max(len(word_positions), 1)
            worths.append(best * dilution * (1 + _REPEATED * repetition))
    # Two words side by side are only a pair. A phrase of three or more singles out a text, even of a lesser kind.
    whole = _PHRASE * phrase_worth * sum(word.weight for word in query.searched) if len(query.words) > 2 else 0
    return _WordMatch(worths, max(_ADJACENT * _weight_of_pairs(query, positions), whole), whole > 0)


def _weight_of_pairs(query: Query, positions: list[set[int]]) -> float:
    """The weight of the words that stand side by side in a passage, as they do in the query."""
    weights = []
    for (first, before), (second, after) in pairwise(zip(query.words, positions, strict=True)):
        if any(at + 1 in after for at in before):
            has_filler = not (first.weight and second.weight)
            weight = first.weight + second.weight
            weights.append(weight * _FILLER_PAIR if has_filler else weight)
    return sum(weights)


def _is_about(query: Query, match: _WordMatch, candidate: Candidate) -> bool:
    """Whether a passage, with its neighbours and its session's title, has enough of the query's subject.

    What it has must also outweigh the words that occur nowhere, or else those were the subject.
    """
    asked = held = 0.0
    for word, own, near, titled in zip(query.searched, match.worths, candidate.context, candidate.titled, strict=True):
        if word.is_telling:
            asked += word.weight
            if own or titled or near > SAME_FILE:
                held += word.weight
    return held > max(_LEAST_SHARE * asked, query.missing_weight)


def _passage_weight(passage: Passage, query: Query) -> float:
    weight = kind_weight(passage)
    is_speaker_named = any(term in word.forms for term in terms(passage.speaker) for word in query.words)
    if is_speaker_named:
        weight *= _NAMED_SPEAKER
    is_chat = is_start_of_row(passage.beside)  # Nothing was logged before it, such as a tool call.
    if is_chat and passage.text.endswith("?"):
        weight *= _QUESTION
    return weight


def _outcome_weight(index: Index, number: int, passage: Passage) -> float:
    """Less for a call that failed, was refused or still runs, and for a reply that the next message disputes."""
    if passage.kind == "call":
        return next((verdict_weight(result) for _, result in index.result_of(number, passage)), 1)
    if passage.kind == "reply" and not passage.ref:
        following = index.passages("id > ? AND id < ? AND piece = 0 ORDER BY id LIMIT 1", number, number + _READ)
        return _DISPUTED if any(_DISPUTE.match(own.text) for _, own in list(following)) else 1
    return 1


def _favour_newer(found: list[Found]) -> list[Found]:
    """Raise newer passages a little. It never reads the clock, so that a search gives the same answer tomorrow."""
    found.sort(key=lambda item: item.age_order)
    return [
        item._replace(score=item.score * (1 + _NEWEST * rank / max(len(found) - 1, 1)))
        for rank, item in enumerate(found)
    ]
