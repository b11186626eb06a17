"""The indexed terms that a typed word may stand for."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from string import ascii_lowercase

from memcli.memory.search.index import Index
from memcli.memory.search.words import SHORTEST_PART, stem

_MOST_GUESSES = 4
_SHORTEST_GUESSED = 4
_LONG_WORD = 8
"""From this length a word may have two typos."""
_SCANNED_TERMS, _SCANNED_TAILS = 1500, 100

EXACT = 1.0
"""What a term is worth if it is the word as typed."""
_TYPO, _COMPLETION, _TWO_TYPOS = 0.85, 0.7, 0.65
"""What each kind of guess is worth."""
_BESIDE_EXACT = 0.4
"""What any guess is worth if the word also occurs as typed."""
_LONG_HISTORY = 3000
"""The number of passages in a few working sessions."""
_LONGEST_GUESSED = 30
_RARE = 3
"""A word that occurs no more often than this may be a typo in the text too."""


class Vocabulary:
    """The terms of several indexes, consulted by key and by short ranges, never scanned.

    `ignored` has the counts of passages that are treated as if they were not there.
    """

    def __init__(self, indexes: Sequence[Index], ignored: Counter[str]) -> None:
        self._indexes, self._ignored = indexes, ignored
        self._counts: dict[str, int] = {}
        self._slips: dict[str, dict[str, int]] = {}
        self._total = self._known([""]).get("", 0)

    def rarity(self, forms: dict[str, float]) -> float:
        return self._rarity(sum(self._counts[term] * worth for term, worth in forms.items()))

    @property
    def weight_of_absence(self) -> float:
        """A missing word weighs as much as the rarest, or less in a short history, which lacks everyday words too."""
        return self._rarity(1) * min(self._total / _LONG_HISTORY, 1)

    def forms(self, word: str, whole: str) -> dict[str, float]:
        """The terms that count as `word`, which is part of the identifier `whole` if that is not empty."""
        exact = self._known([stem(word), stem(whole)] if whole else [stem(word)])
        longer: dict[str, int] = {}
        if len(word) >= _SHORTEST_GUESSED:
            longer = {**self._starting(word), **self._compounds(word)}
        if not exact:
            typos = _with({}, self._near(word) | self._near(whole), _TYPO)
            return _with(typos, longer, _COMPLETION) or _with({}, self._two_typos_from(word), _TWO_TYPOS)
        count = sum(exact.values())
        may_be_typo = count <= _RARE and len(word) > _SHORTEST_GUESSED
        near = self._near(word) if may_be_typo else {}
        likelier = {term: near_count for term, near_count in near.items() if near_count > 2 * count}
        word_first = sorted(exact, key=lambda term: term != stem(word))
        return _with(dict.fromkeys(word_first, EXACT), likelier | longer, _BESIDE_EXACT)

    def has(self, word: str) -> bool:
        return bool(self._known([stem(word)]))

    def neighbours(self, word: str) -> list[str]:
        """The terms one slip away, commonest first."""
        return _commonest(self._near(word))

    def _rarity(self, passages: float) -> float:
        holding = min(self._total, passages)
        return math.log(1 + (self._total - holding + 0.5) / (holding + 0.5))

    def _near(self, word: str) -> dict[str, int]:
        if word not in self._slips:
            self._slips[word] = self._known(map(stem, _edits(word)))
        return self._slips[word]

    def _compounds(self, word: str) -> dict[str, int]:
        """The terms that have `word` after their start.

        The stemmer takes more off a long word than off a short one, so a compound may hold only the start of `word`.
        """
        word_stem = stem(word)
        prefix = word_stem if len(word_stem) >= SHORTEST_PART else word
        starts = [word[:length] for length in range(SHORTEST_PART, len(word) + 1)]
        return self._known(
            term
            for index in self._indexes
            for tail, term in index.compounds(prefix, starts, _SCANNED_TAILS)
            if tail.startswith(word_stem) or stem(term.removesuffix(tail) + word) == term
        )

    def _two_typos_from(self, word: str) -> dict[str, int]:
        if len(word) < _LONG_WORD or not word.isalpha():
            return {}
        candidates = self._starting(word[:2])
        if not candidates:
            return {}
        from rapidfuzz.distance.OSA import distance

        def is_close(term: str) -> bool:
            # Terms are stems, and a typo can hide a suffix from the stemmer, so the start of the word counts too.
            return distance(term, stem(word), score_cutoff=2) <= 2 or distance(term, word[: len(term)]) <= 1

        return {term: count for term, count in candidates.items() if len(term) >= _LONG_WORD - 2 and is_close(term)}

    def _known(self, terms: Iterable[str]) -> dict[str, int]:
        wanted = set(terms)
        return self._merged(index.counts(wanted) for index in self._indexes)

    def _starting(self, prefix: str) -> dict[str, int]:
        return self._merged(index.terms_from(prefix, _SCANNED_TERMS) for index in self._indexes)

    def _merged(self, counts: Iterable[dict[str, int]]) -> dict[str, int]:
        merged = Counter[str]()
        for own in counts:
            merged.update(own)
        merged -= self._ignored
        self._counts.update(merged)
        return merged


def is_typo(forms: dict[str, float]) -> bool:
    """Whether a word with these forms occurs neither as typed nor inside a longer word."""
    return all(worth in (_TYPO, _TWO_TYPOS) for worth in forms.values())


def _with(forms: dict[str, float], guesses: dict[str, int], worth: float) -> dict[str, float]:
    """The forms, and after them the commonest few of the guesses, each with this worth."""
    new = [term for term in _commonest(guesses) if term not in forms]
    return forms | dict.fromkeys(new[:_MOST_GUESSES], worth)


def _commonest(counts: dict[str, int]) -> list[str]:
    return sorted(counts, key=lambda term: (-counts[term], term))


def _edits(word: str) -> set[str]:
    """The words one slip away. Numbers are not misspelt, and a very short word is too near too many others."""
    is_mostly_digits = 2 * sum(map(str.isdigit, word)) >= len(word)
    if len(word) < _SHORTEST_GUESSED - 1 or len(word) > _LONGEST_GUESSED or is_mostly_digits:
        return set()
    splits = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    edits = {left + right[1] + right[0] + right[2:] for left, right in splits if len(right) > 1}
    letters = {*ascii_lowercase, *word} if word.isascii() else _alphabet(word)
    edits.update(left + letter + right for left, right in splits for letter in letters)
    if len(word) >= _SHORTEST_GUESSED:
        edits.update(left + letter + right[1:] for left, right in splits if right for letter in ("", *letters))
    return edits


def _alphabet(word: str) -> set[str]:
    """The letters that Unicode lists beside those of `word`, which is about its script's alphabet."""
    blocks = {ord(letter) // 32 * 32 for letter in word}
    return {letter for block in sorted(blocks)[:4] for letter in map(chr, range(block, block + 32)) if letter.isalpha()}
