"""From features to scores. Two features depend on what ranks higher: new names, and repeated lines."""

import heapq
from collections.abc import Iterable, Sequence
from math import log2

from memcli.analysis.weights import Weights
from memcli.model import Part
from memcli.pruning.edits import Block
from memcli.pruning.selection.features import line_keys
from memcli.pruning.selection.names import Names
from memcli.pruning.selection.pieces import Intact, Piece

_LONGEST_CHARS = 5000
_MEANINGFUL = 0.72
"""What ranks this high by its meaning gains nothing from a name."""
_NEGLIGIBLE = 0.003
_TYPICAL_TOKENS = 60
_MOST_NAMES = 8
_WITHOUT_DIGITS = str.maketrans("123456789", "0" * 9)
_NEWS = ("state", "changed_file", "replied_to")
"""Pieces with these features matter even if all their words have been said."""


def rank(
    pieces: Sequence[Piece], intact: Sequence[Intact], protected: Sequence[str], weights: Weights, tokens: int
) -> list[Intact | Piece]:
    """The highest score first, exactly so for the first `tokens`. `protected` is the text that stays anyway.

    A piece's score can only fall as others are ranked ahead of it, so it is worked out again when it comes to the top.
    """
    pieces = [piece for piece in reversed(pieces) if piece.base > 0]
    scorer = _Scorer(pieces, protected, weights)
    large = {part for item in intact for part in item.large_parts}
    inside: dict[Block | Part, list[Piece]] = {}
    for piece in pieces:
        part = piece.text.part
        if piece.text.style != "names":
            inside.setdefault(part if part and part in large else piece.text.block, []).append(piece)
    # Among equals a step goes before its own large parts, and a newer piece before an older one.
    items: list[Intact | Piece] = [*intact, *pieces]
    queue = [(-item.score, number) for number, item in enumerate(items)]
    heapq.heapify(queue)
    ranked: list[Intact | Piece] = []
    room = float(tokens)
    while queue and room > 0:
        item = items[number := heapq.heappop(queue)[1]]
        if isinstance(item, Piece):
            item.score = scorer.score(item)
            if queue and item.score < -queue[0][0] - _NEGLIGIBLE:
                heapq.heappush(queue, (-item.score, number))
                continue
        size = item.tokens if isinstance(item, Intact) else len(item.content) * item.text.tokens_per_char
        ranked.append(item)
        if size < room / 2:  # Anything larger may well not be kept.
            room -= size
            scorer.take(inside.get(item.part or item.block, ()) if isinstance(item, Intact) else [item, *item.needs])
    rest = (items[number] for _, number in sorted(queue))
    return [item for item in (*ranked, *rest) if isinstance(item, Intact) or item.segments]


class _Scorer:
    """Gives each piece the highest score that it can have, and then a lower one as others are taken."""

    def __init__(self, pieces: Sequence[Piece], protected: Sequence[str], weights: Weights) -> None:
        self._weights = weights
        self._contents = {
            p: text for p in pieces if p.text.style != "names" and len(text := p.content) <= _LONGEST_CHARS
        }
        self._names = names = Names(dict(reversed(self._contents.items())))
        self._known = {name for text in protected for name in names.in_text(text)}
        self._said = {line for text in protected for line in line_keys(text)}
        self._own: dict[Piece, float] = {}
        weight = vars(weights)
        for piece in pieces:
            if piece.text.style == "names":
                found = names.in_text(piece.text.segments[0]) if not piece.sources else set[str]()
                found = found.union(*(names.of_piece.get(source, ()) for source in piece.sources))
                piece.text.segments = names.best_first(found - self._known)[: 4 * _MOST_NAMES]
                piece.segments = ()
            elif piece.text.style != "request" and piece.text.style != "prose" and piece in self._contents:
                piece.features["current"] = names.currency(piece)
            self._own[piece] = piece.base + sum([weight[name] * value for name, value in piece.features.items()])
            piece.score = self.score(piece, at_best=True)
            piece.segments = () if piece.text.style == "names" else piece.segments

    def take(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            is_list = piece.text.style == "names"
            self._known.update(
                map(piece.text.segments.__getitem__, piece.segments) if is_list else self._names.of_piece.get(piece, ())
            )
            self._said.update(self._lines(piece))

    def score(self, piece: Piece, *, at_best: bool = False) -> float:
        weights, own, style = self._weights, self._own[piece], piece.text.style
        if style == "names":
            listed = piece.text.segments
            piece.segments = [index for index, name in enumerate(listed) if name not in self._known][:_MOST_NAMES]
            new: Iterable[str] = [listed[index] for index in piece.segments]
            chars = len(piece.content) + 2 * len(piece.segments)
        elif piece in self._contents and (style != "request" or "pasted" in piece.features):
            new, chars = self._names.of_piece[piece] - self._known, len(self._contents[piece])
        else:
            return own
        is_news, is_run = any(map(piece.features.get, _NEWS)), "run" in piece.features
        is_plain = is_run or (style in ("record", "names") and not is_news)
        worth = sum(map(self._names.worth, new)) * _TYPICAL_TOKENS / (chars * piece.text.tokens_per_char + 10)
        total = own + weights.new_names * log2(1 + worth) * (1 if is_plain else min(max(_MEANINGFUL - own, 0) * 5, 1))
        if not (at_best or is_news) and ((lines := self._lines(piece)) or is_run):
            new_chars = sum(map(len, set(lines) - self._said))
            total += weights.repeated * (
                1 - new_chars / chars if is_run else (1 - new_chars / sum(map(len, lines))) ** 2
            )
        ceiling = max(weights.most_for_text, piece.base - 0.1)
        return ceiling + (total - ceiling) / 3 if is_plain and total > ceiling else total

    def _lines(self, piece: Piece) -> list[str]:
        """In a command's output, lines that differ only in their numbers are the same routine line."""
        content = self._contents.get(piece, "")
        is_log = piece.features.get("not_file_text") and not piece.features.get("in_hand")
        return line_keys(content.translate(_WITHOUT_DIGITS) if is_log else content)
