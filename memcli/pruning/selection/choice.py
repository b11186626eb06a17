"""Keeping the highest scores that fit a budget."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from memcli.analysis import weights as purposes
from memcli.analysis.tokens import FRAMING_TOKENS
from memcli.analysis.weights import Weights
from memcli.model import Part
from memcli.model.markers import BARE_TOKENS, LEGEND_TOKENS, MARKER_SHARE, MARKER_TOKENS, find_cut
from memcli.pruning.edits import Block, Edit
from memcli.pruning.selection.candidates import Candidates
from memcli.pruning.selection.features import doublings
from memcli.pruning.selection.layout import lay_out
from memcli.pruning.selection.pieces import Intact, Piece, Selection, Text
from memcli.pruning.selection.ranking import rank
from memcli.pruning.view import View

_REDUNDANT = (
    purposes.DUPLICATE,
    purposes.POLLED,
    purposes.SUPERSEDED,
    purposes.RESOLVED,
    purposes.REMINDER,
    purposes.OLD_TEMPLATE,
)
_KEPT_WHOLE = (purposes.INSTRUCTIONS, purposes.REFERENCED, purposes.FETCHED, purposes.USER_IMAGE)
_LARGE_TOKENS = 1500
"""A larger part may be shortened in a step that otherwise stays intact. So may a redundant one of a tenth the size."""
_CLOSE_ENOUGH = 0.99


def fit(view: View, budget: int, weights: Weights) -> list[Edit]:
    """The edits that get as near to `budget` as is allowed."""
    if view.context.total <= budget:
        return []
    dropped = view.drop_thinking("earlier thinking")
    if thinking := _only_thinking(view, dropped, budget):
        return thinking
    if (room := budget - view.least_tokens) <= 0:
        return view.deepest_cut()
    candidates = Candidates(view, budget)
    intact = list(_intact(view, weights, candidates.open_todo_call, budget))
    large = {item.block: item.large_parts for item in intact if item.part is None}
    ranked = rank(candidates.pieces, intact, [message.text for message in view.critical], weights, 2 * room)

    @cache
    def proposal(tokens: int) -> list[Edit]:
        selection = _Chooser(view, large, tokens, budget).choose(ranked)
        return [*dropped, *lay_out(view, candidates.texts, large, selection)]

    size = cache(lambda tokens: view.size_after(proposal(tokens)))
    if size(0) > budget:
        return view.deepest_cut()
    while size(room) < budget * _CLOSE_ENOUGH and room < 2 * view.context.total:
        room += 2 * (budget - size(room)) + room // 20
    return proposal(_longest_fit(size, 0, room, budget))


def _intact(view: View, weights: Weights, todo_call: Part | None, budget: int) -> Iterator[Intact]:
    """A step's score falls with its distance from the end, so that spare room goes to the newest steps."""
    context = view.context
    distance = 0

    def score_at(tokens: int) -> float:
        # Below the least score the order still matters, and so the fall goes on, but slowly.
        falling = weights.intact + weights.distance * doublings(tokens, 1000)
        return max(falling, weights.least_intact + (falling - weights.least_intact) / 100)

    wanted = {
        context.message_of[part]
        for part, rating in context.ratings.items()
        if rating.purpose in _KEPT_WHOLE or part is todo_call
    }
    for block in reversed(view.blocks):
        if distance > 20 * budget and block.is_removable and wanted.isdisjoint(block.messages):
            continue  # No unbroken run reaches this far.
        parts = [p for m in block.messages if m not in view.critical for p in m.parts if not p.signed]
        if not parts or block.messages[0].kind == "digest":
            continue
        sizes = {part: context.tokens.of_part(part) for part in parts}
        ratings = {part: context.ratings.get(part) for part in parts}
        redundant = {part for part, rating in ratings.items() if rating and rating.purpose in _REDUNDANT}
        large = [
            part
            for part in parts
            if part in view.editable
            and not part.tool
            and (
                part.media_tokens
                or sizes[part] > _LARGE_TOKENS / (10 if part in redundant or not block.is_removable else 1)
            )
        ]
        tokens = FRAMING_TOKENS * len(block.messages) + sum(sizes[part] for part in parts if part not in large)
        whole = max((r.score for r in ratings.values() if r and r.purpose in _KEPT_WHOLE), default=0)
        whole = max(whole, weights.todo_call * (todo_call in sizes))
        distance += min(tokens, _LARGE_TOKENS) + _LARGE_TOKENS * len(set(large) - redundant)
        own = max(score_at(distance + 2 * max(tokens - _LARGE_TOKENS, 0)), whole)
        markers = sum(part in large or find_cut(part.text) is not None for part in parts)
        yield Intact(block, None, tokens, own, large, bool(whole) or tokens > _LARGE_TOKENS, markers)
        for part in large:
            rating = ratings[part]
            if rating and (part in redundant or rating.purpose in _KEPT_WHOLE):
                yield Intact(block, part, sizes[part], min(rating.score, own))
            else:
                yield Intact(block, part, sizes[part], min(score_at(distance + 2 * sizes[part]), own))


