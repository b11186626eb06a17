"""Keeping the highest scores that fit a budget."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from memcli.analysis.tokens import FRAMING_TOKENS
from memcli.analysis.weights import Weights
from memcli.model import Part
from memcli.model.markers import MARKER_TOKENS
from memcli.pruning.edits import Block, Edit
from memcli.pruning.plan import GAP_TOKENS, LEAST_BARE_SAVING, LEAST_SAVING
from memcli.pruning.selection.candidates import Candidates
from memcli.pruning.selection.intact import intact_steps
from memcli.pruning.selection.layout import lay_out
from memcli.pruning.selection.pieces import Intact, Piece, Selection, Text
from memcli.pruning.selection.ranking import rank
from memcli.pruning.view import View

_CLOSE_ENOUGH = 0.99
_LINE_TOKENS = 3
"""What a kept piece costs besides its text: a gap before it, or the opening of its line."""


def fit(view: View, budget: int, weights: Weights) -> list[Edit]:
    """The edits that get within `budget`, or as near as is allowed. Room that only noise could fill stays empty."""
    if view.context.total <= budget:
        return []
    dropped = view.drop_thinking("earlier thinking")
    if thinking := _only_thinking(view, dropped, budget):
        return thinking
    room = budget - view.least_tokens
    if room <= 0:
        return view.deepest_cut()
    candidates = Candidates(view, budget)
    intact = list(intact_steps(view, weights, candidates.todos, budget))
    ranked = rank(candidates.pieces, intact, [message.text for message in view.critical], weights, 2 * room)

    @cache
    def proposal(tokens: int) -> list[Edit]:
        selection = _Chooser(view, candidates, tokens, budget).choose(ranked)
        return [*dropped, *lay_out(view, candidates.texts, selection)]

    @cache
    def size(tokens: int) -> int:
        return view.size_after(proposal(tokens)) if tokens else view.least_tokens

    while size(room) < budget * _CLOSE_ENOUGH and room < 2 * budget:
        room += 2 * (budget - size(room)) + room // 20
    room = _longest_fit(size, 0, room, budget)
    return proposal(room) if room else view.deepest_cut()


class _Chooser:
    """Works with estimates. `fit` measures what comes of them, and corrects the room."""

    def __init__(self, view: View, candidates: Candidates, room: int, budget: int) -> None:
        self._view, self._texts, self._steps = view, candidates.texts, candidates.steps
        self._room, self._least = float(room), (1 - _CLOSE_ENOUGH) * budget / 4
        self._chosen = Selection(blocks={block for block in view.blocks if not block.is_removable})
        self._tokens = Counter[Text]()
        """Of the segments that are chosen."""
        self._spent = {block: self._cost(block) for block in self._chosen.blocks}
        self._taken: set[Piece] = set()
        self._intact: set[Block] = set(self._chosen.blocks)
        self._has_gap = False
        """Whether a step did not fit, after which no older one stays intact."""

    def choose(self, ranked: list[Intact | Piece]) -> Selection:
        self._take(
            [self._steps[block] for block in self._view.blocks if block in self._intact and block in self._steps]
        )
        for item in ranked:
            if self._room < self._least:
                break
            if isinstance(item, Piece):
                self._take([item])
            elif item.is_addition:
                if item.block in self._intact:
                    self._take([], item)
            elif item.is_optional or not self._has_gap:
                if self._take([self._steps[item.block]] if item.block in self._steps else [], item):
                    self._intact.add(item.block)
                elif not item.is_optional:
                    self._has_gap = True
        return self._chosen

    def _take(self, pieces: list[Piece], intact: Intact | None = None) -> bool:
        """Take these with all that they need, if that fits."""
        chosen = self._chosen
        pieces = self._with_needs(pieces)
        segments: dict[Text, set[int]] = {}
        for piece in pieces:
            if piece.text.style != "step":
                segments.setdefault(piece.text, set()).update(
                    set(piece.segments) - chosen.segments.get(piece.text, set())
                )
        blocks = {piece.text.block for piece in pieces if piece.text.style == "step"}
        intact_blocks = {intact.block} if intact else set()
        blocks = (blocks | intact_blocks) - chosen.blocks
        parts = set(intact.parts if intact else ()) - chosen.parts
        tokens = {text: _tokens_of(text, indexes) for text, indexes in segments.items() if indexes}

        chosen.blocks |= blocks
        chosen.parts |= parts
        self._tokens.update(tokens)
        touched = blocks | {text.block for text in tokens} | intact_blocks
        costs = {block: self._cost(block) for block in touched}
        cost = sum(costs[block] - self._spent.get(block, 0) for block in touched)
        if cost > self._room:
            chosen.blocks -= blocks
            chosen.parts -= parts
            self._tokens.subtract(tokens)
            return False
        for text in tokens:
            chosen.segments.setdefault(text, set()).update(segments[text])
        self._room -= cost
        self._spent.update(costs)
        self._taken.update(pieces)
        return True

    def _with_needs(self, pieces: list[Piece]) -> list[Piece]:
        found = [piece for piece in pieces if piece not in self._taken]
        seen = set(found)
        for piece in found:
            for needed in piece.needs:
                if needed not in seen and needed not in self._taken:
                    seen.add(needed)
                    found.append(needed)
        return found

    def _cost(self, block: Block) -> int:
        """The tokens that the block takes with what is now chosen."""
        texts = self._texts.get(block, ())
        if block not in self._chosen.blocks:
            return sum(self._tokens[text] for text in texts)
        kept = {text.part: self._tokens[text] for text in reversed(texts) if self._tokens[text]}
        total = sum(self._tokens[text] for text in texts if text.note)
        for message in block.messages:
            total += FRAMING_TOKENS
            for part in message.parts:
                if not part.signed:
                    total += self._part_cost(part, kept.get(part, 0), message.role == "assistant")
        return total

    def _part_cost(self, part: Part, kept: int, is_assistants: bool) -> int:
        size = self._view.own_tokens(part)
        if part in self._chosen.parts or not self._view.can_shorten(part):
            return size
        least_saving, marker = (LEAST_BARE_SAVING, GAP_TOKENS) if is_assistants else (LEAST_SAVING, MARKER_TOKENS)
        return kept + marker if size - kept > least_saving else size


def _tokens_of(text: Text, indexes: Iterable[int]) -> int:
    return round(sum(len(text.segments[index]) for index in indexes) * text.tokens_per_char) + _LINE_TOKENS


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
        if not low < guess < high:
            guess = (low + high) // 2
        earlier, latest = latest, guess
        if size(guess) <= budget:
            low = guess
        else:
            high = guess
    return low
