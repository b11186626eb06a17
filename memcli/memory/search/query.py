"""What a query asks for: its words, each with the indexed terms that it may have meant."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memcli.memory.search.index import Index
from memcli.memory.search.vocabulary import EXACT, Vocabulary, is_typo
from memcli.memory.search.words import runs, split_run, stem

_FILLERS = """a about after all also am an and any are as at be been before being but by can could d did do does
    for from had has have he her him his how i if in into is it its ll m me my of on or our re s she should so some t
    than that the their them then there these they this those to us ve was we were what when where which who whom
    whose why will with would you your
    aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren wouldn
    actually again anything because instead just rather really something very"""
STOP_WORDS = frozenset(_FILLERS.split())
_ASKING = """agree ago already ask choose chose chosen conclude decide decision discuss discussion earlier ever happen
    know last mention much many not previously recall remember said say settle talk tell time told tried try use
    today yesterday"""
_ASKING_STEMS = frozenset(map(stem, _ASKING.split()))
"""Words with which one asks about the past, whatever the subject. They count in the ranking, but make no hit alone."""

_DOING = frozenset({"doing", "done", "happened", "today", "work", "worked", "working", "yesterday"})
_TIMES = """ago earlier last past previous recently lately since time hour hours day days week weeks month months
    morning afternoon evening night weekend monday tuesday wednesday thursday friday saturday sunday"""
_TIME_WORDS = frozenset(_TIMES.split())

_DATE_OR_COUNT = re.compile(r"\b\d{4}-\d\d-\d\d\b|\b(?:\d+|two|three|few) (?:hour|day|week|month)s?\b")

_PUNCTUATION = "\"'`()[],.;:!?\uff1f\u3002"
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
    is_telling: bool
    """Whether it names the subject."""


class Phrase(NamedTuple):
    terms: tuple[str, ...]
    worth: float


class Query(NamedTuple):
    words: list[Word]
    """In the order typed."""
    searched: list[Word]
    """The words that have weight. There are none if the indexes know too little of the query."""
    phrases: list[Phrase]
    """The whole query as typed, and then each way of respelling one word, likeliest first."""
    missing: list[str]
    """The telling words that occur nowhere."""
    missing_weight: float
    """How much the absence of the missing words counts, in the unit of `Word.weight`."""
    respelt: dict[str, dict[str, float]]
    """The telling words that occur nowhere as typed, each with the terms that it may be a typo of."""

    @property
    def terms(self) -> set[str]:
        return {term for word in self.searched for term in word.forms}

    @property
    def is_guess(self) -> bool:
        """Whether all that it finds hangs on taking its subject for a typo. `helm` is one slip from `help`."""
        return bool(self.respelt) and all(is_typo(word.forms) for word in self.searched if word.is_telling)


def asks_for_anything(text: str) -> bool:
    """Whether a question is like "what did we do yesterday", which no search by its words can answer."""
    words = set(runs(_DATE_OR_COUNT.sub(" day ", text.lower())))
    if "what" in words and words & (_DOING | {"did"}):  # Elsewhere "week" may be the subject.
        words -= _TIME_WORDS
    return bool(words) and words <= STOP_WORDS | _DOING


def parse_query(text: str, indexes: Sequence[Index], ignored: Counter[str]) -> Query:
    vocabulary = Vocabulary(indexes, ignored)
    tokens = text.split()[:_MOST_READ]
    typed = [_Typed(place, *word) for place, token in enumerate(tokens) for word in _words(token, vocabulary)]
    del typed[_MOST_READ:]
    asked = {own.word for own in typed}
    content = asked - STOP_WORDS or asked
    forms = {own: vocabulary.forms(own.word, own.whole) for own in typed if own.word in content}
    meant = _meant(forms)
    telling = {word for word in content if stem(word) not in _ASKING_STEMS} or content
    missing = _missing([own for own in forms if own.word in telling], meant, tokens)
    respelt = {own.word: forms[own] for own in meant if own.word in telling and is_typo(forms[own])}
    missing_weight = len(missing) * vocabulary.weight_of_absence
    # Any string of letters is one slip from some real word, so guesses alone must explain most of a query.
    has_exact_word = any(EXACT in forms[own].values() for own in meant)
    is_mostly_explained = 2 * len({own.word for own in meant}) > len(content)
    if not (has_exact_word or is_mostly_explained):
        return Query([], [], [], list(dict.fromkeys([*missing, *respelt])), missing_weight, {})
    distinct = {tuple(forms[own]): own for own in meant}.values()
    rarest = sorted(distinct, key=lambda own: -vocabulary.rarity(forms[own]))[:_MOST_SEARCHED]
    weights = {own: vocabulary.rarity(forms[own]) for own in rarest}
    # A weight is popped, so that a word which is typed twice has it only once.
    words = [Word(forms.get(own, {stem(own.word): EXACT}), weights.pop(own, 0), own.word in telling) for own in typed]
    phrases = _phrases([own.word for own in typed], words, vocabulary)
    return Query(words, [word for word in words if word.weight], phrases, missing, missing_weight, respelt)


class _Typed(NamedTuple):
    token: int
    """Which of the query's space-separated pieces it is in."""
    word: str
    whole: str
    """The identifier that the word is a part of, if any."""


def _meant(forms: dict[_Typed, dict[str, float]]) -> list[_Typed]:
    """The known words. An identifier is one name: if half of it is unknown, the rest matches only by chance."""
    votes = Counter[int]()
    for own in forms:
        if own.word.isascii():
            votes[own.token] += 1 if forms[own] else -1
    return [own for own in forms if forms[own] and (votes[own.token] > 0 or not own.word.isascii())]


def _missing(telling: list[_Typed], meant: list[_Typed], tokens: list[str]) -> list[str]:
    """The unknown words, as typed. An identifier, or a run of a script without spaces, is named whole or not at all."""
    unknown = sorted({own.token for own in telling} - {own.token for own in meant})
    return list(dict.fromkeys(tokens[token].strip(_PUNCTUATION) for token in unknown))


def _phrases(typed: list[str], words: list[Word], vocabulary: Vocabulary) -> list[Phrase]:
    """The query as a phrase, and the phrases that it would be with one word respelt.

    Known words are respelt too. A typo can make another real word, and then only the words around it give it away.
    """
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
        starts_with_lone_letter = bool(whole) and len(words) == 2 and len(words[0]) == 1
        if starts_with_lone_letter and not vocabulary.has(whole) and vocabulary.neighbours(whole):
            yield whole, ""
        else:
            yield from ((word, whole) for word in words)
