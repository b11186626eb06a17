"""From features to scores. Two features depend on what ranks higher: new names, and repeated lines."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from math import log2

from memcli.analysis.weights import Weights
from memcli.model import Part
from memcli.pruning.edits import Block
from memcli.pruning.selection.features import line_keys
from memcli.pruning.selection.pieces import Intact, Piece

_WORD = re.compile(r"\w[\w./-]{3,200}\w")
_CODE_LIKE = re.compile(r"[_/]|\w\.\w|[a-z][A-Z]|[A-Za-z]\d")
_INCIDENTAL = re.compile(r"[\d./-]+$|[0-9a-f-]{12,}$|.*(?:node_modules|site-packages|__pycache__)/")
_LONGEST_CHARS = 5000
_ONLY_SHOWN = 0.04
"""A name that a tool has only shown counts for this much of one that the agent or the user has used."""
_MEANINGFUL, _NEGLIGIBLE = 0.72, 0.003
_TYPICAL_TOKENS = 60
_WITHOUT_DIGITS = str.maketrans("123456789", "0" * 9)
_CURRENT_STEPS = 6
_NEWS = ("state", "changed_file", "replied_to")


def rank(
    pieces: Sequence[Piece], intact: Sequence[Intact], protected: Iterable[str], weights: Weights, tokens: int
) -> list[Intact | Piece]:
    """The highest score first, exactly so for the first `tokens`. `protected` is the text that stays anyway.

    A piece's score can only fall as others are ranked ahead of it, so it is worked out again when it comes to the top.
    """
    contents = {
        piece: content for piece in pieces if piece.base > 0 and len(content := piece.content) <= _LONGEST_CHARS
    }
    names, weight = _Names(contents), vars(weights)
    known = {name for text in protected for name in names.in_text(text)}
    said: set[str] = set()
    inside: dict[Block | Part, list[Piece]] = {}
    large = {part for item in intact for part in item.large_parts}
    for piece in contents:
        if piece.text.style in ("quoted", "record"):
            piece.features["current"] = names.currency(piece)
        part = piece.text.part
        inside.setdefault(part if part and part in large else piece.text.block, []).append(piece)
    own = {p: p.base + sum([weight[name] * value for name, value in p.features.items()]) for p in pieces if p.base > 0}

    @cache
    def keys(piece: Piece) -> list[str]:
        """In a run, lines that differ only in their numbers are the same routine line."""
        content = contents.get(piece, "")
        return line_keys(
            content.translate(_WITHOUT_DIGITS)
            if "run" in piece.features and not piece.features.get("near_edit")
            else content
        )

    def score(piece: Piece, *, at_best: bool = False) -> float:
        if piece.text.style == "request" or piece not in contents:
            return own[piece]
        worth = sum(map(names.worth.__getitem__, names.of_piece[piece] - known)) * _TYPICAL_TOKENS
        # What already ranks by its meaning gains little from a name.
        headroom = min(max(_MEANINGFUL - own[piece], 0) * 5, 1)
        new_names = log2(1 + worth / (len(contents[piece]) * piece.text.tokens_per_char + 10)) * headroom
        is_news = any(map(piece.features.get, _NEWS))
        lines = [] if at_best or is_news else keys(piece)
        repeated = (1 - len(set(lines) - said) / len(lines)) ** 2 if lines else 0
        total = own[piece] + weights.new_names * new_names + weights.repeated * repeated
        is_plain = "run" in piece.features or (piece.text.style == "record" and not is_news)
        ceiling = max(weights.most_for_text, piece.base - 0.1)
        return ceiling + (total - ceiling) / 5 if is_plain and total > ceiling else total

    # Among equals a step goes before its own large parts, and a newer piece before an older one.
    items: list[Intact | Piece] = [*intact, *reversed(own)]
    queue = [(-(i.score if isinstance(i, Intact) else score(i, at_best=True)), n) for n, i in enumerate(items)]
    heapq.heapify(queue)
    ranked: list[Intact | Piece] = []
    room = float(tokens)
    while queue and room > 0:
        item = items[number := heapq.heappop(queue)[1]]
        if isinstance(item, Piece):
            item.score = score(item)
            if queue and item.score < -queue[0][0] - _NEGLIGIBLE:
                heapq.heappush(queue, (-item.score, number))
                continue
        size = item.tokens if isinstance(item, Intact) else len(item.content) * item.text.tokens_per_char
        ranked.append(item)
        if size < room / 2:  # Anything larger may well not be kept.
            room -= size
            for piece in inside.get(item.part or item.block, ()) if isinstance(item, Intact) else [item, *item.needs]:
                known.update(names.of_piece.get(piece, ()))
                said.update(keys(piece))
    return ranked + [items[number] for _, number in sorted(queue)]


class _Names:
    """Identifiers, paths and ids, with how often and how lately each was used, as against only shown by a tool."""

    def __init__(self, contents: dict[Piece, str]) -> None:
        self._parts: dict[str, tuple[str, ...]] = {}
        self.of_piece = {piece: self.in_text(content) for piece, content in contents.items()}
        seen: Counter[str] = Counter()
        used: Counter[str] = Counter()
        last_used: dict[str, int] = {}
        for piece, names in self.of_piece.items():
            seen.update(names)
            if piece.text.style != "quoted" or piece.text.part is None:
                used.update(names)
                last_used.update(dict.fromkeys(names, piece.text.age_steps))
        self.worth = {name: (used[name] or _ONLY_SHOWN**2 * count) ** 0.5 for name, count in seen.items()}
        self._currency = {
            name: min(1, 4 / seen[name] ** 0.7) / (1 + age / _CURRENT_STEPS) for name, age in last_used.items()
        }

    def in_text(self, text: str) -> set[str]:
        words = set(_WORD.findall(text))
        for word in words.difference(self._parts):
            self._parts[word] = _names_in(word)
        return set().union(*map(self._parts.__getitem__, words))

    def currency(self, piece: Piece) -> float:
        return max(map(self._currency.__getitem__, self.of_piece[piece] & self._currency.keys()), default=0)


def _names_in(word: str) -> tuple[str, ...]:
    """Whoever has `src/app.py` has `app.py` too, and `cart.totalPrice` has `totalPrice`."""
    if not _CODE_LIKE.search(word) or _INCIDENTAL.match(word):
        return ()
    last = word.rpartition("/")[2]
    return tuple({word, *(part for part in (last, *last.split(".")) if _CODE_LIKE.search(part))})
