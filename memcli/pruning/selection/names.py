"""The names in a transcript (identifiers, paths, ids, figures) and how likely each is to be needed again."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from memcli.model import Message
from memcli.pruning.excerpts import texts_of
from memcli.pruning.selection.passages import Material
from memcli.pruning.selection.temperament import Temperament
from memcli.pruning.view import View

_WORD = re.compile(r"\w[\w./-]{2,120}\w")
_CODE_LIKE = re.compile(r"[_/]|[^\W\d]\.\w|[a-z][A-Z]|[A-Za-z]\d|\d[A-Z]")
_FIGURE = re.compile(r"[\d./-]+")
_HASH = re.compile(r"(?=.*\d)[0-9a-f-]{6,}")
_SEPARATOR = re.compile(r"[./]")
_RARE_IN_PASSAGES = 0.1

P = dict(used=6.0, seen=1.0, said=3.0, floor=0.15, rep=0.5, spread=0.5, partw=0.5, usedlife=4.0, seenlife=1.5)


@dataclass(slots=True)
class _Sightings:
    last_seen: int
    passages: int = 0
    last_used: int = -1
    uses: int = 0
    stands_alone: bool = False


@dataclass
class Names:
    in_line: list[tuple[str, ...]]
    weight: dict[str, float]
    """Names that protected messages hold are left out: they stay anyway."""
    heat: dict[str, float]
    """From 0 to 1: how much the latest work is about each word. Plain words count here too."""
    words_in_line: list[list[str]]


def weigh_names(view: View, material: Material, temperament: Temperament) -> Names:
    words = [_WORD.findall(text) for text in material.texts]
    sources = [
        (
            p.age,
            p.source in ("request", "answer", "remark", "argument"),
            set(chain(*words[p.lines.start : p.lines.stop])),
        )
        for p in material.passages
    ]
    newest = len(view.context.transcript.steps)
    protected: set[str] = set()
    for message in view.context.transcript.messages:
        if message in view.critical:
            found = _words_of(message)
            protected |= found
            if message.role != "system":
                sources.append((newest - view.context.step_numbers[message], message.kind != "result", found))
    vocabulary = set().union(*(found for _, _, found in sources))
    parts_of = {word: _parts(word, vocabulary) for word in vocabulary | protected if _is_name(word)}

    sightings: dict[str, _Sightings] = {}
    for age, is_used, found in sorted(sources, key=lambda source: source[0]):
        for word in found.union(*(parts_of[word] for word in found if word in parts_of)):
            seen = sightings.get(word) or sightings.setdefault(word, _Sightings(age))
            seen.passages += 1
            seen.stands_alone = seen.stands_alone or word in found
            if is_used:
                seen.last_used = age if not seen.uses else seen.last_used
                seen.uses += 1

    names = set(chain(*parts_of.values())) - set(chain(*(parts_of.get(word, ()) for word in protected)))
    weight = {name: _weight(name, sightings[name], temperament) for name in names}
    rare = max(3, _RARE_IN_PASSAGES * len(sources))
    heat = {
        word: temperament.freshness(seen.last_used) ** 2
        * min(1, rare / seen.passages / 2)
        * (1 if word in parts_of else 0.4)
        for word, seen in sightings.items()
        if seen.uses and seen.passages > seen.uses and (word in parts_of or len(word) > 5)
    }
    kept_parts = {word: tuple(part for part in parts if part in weight) for word, parts in parts_of.items()}
    return Names([_names_in(line, kept_parts) for line in words], weight, heat, words)


def _words_of(message: Message) -> set[str]:
    return {word for part in message.parts for text in texts_of(part).values() for word in _WORD.findall(text)}


def _names_in(words: Iterable[str], parts_of: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([part for word in words if word in parts_of for part in parts_of[word]]))


def _is_name(word: str) -> bool:
    if word.isalpha():
        return not word.islower() and not word.isupper() and not word.istitle() and word.isascii()
    return bool(_CODE_LIKE.search(word) or _FIGURE.fullmatch(word))


def _parts(word: str, vocabulary: set[str]) -> tuple[str, ...]:
    """The name and the names inside it: whoever has `src/app.py` has `app.py` too."""
    parts = [word]
    if not _FIGURE.fullmatch(word):
        for separator in _SEPARATOR.finditer(word):
            parts += (piece for piece in (word[: separator.start()], word[separator.end() :]) if piece in vocabulary)
        parts += (word.rpartition("/")[2], *_SEPARATOR.split(word))
    return tuple(part for part in dict.fromkeys(parts) if len(part) > 3 and _is_name(part))


def _weight(name: str, seen: _Sightings, temperament: Temperament) -> float:
    """What the agent or the user has used is far more likely to come up again than what a tool merely showed."""
    weight = P["seen"] * temperament.freshness(seen.last_seen / P["seenlife"]) * seen.passages ** P["spread"] * 0.5
    if seen.uses:
        weight += P["used"] * temperament.freshness(seen.last_used / P["usedlife"]) * seen.uses ** P["rep"]
    if not seen.stands_alone:
        weight *= P["partw"]
    if _FIGURE.fullmatch(name):
        return weight * 0.15
    return weight * 0.3 if not seen.uses and _HASH.fullmatch(name) else weight
