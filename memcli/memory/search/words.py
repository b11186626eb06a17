"""From text to the terms that are indexed and searched. Both sides must agree, so both come here."""

import re
import unicodedata
from collections.abc import Container, Iterable
from functools import lru_cache

import Stemmer

VERSION = f"4-{Stemmer.version()}"
"""An index holds the terms of one version only."""

SHORTEST_PART = 4
_COMPOUND_LENGTHS = range(10, 41)
_LONGEST_WORD = 64
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
"""Thai, Lao, kana, Han and Hangul. They are indexed by pairs of characters, as spaces do not mark off each word."""
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff\u3099\u309a"
"""Accents and vowel signs, which belong to a word although they are not letters."""

# Patterns for other scripts take milliseconds to compile, so they stay strings until a text needs them.
_RUN = rf"(?>(?:[^\W_]|[{_MARKS}])+)"
_ASCII_RUN = re.compile("[A-Za-z0-9]+")
_CAMEL_JOINT = re.compile("(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")

_ACCENT = "(?<![\u0418\u0438])[\u0300-\u036f]|(?!\u0306)[\u0300-\u036f]"
"""Matches any accent but the breve of й, which is a letter of its own and ends many Russian words."""

_english, _russian = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("russian", 0)


def stem(word: str) -> str:
    """The stemmer is chosen by the word's script, since a transcript mixes languages and does not name them."""
    is_cyrillic = "\u0400" <= word < "\u0500"
    stemmer = _russian if is_cyrillic else _english
    return str(stemmer.stemWord(word))


def runs(text: str) -> list[str]:
    """Each stretch of letters and digits. `deploy_target` and `deploy/target` are two, `deployTarget` is one."""
    return _run_pattern(text).findall(text)


def split_run(run: str) -> tuple[list[str], list[str]]:
    """The folded words of a run, in order, and the other words by which it can be found."""
    if run.isascii():
        parts = _CAMEL_JOINT.sub(" ", run).lower().split()
        joined = [run[:_LONGEST_WORD].lower()] if len(parts) > 1 else []
        return [part[:_LONGEST_WORD] for part in parts], joined
    bare = re.sub(_ACCENT, "", unicodedata.normalize("NFKD", run))
    words: list[str] = []
    others: list[str] = []
    for unspaced, spaced in re.findall(f"([{_UNSPACED}]+)|([^{_UNSPACED}]+)", unicodedata.normalize("NFC", bare)):
        if len(unspaced) > 1:
            words += (unspaced[at : at + 2] for at in range(len(unspaced) - 1))
            others += unspaced
            continue
        for piece in runs(spaced or unspaced):  # Folding can add punctuation: ½ is 1/2.
            if piece.isascii():
                piece_words, piece_others = split_run(piece)
                words += piece_words
                others += piece_others
            else:
                words.append(piece[:_LONGEST_WORD].casefold())
    return words, others


def terms(text: str) -> list[str]:
    """The stem of each word in order, so that phrases can be matched, and then those of the other words."""
    own, others = term_groups(text)
    return own + others


def term_groups(text: str) -> tuple[list[str], list[str]]:
    """The stems of a text's words in order, and the stems of the other words by which it can be found."""
    stems = list(map(_stems, runs(text)))
    return " ".join([own for own, _ in stems]).split(), " ".join([other for _, other in stems if other]).split()


def tails(terms: Iterable[str]) -> list[tuple[str, str]]:
    """Where a later word of a compound may start, with its term: `bankmigr` and `migr` are in `datenbankmigr`."""
    long = [term for term in terms if len(term) in _COMPOUND_LENGTHS and term.isalpha()]
    return sorted([(term[at:], term) for term in long for at in range(SHORTEST_PART, len(term) - SHORTEST_PART + 1)])


def spans_of(text: str, wanted: Container[str]) -> list[tuple[int, int]]:
    """Where the words with these terms stand in `text`."""
    spans: list[tuple[int, int]] = []
    for match in _run_pattern(text).finditer(text):
        run = match[0]
        if not any(term in wanted for term in " ".join(_stems(run)).split()):
            continue
        words, others = split_run(run)
        for word in (word for word in (*words, *others) if stem(word) in wanted):
            at = run.lower().find(word)
            spans.append((match.start() + at, match.start() + at + len(word)) if at >= 0 else match.span())
    return _merged(spans)


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """In order, with those that overlap or touch made one."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            earlier = merged.pop()
            start, end = earlier[0], max(end, earlier[1])
        merged.append((start, end))
    return merged


def _run_pattern(text: str) -> re.Pattern[str]:
    return _ASCII_RUN if text.isascii() else re.compile(_RUN)


@lru_cache(maxsize=2**17)
def _stems(run: str) -> tuple[str, str]:
    if run.isascii() and run[1:].islower():  # This shortcut serves most words, in a third of the time.
        return stem(run[:_LONGEST_WORD].lower()), ""
    words, others = split_run(run)
    return " ".join(map(stem, words)), " ".join(map(stem, others))
