"""The names in a transcript (identifiers, paths, ids, figures) and how likely each is to be needed again."""

import re
from collections import Counter
from collections.abc import Sequence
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
_INCIDENTAL = re.compile(r"(?=.*\d)[0-9a-f-]{6,}|.*(?:node_modules|site-packages|__pycache__)/.*")
"""Hashes, and the files of dependencies."""
_SEPARATOR = re.compile(r"[./]")

_USED, _SHOWN = 70, 1.7
"""A name in the newest step, if the agent or the user has used it, and if a tool has only shown it."""
_FRAGMENT, _UNUSED_INCIDENTAL, _NUMBER = 0.2, 0.15, 0.15
"""Factors for a name only seen inside longer ones, for incidental ones, and for figures and dates."""
_COMMON_SHARE = 0.05
"""A word in more of the texts than this says less and less about what the work is on."""


@dataclass
class Names:
    in_line: list[dict[str, None]]
    weight: dict[str, float]
    """Names that protected messages hold are left out: they stay anyway."""
    heat: list[float]
    """From 0 to 1: how much the latest work is about the words of each line. Plain words count here too."""


class _Sightings:
    """How often, and how recently, words were seen at all, and used by the agent or the user."""

    def __init__(self) -> None:
        self.seen: Counter[str] = Counter()
        self.used: Counter[str] = Counter()
        self.last_seen: dict[str, int] = {}
        self.last_used: dict[str, int] = {}

    def add(self, words: set[str], age: int, is_used: bool) -> None:
        """Texts come oldest first."""
        ages = dict.fromkeys(words, age)
        self.seen.update(words)
        self.last_seen |= ages
        if is_used:
            self.used.update(words)
            self.last_used |= ages


def weigh_names(view: View, material: Material, temperament: Temperament) -> Names:
    words = list(map(_WORD.findall, material.readable))
    texts = [
        (p.age, p.part.kind != "result" and p.source != "notice", set(chain(*words[p.lines.start : p.lines.stop])))
        for p in material.passages
    ]
    newest = len(view.context.transcript.steps)
    protected: set[str] = set()
    for message in view.context.transcript.messages:
        if message in view.critical:
            protected |= (found := _words_of(message))
            if message.role != "system":
                texts.append((newest - view.context.step_numbers[message], message.kind != "result", found))
    vocabulary = set().union(*(found for _, _, found in texts))
    parts_of = {word: _parts(word, vocabulary) for word in filter(_is_name, vocabulary | protected)}

    sightings = _Sightings()
    for age, is_used, found in sorted(texts, key=lambda text: -text[0]):
        sightings.add(found.union(*map(parts_of.__getitem__, found & parts_of.keys())), age, is_used)
    names = set(chain(*parts_of.values())) - set(chain(*map(parts_of.__getitem__, protected & parts_of.keys())))
    weight = {name: _weight(name, sightings, temperament) * (1 if name in vocabulary else _FRAGMENT) for name in names}

    rare = max(1.5, _COMMON_SHARE * len(texts))
    heat = {
        word: temperament.freshness(age) ** 2 * min(1, rare / sightings.seen[word]) * (1 if word in parts_of else 0.4)
        for word, age in sightings.last_used.items()
        if word in parts_of or len(word) > 5
    }
    unkept = {word: [part for part in parts if part in weight] for word, parts in parts_of.items()}
    in_line = [{name: None for word in line if word in unkept for name in unkept[word]} for line in words]
    return Names(in_line, weight, [max([heat[word] for word in line if word in heat], default=0.0) for line in words])


def _words_of(message: Message) -> set[str]:
    return {word for part in message.parts for text in texts_of(part).values() for word in _WORD.findall(text)}


def _is_name(word: str) -> bool:
    return bool(_CODE_LIKE.search(word) or _FIGURE.fullmatch(word))


def _parts(word: str, vocabulary: set[str]) -> Sequence[str]:
    """The name and the names inside it: whoever has `src/app.py` has `app.py` too."""
    if ("." not in word and "/" not in word) or _FIGURE.fullmatch(word):
        return (word,)
    parts = [word.rpartition("/")[2], *_SEPARATOR.split(word)]
    for separator in _SEPARATOR.finditer(word):
        parts += [piece for piece in (word[: separator.start()], word[separator.end() :]) if piece in vocabulary]
    return list(dict.fromkeys([word, *(part for part in parts if len(part) > 3 and _CODE_LIKE.search(part))]))


def _weight(name: str, sightings: _Sightings, temperament: Temperament) -> float:
    """What the agent or the user has used is far more likely to come up again than what a tool merely showed.

    If tools show it all the time as well, they are likely to show it again before it is needed.
    """
    seen, used = sightings.seen[name], sightings.used[name]
    weight: float = _SHOWN * seen**0.75
    if used:
        recency = temperament.freshness(sightings.last_used[name]) ** 0.25
        weight = max(weight, _USED * (used / seen) ** 0.5 * used**0.2 * recency)
    elif _INCIDENTAL.fullmatch(name):
        weight *= _UNUSED_INCIDENTAL
    recency = temperament.freshness(sightings.last_seen[name]) ** 0.8
    return float(weight * recency * (_NUMBER if _FIGURE.fullmatch(name) else 1))
