"""Identifiers, paths and ids, and how likely each is to be needed again."""

import re
from collections import Counter

from memcli.pruning.selection.features import COLOUR
from memcli.pruning.selection.pieces import Piece

_WORD = re.compile(r"\w[\w./-]{3,200}\w")
_CODE_LIKE = re.compile(r"[_/]|\w\.\w|[a-z][A-Z]|[A-Za-z]\d")
_INCIDENTAL = re.compile(
    r"v?[\d./-]+(?:[a-zZ]{0,2}|[To]\d+)$|[0-9a-f-]{12,}$|.*(?:node_modules|site-packages|__pycache__)/"
)
_ONLY_SHOWN = 0.04
"""A name that a tool has only shown counts for this much of one that the agent or the user has used."""
_CURRENT_STEPS = 6


class Names:
    """A name that the agent or the user has used is worth far more than one that a tool has only shown."""

    def __init__(self, contents: dict[Piece, str]) -> None:
        self._parts: dict[str, tuple[str, ...]] = {}
        self.of_piece = {piece: self.in_text(content) for piece, content in contents.items()}
        seen: Counter[str] = Counter()
        used: Counter[str] = Counter()
        last_used: dict[str, int] = {}
        for piece, names in self.of_piece.items():
            seen.update(names)
            if piece.text.style != "quoted":
                used.update(names)
                last_used.update(dict.fromkeys(names, piece.text.age_steps))
        self._worth = {name: (used[name] or _ONLY_SHOWN**2 * min(count, 8) ** 2) ** 0.5 for name, count in seen.items()}
        self._currency = {
            name: min(1, 4 / seen[name] ** 0.7) / (1 + age / _CURRENT_STEPS) for name, age in last_used.items()
        }

    def in_text(self, text: str) -> set[str]:
        words = set(_WORD.findall(COLOUR.sub("", text) if "\x1b" in text else text))
        for word in words.difference(self._parts):
            self._parts[word] = _names_in(word)
        return set().union(*map(self._parts.__getitem__, words))

    def worth(self, name: str) -> float:
        return float(self._worth.get(name, _ONLY_SHOWN))

    def currency(self, piece: Piece) -> float:
        return max(map(self._currency.__getitem__, self.of_piece[piece] & self._currency.keys()), default=0)


def _names_in(word: str) -> tuple[str, ...]:
    """Whoever has `src/app.py` has `app.py` too, and `cart.totalPrice` has `totalPrice`."""
    if not _CODE_LIKE.search(word) or _INCIDENTAL.match(word):
        return ()
    last = word.rpartition("/")[2]
    return tuple({word, *(part for part in (last, *last.split(".")) if _CODE_LIKE.search(part))})
