"""From features to scores. Two features depend on what ranks higher: new names, and repeated lines."""

import heapq
from collections.abc import Iterable, Sequence
from math import log2

from memcli.analysis.weights import Weights
from memcli.model import Part
from memcli.pruning.selection.features import line_keys
from memcli.pruning.selection.names import Names
from memcli.pruning.selection.pieces import Intact, Piece

_LONGEST_CHARS = 20_000
_MEANINGFUL = 0.72
"""What ranks this high by its meaning gains nothing from a name."""
_NEGLIGIBLE = 0.003
_TYPICAL_TOKENS = 60
_WITHOUT_DIGITS = str.maketrans("123456789", "0" * 9)
_NONE = frozenset[str]()
_NEWS = ("state", "changed_file", "replied_to", "identifier")
"""Pieces with these features matter even if all their words have been said."""


def rank(
    pieces: Sequence[Piece], intact: Sequence[Intact], protected: Sequence[str], weights: Weights, tokens: int
) -> list[Intact | Piece]:
    """The highest score first, exactly so for the first `tokens`. `protected` is the text that stays anyway.

    A piece's score can only fall as others are ranked ahead of it, so it is worked out again when it comes to the top.
    """
    pieces = [piece for piece in reversed(pieces) if piece.base > 0]
    scorer = _Scorer(pieces, protected, weights)
    inside: dict[Part | None, list[Piece]] = {}
    for piece in pieces:
        inside.setdefault(piece.text.part, []).append(piece)
    # Among equals a step goes before its own large parts, and a newer piece before an older one.
    items: list[Intact | Piece] = [*intact, *pieces]
    queue = [(-item.score, number) for number, item in enumerate(items)]
    heapq.heapify(queue)
    ranked: list[Intact | Piece] = []
    room = float(tokens)
    while queue and room > 0:
        _, number = heapq.heappop(queue)
        item = items[number]
        if isinstance(item, Piece):
            item.score = scorer.score(item)
            if queue and item.score < -queue[0][0] - _NEGLIGIBLE:
                heapq.heappush(queue, (-item.score, number))
                continue
            size, shown = len(item.content) * item.text.tokens_per_char, [item, *item.needs]
        else:
            size, shown = item.tokens, [piece for part in item.parts for piece in inside.get(part, ())]
        ranked.append(item)
        if size < room / 2:  # Anything larger may well not be kept.
            room -= size
            scorer.take(shown)
    ranked += (items[number] for _, number in sorted(queue))
    return [item for item in ranked if isinstance(item, Intact) or item.score >= weights.least]


class _Scorer:
    """Gives each piece the highest score that it can have, and then a lower one as others are taken."""

    def __init__(self, pieces: Sequence[Piece], protected: Sequence[str], weights: Weights) -> None:
        self._weights = weights
        contents = ((piece, piece.content) for piece in pieces)
        self._contents = {piece: text for piece, text in contents if len(text) <= _LONGEST_CHARS}
        self._names = names = Names({p: text for p, text in reversed(self._contents.items()) if p.text.is_near})
        self._known = {name for text in protected for name in names.in_text(text)}
        self._said = {line for text in protected for line in line_keys(text)}
        self._keys: dict[Piece, list[str]] = {}
        self._fixed: dict[Piece, float] = {}
        """The score that does not depend on other pieces."""
        weight = vars(weights)
        for piece in pieces:
            if piece.text.style not in ("message", "prose") and piece in names.of_piece:
                piece.features["current"] = names.currency(piece)
            gains = [weight[name] * value for name, value in piece.features.items() if name != "focus"]
            self._fixed[piece] = piece.base + sum(gains)
            piece.score = self.score(piece, at_best=True)

    def take(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            self._known.update(self._names.of_piece.get(piece, ()))
            self._said.update(self._lines(piece))

    def score(self, piece: Piece, *, at_best: bool = False) -> float:
        return self._usual_score(piece, at_best) + self._weights.focus * piece.features.get("focus", 0)

    def _usual_score(self, piece: Piece, at_best: bool) -> float:
        weights, fixed, style = self._weights, self._fixed[piece], piece.text.style
        if piece not in self._contents or (style == "message" and not (piece.shape or "pasted" in piece.features)):
            return fixed
        new, chars = self._names.of_piece.get(piece, _NONE) - self._known, len(self._contents[piece])
        is_news = any(map(piece.features.get, _NEWS))
        is_plain = not is_news and (bool(piece.shape) or style in ("record", "step"))
        total = fixed if new or not piece.features.get("identifier") else 0
        if new:
            worth = sum(map(self._names.worth, new)) * _TYPICAL_TOKENS / (chars * piece.text.tokens_per_char + 10)
            share = 1 if is_plain else min(max(_MEANINGFUL - fixed, 0) * 5, 1)
            total += weights.new_names * log2(1 + worth) * share
        if not (at_best or is_news or style == "step"):
            total += weights.repeated * self._repeated(piece, chars)
        ceiling = max(weights.most_for_text, piece.base - 0.1)
        return ceiling + (total - ceiling) / 5 if is_plain and total > ceiling else total

    def _repeated(self, piece: Piece, chars: int) -> float:
        lines = self._lines(piece)
        new_chars = sum(map(len, set(lines) - self._said))
        if piece.shape == "lines" and not piece.features.get("short"):
            return 1 - new_chars / chars
        return (1 - new_chars / sum(map(len, lines))) ** 2 if lines else 0

    def _lines(self, piece: Piece) -> list[str]:
        """In a log, lines that differ only in their numbers are the same routine line."""
        if piece not in self._keys:
            content = self._contents.get(piece, "")
            self._keys[piece] = line_keys(content.translate(_WITHOUT_DIGITS) if piece.shape == "lines" else content)
        return self._keys[piece]
