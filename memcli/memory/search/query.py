"""What a query asks for: its words, each with the indexed terms that it may have meant."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from memcli.memory.search.index import Index
from memcli.memory.search.words import runs, split_run, stem

_FILLERS = """a about after all also am an and any are as at be been before being but by can could d did do does
    for from had has have he her him his how i if in into is it its ll m me my of on or our re s she should so some t
    than that the their them then there these they this those to us ve was we were what when where which who whom
    whose why will with would you your"""
_STOP_WORDS = frozenset(_FILLERS.split())

_MOST_READ = 200
_MOST_SEARCHED = 16
_MOST_GUESSES = 4
_SHORTEST_GUESSED = 4
_LONG_WORD = 8
"""From this length a word may have two typos."""
_SCANNED_TERMS = 1500

_TYPO, _COMPLETION, _TWO_TYPOS, _KNOWN_TYPO = 0.85, 0.7, 0.65, 0.4
"""What a guess is worth beside the word as typed. The last is for a typo that also occurs in the text."""
_RARE = 3


class Word(NamedTuple):
    forms: dict[str, float]
    """The terms that count as this word, best first, each with its worth from 0 to 1."""
    weight: float
    """How rare it is. Zero for a word that only helps to match a phrase."""


def parse_query(query: str, indexes: Sequence[Index]) -> list[Word]:
    """The query's words in order. Empty if it is nonsense to these indexes."""
    vocabulary = _Vocabulary(indexes)
    typed = [(number, *word) for number, token in enumerate(query.split()) for word in _words(token)][:_MOST_READ]
    asked = {word for _, word, _ in typed}
    content = asked - _STOP_WORDS or asked
    forms = [vocabulary.forms(word, whole) if word in content else {stem(word): 1.0} for _, word, whole in typed]

    # An identifier is one name. If half of it is unknown, then the other half matches only by chance.
    votes = Counter[int]()
    for (token, word, _), own in zip(typed, forms, strict=True):
        if word.isascii() and word in content:
            votes[token] += 1 if own else -1
    meant = [
        word in content and bool(own) and votes.get(token, 1) > 0
        for (token, word, _), own in zip(typed, forms, strict=True)
    ]
    understood = [own for own, is_meant in zip(forms, meant, strict=True) if is_meant]
    # Some random word is always one letter from a real one, so guesses alone must explain most of a query.
    if not any(1.0 in own.values() for own in understood) and 2 * len(understood) <= len(content):
        return []

    words, seen = [], set()
    for own, is_meant in zip(forms, meant, strict=True):
        words.append(Word(own, vocabulary.rarity(own) if is_meant and tuple(own) not in seen else 0))
        seen.add(tuple(own))
    searched = sorted(words, key=lambda word: -word.weight)[:_MOST_SEARCHED]
    return [word if any(word is other for other in searched) else word._replace(weight=0) for word in words]


def _words(token: str) -> Iterable[tuple[str, str]]:
    """Each word, with the whole that it is a part of: `GitHub` must also find `github`."""
    for run in runs(token):
        words, others = split_run(run)
        yield from ((word, others[0] if others and run.isascii() else "") for word in words)


class _Vocabulary:
    """The terms of several indexes, consulted by key and by short ranges, never scanned."""

    def __init__(self, indexes: Sequence[Index]) -> None:
        self._indexes = indexes
        self._counts: dict[str, int] = {}
        self._total = self._known([""]).get("", 0)

    def rarity(self, forms: dict[str, float]) -> float:
        holding = min(self._total, sum(self._counts[term] * worth for term, worth in forms.items()))
        return math.log(1 + (self._total - holding + 0.5) / (holding + 0.5))

    def forms(self, word: str, whole: str) -> dict[str, float]:
        exact = self._known([stem(word), *([stem(whole)] if whole else [])])
        forms = dict.fromkeys(exact, 1.0)
        count = sum(exact.values())
        if count > _RARE or (exact and len(word) <= _SHORTEST_GUESSED):
            return forms
        near = self._known(stem(edit) for typed in filter(None, (word, whole)) for edit in _edits(typed))
        if exact:
            return self._with(forms, {term: n for term, n in near.items() if n > 2 * count}, _KNOWN_TYPO)
        forms = self._with(forms, near, _TYPO)
        if len(word) >= _SHORTEST_GUESSED:
            forms = self._with(forms, self._starting(word), _COMPLETION)
        return forms or self._with(forms, self._two_typos_from(word), _TWO_TYPOS)

    def _with(self, forms: dict[str, float], guesses: dict[str, int], worth: float) -> dict[str, float]:
        commonest = sorted(guesses.keys() - forms.keys(), key=lambda term: (-guesses[term], term))
        return forms | dict.fromkeys(commonest[:_MOST_GUESSES], worth)

    def _two_typos_from(self, word: str) -> dict[str, int]:
        if len(word) < _LONG_WORD or not word.isalpha() or not (candidates := self._starting(word[:2])):
            return {}
        from rapidfuzz.distance.OSA import distance

        # Terms are stems, and a typo can hide a suffix from the stemmer, so the start of the word counts too.
        return {
            term: count
            for term, count in candidates.items()
            if len(term) >= _LONG_WORD - 2
            and (distance(term, stem(word), score_cutoff=2) <= 2 or distance(term, word[: len(term)]) <= 1)
        }

    def _known(self, terms: Iterable[str]) -> dict[str, int]:
        wanted = set(terms)
        return self._merged(index.counts(wanted) for index in self._indexes)

    def _starting(self, prefix: str) -> dict[str, int]:
        return self._merged(index.terms_from(prefix, _SCANNED_TERMS) for index in self._indexes)

    def _merged(self, counts: Iterable[dict[str, int]]) -> dict[str, int]:
        merged = Counter[str]()
        for own in counts:
            merged.update(own)
        self._counts.update(merged)
        return merged


def _edits(word: str) -> set[str]:
    """The words one slip away. Numbers are not misspelt, and a very short word can only have two letters swapped."""
    if len(word) < _SHORTEST_GUESSED - 1 or len(word) > 30 or sum(map(str.isdigit, word)) * 2 >= len(word):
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
