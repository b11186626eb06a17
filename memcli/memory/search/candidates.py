"""The first pass of a search: from posting lists alone, which passages are worth reading."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import mul
from typing import NamedTuple

from memcli.memory.database import batches
from memcli.memory.search.index import Filter, Index
from memcli.memory.search.numbering import is_logged, source_of
from memcli.memory.search.query import Phrase, Query, Word

_RARE_WORD = 1000
"""Up to this many spoken passages, or logged ones, a word's postings are read whole."""
_NEWEST_POSTINGS = 100
"""Of a more common word, only this many of the newest postings are read."""
_PHRASE_TESTS, _RESPELLING_TESTS = 3000, 10_000
"""How many passages may be tested for the phrase as typed, and for all its respellings together."""

_NEARBY = {2: 0.4, -2: 0.5, 1: 0.5, -1: 0.7}
"""What a word is worth to a passage that lacks it, by the position of one that has it. Answers follow questions."""
SAME_FILE = 0.2
"""What a word is worth to a passage that lacks it, if it was said anywhere in the same file."""
IN_TITLE = 0.3
"""What a word in the title of a session adds to each of its passages."""
_MOST_TITLES = 30
"""If a word is in more titles than this, it counts only in the newest of them."""
_LOGGED, _PHRASE = 0.6, 2
"""Factors on the estimate of a logged passage, and of one that holds the whole phrase."""
_SHORTLIST = 600


class Candidate(NamedTuple):
    id: int
    context: tuple[float, ...]
    """What each searched word is worth to it from its surroundings, from 0 to 1."""
    titled: tuple[float, ...]
    """What each searched word is worth in the title of its session."""


def candidates(index: Index, query: Query, allowed: Filter, wanted: int) -> Iterator[Candidate]:
    """The passages that hold any of the words: the likeliest first, and among equals the newest."""
    postings = _Postings(index, allowed, query.searched, _NEWEST_POSTINGS + wanted)
    with_phrase = postings.with_phrase(query.phrases)
    weights = [word.weight for word in query.searched]
    estimates: dict[int, float] = {}
    for weight, held in zip(weights, postings.held, strict=True):
        for number, worth in held.items():
            estimates[number] = estimates.get(number, 0) + weight * worth
    titles = [_titles_with(index, word) for word in query.searched]
    for source in {source for titled in titles for source in titled}:
        # The opening of a session stands for it, even if only the title has the words.
        for number, _ in islice(index.said_in(source, allowed), 1):
            estimates.setdefault(number, 0)
    estimates.update(dict.fromkeys(with_phrase, _PHRASE * sum(weights)))

    def weighed(worths: Iterable[float]) -> float:
        """Takes a worth for each searched word."""
        return float(sum(map(mul, weights, worths)))

    def in_title(number: int) -> tuple[float, ...]:
        source = source_of(number)
        return tuple(titled.get(source, 0) for titled in titles)

    if any(titles):
        estimates = {number: estimate + IN_TITLE * weighed(in_title(number)) for number, estimate in estimates.items()}
    for batch in batches(_likeliest_first(estimates), _SHORTLIST):  # The first batch is nearly always the last.
        by_word = [_contexts(batch, held) for held in postings.held]
        by_passage = zip(*by_word, strict=True)
        contexts = dict(zip(batch, by_passage, strict=True))
        order = _likeliest_first({number: estimates[number] + weighed(contexts[number]) for number in batch})
        yield from (Candidate(number, contexts[number], in_title(number)) for number in order)


def _likeliest_first(estimates: dict[int, float]) -> list[int]:
    pairs = [(estimate * _LOGGED if is_logged(number) else estimate, number) for number, estimate in estimates.items()]
    return [number for _, number in sorted(pairs, reverse=True)]


def _titles_with(index: Index, word: Word) -> dict[int, float]:
    """What the word is worth in the title of each source that has it there."""
    worst_first = reversed(word.forms.items())
    return {source: worth for term, worth in worst_first for source in index.titled(_any_of([term]), _MOST_TITLES)}


def _contexts(numbers: list[int], held: dict[int, float]) -> list[float]:
    """What one word is worth to each passage that lacks it, given those that hold it."""
    best = max(held.values(), default=0)
    sure = [number for number, worth in held.items() if worth == best]
    nearby: dict[int, float] = {}
    for position, worth in _NEARBY.items():
        nearby.update(dict.fromkeys([number - position for number in sure], worth * best))
    files = {source_of(number): SAME_FILE * best for number in sure if not is_logged(number)}

    def context_of(number: int) -> float:
        if number in held:
            return 0
        return nearby.get(number) or files.get(source_of(number), 0)

    return list(map(context_of, numbers))


class _Postings:
    """The passages known to hold each word: all of them for a rare word, and some for a common one."""

    def __init__(self, index: Index, allowed: Filter, words: Sequence[Word], limit: int) -> None:
        self._index, self._allowed, self._words, self._limit = index, allowed, words, limit
        self.held: list[dict[int, float]] = [{} for _ in words]
        """For each word, what it is worth in each passage that holds it."""
        common = set()
        for position, word in enumerate(words):
            for worth in sorted(set(word.forms.values())):
                terms = [term for term, own in word.forms.items() if own == worth]
                counts = index.spread(terms)
                limits = [_RARE_WORD if count <= _RARE_WORD else limit for count in counts]
                spoken, logged = index.matching(_any_of(terms), allowed, limits)
                self.held[position].update(dict.fromkeys(spoken + logged, worth))
                is_partly_read = max(counts) > _RARE_WORD and len(spoken) + len(logged) >= limit
                if is_partly_read:
                    common.add(position)
        # Only the newest passages with a common word have been read. Add older ones in which it meets other words.
        for group in self._groups(common):
            numbers = self._read(" AND ".join(_any_of(list(words[position].forms)) for position in group), limit)
            for position in group:
                self.held[position] = dict.fromkeys(numbers, max(words[position].forms.values())) | self.held[position]

    def with_phrase(self, phrases: Sequence[Phrase]) -> set[int]:
        """The passages that hold the phrase as typed, or if none does, as it may have been meant."""
        found: set[int] = set()
        work = 0
        for phrase in phrases:
            counts = self._index.counts(phrase.terms)
            count, rarest = min((counts.get(term, 0), term) for term in phrase.terms)
            is_respelt = phrase.worth < 1
            if is_respelt:
                if work + count > _RESPELLING_TESTS:
                    continue
                work += count
            if count:
                among = (rarest, _PHRASE_TESTS) if count > _PHRASE_TESTS else None
                found.update(self._read(f'"{" ".join(phrase.terms)}"', self._limit, among))
            if found and not is_respelt:
                break
        return found

    def _groups(self, common: set[int]) -> Iterator[tuple[int, ...]]:
        """The rarest word with each common one, and then ever more of the rarest together."""
        order = sorted(range(len(self._words)), key=lambda position: -self._words[position].weight)
        yield from ((order[0], other) for other in order[1:] if other in common)
        for count in range(3, len(order) + 1):
            if common.issuperset(order[:count]):
                yield tuple(order[:count])

    def _read(self, expression: str, limit: int, among: tuple[str, int] | None = None) -> list[int]:
        spoken, logged = self._index.matching(expression, self._allowed, (limit, limit), among)
        return spoken + logged


def _any_of(terms: list[str]) -> str:
    """An FTS5 expression. A term has only letters and digits, and the quotes keep it from being read as an operator."""
    return "(" + " OR ".join(f'"{term}"' for term in terms) + ")"
