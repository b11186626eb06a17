"""What a query asks for: its words, each with the indexed terms that it may have meant."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memcli.memory.search.index import Index
from memcli.memory.search.vocabulary import Vocabulary
from memcli.memory.search.words import runs, split_run, stem

_FILLERS = """a about after all also am an and any are as at be been before being but by can could d did do does
    for from had has have he her him his how i if in into is it its ll m me my of on or our re s she should so some t
    than that the their them then there these they this those to us ve was we were what when where which who whom
    whose why will with would you your
    aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren wouldn
    actually again anything because instead just rather really something very"""
STOP_WORDS = frozenset(_FILLERS.split())

_MOST_READ = 200
_MOST_SEARCHED = 16
_RESPELT_LENGTHS = range(3, 6)
_CORRECTED, _RESPELT = 0.85, 0.75
_MOST_RESPELLINGS, _MOST_PHRASES = 10, 40


class Word(NamedTuple):
    forms: dict[str, float]
    """The terms that count as this word, best first, each with its worth from 0 to 1."""
    weight: float
    """How rare it is. Zero for a word that only helps to match a phrase."""


class Phrase(NamedTuple):
    terms: tuple[str, ...]
    worth: float


class Query(NamedTuple):
    words: list[Word]
    """In the order typed."""
    searched: list[Word]
    """Those that have weight."""
    phrases: list[Phrase]
    """The whole query as typed, and then each way of respelling one word, likeliest first."""


def parse_query(text: str, indexes: Sequence[Index]) -> Query | None:
    """None if the query is nonsense to these indexes."""
    vocabulary = Vocabulary(indexes)
    parts = enumerate(text.split()[:_MOST_READ])
    typed = [_Typed(token, *word) for token, part in parts for word in _words(part, vocabulary)][:_MOST_READ]
    asked = {own.word for own in typed}
    content = asked - STOP_WORDS or asked
    forms = {own: vocabulary.forms(own.word, own.whole) for own in typed if own.word in content}
    meant = _meant(forms)
    # Any string of letters is one slip from some real word, so guesses alone must explain most of a query.
    if not any(1 in forms[own].values() for own in meant) and 2 * len({own.word for own in meant}) <= len(content):
        return None
    distinct = {tuple(forms[own]): own for own in meant}.values()
    rarest = sorted(distinct, key=lambda own: -vocabulary.rarity(forms[own]))[:_MOST_SEARCHED]
    weights = {own: vocabulary.rarity(forms[own]) for own in rarest}
    words = [Word(forms.get(own, {stem(own.word): 1.0}), weights.pop(own, 0)) for own in typed]
    return Query(
        words, [word for word in words if word.weight], _phrases([own.word for own in typed], words, vocabulary)
    )


class _Typed(NamedTuple):
    token: int
    """Which of the query's space-separated pieces it is in."""
    word: str
    whole: str


def _meant(forms: dict[_Typed, dict[str, float]]) -> list[_Typed]:
    """The known words. An identifier is one name: if half of it is unknown, the rest matches only by chance."""
    votes = Counter[int]()
    for own in forms:
        if own.word.isascii():
            votes[own.token] += 1 if forms[own] else -1
    return [own for own in forms if forms[own] and (votes[own.token] > 0 or not own.word.isascii())]


def _phrases(typed: list[str], words: list[Word], vocabulary: Vocabulary) -> list[Phrase]:
    """A typo can make another real word, and then only the words around it give it away."""
    if len(typed) < 2:
        return []
    stems = [stem(word) for word in typed]
    best = [next(iter(word.forms), own) for word, own in zip(words, stems, strict=True)]
    phrases = {tuple(stems): 1.0}
    for at, word in enumerate(words):
        others = vocabulary.neighbours(typed[at])[:_MOST_RESPELLINGS] if len(typed) in _RESPELT_LENGTHS else []
        for term in (*word.forms, *others):
            phrases.setdefault((*best[:at], term, *best[at + 1 :]), _CORRECTED if term in word.forms else _RESPELT)
    return sorted(map(Phrase._make, phrases.items()), key=lambda phrase: -phrase.worth)[:_MOST_PHRASES]


def _words(token: str, vocabulary: Vocabulary) -> Iterable[tuple[str, str]]:
    """Each word, with the whole that it is a part of: `GitHub` must also find `github`."""
    for run in runs(token):
        words, others = split_run(run)
        whole = others[0] if others and run.isascii() else ""
        # A slip beside a capital, as in `gAent`, only looks like camel case.
        is_slip = whole and len(words) == 2 and len(words[0]) == 1 and not vocabulary.has(whole)
        yield from [(whole, "")] if is_slip and vocabulary.neighbours(whole) else ((word, whole) for word in words)
