"""The first pass of a search: from posting lists alone, which passages are worth reading."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memcli.memory.search.index import THREAD_BITS, Filter, Index
from memcli.memory.search.query import Word

_POSTINGS_READ = 1000
_JOINT_POSTINGS_READ = 300

_NEARBY = {-1: 0.6, 1: 0.4, -2: 0.4, 2: 0.3}
"""What a word is worth to a passage that lacks it, by the position of one that has it. Answers follow questions."""
_SAME_FILE = 0.2
_LOGGED = 0.7


class Candidate(NamedTuple):
    estimate: float
    id: int
    context: tuple[float, ...]
    """What each searched word is worth to it from its surroundings, from 0 to 1."""


def candidates(index: Index, query: Sequence[Word], allowed: Filter, most: int) -> list[Candidate]:
    """The likeliest passages, best first, and among equals the newest."""
    words = [word for word in query if word.weight]
    postings = _Postings(index, allowed, words)
    phrases = postings.complete(query)
    own: dict[int, float] = {}
    for word, held in zip(words, postings.held, strict=True):
        for number, worth in held.items():
            own[number] = own.get(number, 0) + word.weight * worth
    for number in own:
        own[number] *= (1 if number in postings.spoken else _LOGGED) * (2 if number in phrases else 1)

    files = [{number >> THREAD_BITS for number in held} for held in postings.held]
    found = []
    for estimate, number in sorted(((estimate, number) for number, estimate in own.items()), reverse=True)[:most]:
        context = tuple(
            0 if number in held else _from_surroundings(number, held, threads)
            for held, threads in zip(postings.held, files, strict=True)
        )
        borrowed = sum(word.weight * worth for word, worth in zip(words, context, strict=True))
        found.append(Candidate(estimate + borrowed * (1 if number in postings.spoken else _LOGGED), number, context))
    return sorted(found, reverse=True)


def _from_surroundings(number: int, held: dict[int, float], threads: set[int]) -> float:
    if number >> THREAD_BITS not in threads:
        return 0
    return max([_SAME_FILE, *(worth * held[number + at] for at, worth in _NEARBY.items() if number + at in held)])


class _Postings:
    """The passages known to hold each word: all of them for a rare word, and the newest for a common one."""

    def __init__(self, index: Index, allowed: Filter, words: Sequence[Word]) -> None:
        self._index, self._allowed, self._words = index, allowed, words
        self.spoken: set[int] = set()
        self.held: list[dict[int, float]] = [{} for _ in words]
        self._common: set[int] = set()
        for position, word in enumerate(words):
            for worth in sorted(set(word.forms.values())):
                terms = [term for term, own in word.forms.items() if own == worth]
                numbers, is_partial = self._read(_any_of(terms), _POSTINGS_READ)
                self.held[position].update(dict.fromkeys(numbers, worth))
                if is_partial:
                    self._common.add(position)

    def complete(self, query: Sequence[Word]) -> set[int]:
        """Find the older passages in which common words meet. Returns those known to hold the whole phrase."""
        for group in self._groups():
            expression = " AND ".join(_any_of(list(self._words[position].forms)) for position in group)
            self._note(group, self._read(expression, _JOINT_POSTINGS_READ)[0])
        shared = set.intersection(*map(set, self.held)) if self.held else set()
        if len(query) < 2 or len(shared) < 2 or not all(word.forms for word in query):
            return set()
        phrase = " ".join(next(iter(word.forms)) for word in query)
        numbers, _ = self._read(f'"{phrase}"', _JOINT_POSTINGS_READ)
        self._note(range(len(self._words)), numbers)
        return set(numbers)

    def _groups(self) -> Iterator[tuple[int, ...]]:
        """The rarest word with each common one, and then ever more of the rarest together."""
        order = sorted(range(len(self._words)), key=lambda position: -self._words[position].weight)
        yield from ((order[0], other) for other in order[1:] if other in self._common)
        for count in range(3, len(order) + 1):
            if self._common.issuperset(order[:count]):
                yield tuple(order[:count])

    def _note(self, positions: Sequence[int], numbers: list[int]) -> None:
        for position in positions:
            worth = max(self._words[position].forms.values())
            self.held[position] = dict.fromkeys(numbers, worth) | self.held[position]

    def _read(self, expression: str, limit: int) -> tuple[list[int], bool]:
        spoken, logged = self._index.matching(expression, self._allowed, limit)
        self.spoken.update(spoken)
        return spoken + logged, limit in (len(spoken), len(logged))


def _any_of(terms: list[str]) -> str:
    """Terms are only letters and digits, and quoted they cannot be FTS5 operators either."""
    return "(" + " OR ".join(f'"{term}"' for term in terms) + ")"