class _Chooser:
    """Works with estimates. `fit` measures what comes of them, and corrects the room."""

    def __init__(self, view: View, large: dict[Block, Sequence[Part]], room: int, budget: int) -> None:
        self._large, self._room, self._least = large, float(room), (1 - _CLOSE_ENOUGH) * budget / 4
        for_digests = max(
            budget * MARKER_SHARE / 2, LEGEND_TOKENS + MARKER_TOKENS + BARE_TOKENS * len(view.context.tasks)
        )
        self._stubs = max(int((budget * MARKER_SHARE - for_digests) / MARKER_TOKENS), 1)
        """How many more excerpts the allowance for markers has room for."""
        self._chosen = Selection(blocks={block for block in view.blocks if not block.is_removable})
        self._tokens = view.context.tokens
        self._has_gap = False
        """Whether a step did not fit, after which no older one stays."""
        self._spent: Counter[Block | Part] = Counter()

    def choose(self, ranked: list[Intact | Piece]) -> Selection:
        for item in ranked:
            if self._room < self._least:
                break
            if isinstance(item, Piece):
                self._take_piece(item)
            else:
                self._take_intact(item)
        return self._chosen

    def _take_intact(self, item: Intact) -> None:
        chosen = self._chosen
        if item.part:
            cost = item.tokens - self._spent[item.part] - MARKER_TOKENS
            if item.block in chosen.blocks and item.part not in chosen.parts and cost <= self._room:
                chosen.parts.add(item.part)
                self._room, self._stubs = self._room - cost, self._stubs + 1
        elif item.block not in chosen.blocks and (item.is_optional or not self._has_gap):
            # With no markers left to spend, a step stays whole or not at all.
            whole = item.large_parts if item.markers > self._stubs else ()
            cost = item.tokens - self._spent[item.block] + MARKER_TOKENS * (len(item.large_parts) - len(whole))
            cost += sum(self._tokens.of_part(part) - self._spent[part] for part in whole)
            if cost <= self._room and item.markers - len(whole) <= self._stubs:
                chosen.blocks.add(item.block)
                chosen.parts.update(whole)
                self._room, self._stubs = self._room - cost, self._stubs - item.markers + len(whole)
            elif not item.is_optional:
                self._has_gap = True

    def _take_piece(self, piece: Piece) -> None:
        if self._is_there(piece.text):
            return
        new: dict[Text, set[int]] = {}
        pending, seen = [piece], {piece}
        for needed in pending:
            missing = set(needed.segments).difference(self._chosen.segments.get(needed.text, ()))
            if missing and not self._is_there(needed.text):
                new.setdefault(needed.text, set()).update(missing)
                pending += (other for other in needed.needs if other not in seen)
                seen.update(needed.needs)
        costs = {text: self._cost(text, indexes) for text, indexes in new.items()}
        if sum(costs.values()) <= self._room:
            for text, indexes in new.items():
                self._chosen.segments.setdefault(text, set()).update(indexes)
                self._room -= costs[text]
                self._spent[
                    text.part if text.part and text.part in self._large.get(text.block, ()) else text.block
                ] += round(costs[text])

    def _is_there(self, text: Text) -> bool:
        """Whether it stays whole with its step."""
        if text.block not in self._chosen.blocks:
            return False
        return text.part not in self._large.get(text.block, ()) or text.part in self._chosen.parts

    def _cost(self, text: Text, indexes: set[int]) -> float:
        around = 2 * FRAMING_TOKENS if text.style == "request" else 3
        return sum(len(text.segments[index]) for index in indexes) * text.tokens_per_char + around


def _only_thinking(view: View, edits: list[Edit], budget: int) -> list[Edit]:
    """The oldest signed thinking, if that is enough. Any other edit would invalidate all that follows it."""
    at_most = sum(view.context.tokens.of_part(part) + FRAMING_TOKENS for part in view.context.signed)
    if view.context.total - at_most > budget or view.size_after(edits) > budget:
        return []
    kept = _longest_fit(cache(lambda count: view.size_after(edits[: len(edits) - count])), 0, len(edits), budget)
    return edits[: len(edits) - kept]


def _longest_fit(size: Callable[[int], int], low: int, high: int, budget: int) -> int:
    """The largest count that fits, or near it, given that `low` does.

    `size` should be cached. It is costly and grows smoothly, so each guess lies on the line through the last two.
    """
    if size(high) <= budget:
        return high
    aim = budget * (1 + _CLOSE_ENOUGH) / 2
    earlier, latest = low, high
    while high - low > max(1, high // 500) and size(low) < budget * _CLOSE_ENOUGH:
        rise = size(latest) - size(earlier)
        guess = round(latest + (aim - size(latest)) * (latest - earlier) / rise) if rise else low
        earlier, latest = latest, guess if low < guess < high else (low + high) // 2
        low, high = (latest, high) if size(latest) <= budget else (low, latest)
    return low
