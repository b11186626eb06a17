"""The steps that may stay as they are: the newest, and those that hold something that is needed whole."""

from collections.abc import Iterator

from memcli.analysis import weights as purposes
from memcli.analysis.importance import Rating
from memcli.analysis.todos import TodoList
from memcli.analysis.tokens import FRAMING_TOKENS
from memcli.analysis.weights import Weights
from memcli.pruning.selection.features import doublings
from memcli.pruning.selection.pieces import Intact
from memcli.pruning.view import View

_NOISE = (
    purposes.DUPLICATE,
    purposes.POLLED,
    purposes.SUPERSEDED,
    purposes.EDITED,
    purposes.CHANGE,
    purposes.RESOLVED,
    purposes.REMINDER,
    purposes.OLD_TEMPLATE,
)
"""Text that is out of date or said again. The result of a change only echoes it."""
_KEPT_WHOLE = (purposes.INSTRUCTIONS, purposes.TEMPLATE, purposes.REFERENCED, purposes.FETCHED, purposes.USER_IMAGE)
_LARGE_TOKENS = 1500
"""A larger part may be shortened in a step that otherwise stays intact."""
_LARGE_NOISE_TOKENS = 150
"""The same for noise, and for any part of a step that stays whatever its score."""


def intact_steps(view: View, weights: Weights, todos: TodoList, budget: int) -> Iterator[Intact]:
    """A step's score falls with its distance from the end, so that spare room goes to the newest steps."""
    context = view.context
    distance = 0

    def score_at(tokens: int) -> float:
        # Below the least score the order still matters, and so the fall goes on, but slowly.
        falling = weights.intact + weights.distance * doublings(tokens, 1000)
        return max(falling, weights.least_intact + (falling - weights.least_intact) / 100)

    wanted = {part: rating.score for part, rating in context.ratings.items() if rating.purpose in _KEPT_WHOLE}
    if todos.unfinished:
        wanted[todos.changes[-1].call] = weights.todo_call
    wanted_messages = {context.message_of[part] for part in wanted}
    for block in reversed(view.blocks):
        if distance > 20 * budget and block.is_removable and wanted_messages.isdisjoint(block.messages):
            continue  # No unbroken run reaches this far.
        parts = [p for m in block.messages if m not in view.critical for p in m.parts if not p.signed]
        if not parts or block.messages[0].kind == "digest":
            continue
        sizes = {part: context.tokens.of_part(part) for part in parts}
        noise = {part for part in parts if _is_noise(context.ratings.get(part))}
        large = []
        for part in filter(view.can_shorten, parts):
            most = _LARGE_NOISE_TOKENS if part in noise or not block.is_removable else _LARGE_TOKENS
            if part.media_tokens or sizes[part] > most:
                large.append(part)
        small = [part for part in parts if part not in large]
        tokens = FRAMING_TOKENS * len(block.messages) + sum(map(sizes.__getitem__, small))
        own_worth = max(wanted.get(part, 0) for part in parts)
        distance += min(tokens, _LARGE_TOKENS) + _LARGE_TOKENS * len(set(large) - noise)
        score = max(score_at(distance + 2 * max(tokens - _LARGE_TOKENS, 0)), own_worth)
        yield Intact(block, small, tokens, score, is_optional=bool(own_worth) or tokens > _LARGE_TOKENS)
        for part in large:
            if part not in noise:
                worth = wanted.get(part) or score_at(distance + 2 * sizes[part])
                yield Intact(block, [part], sizes[part], min(worth, score), is_addition=True)


def _is_noise(rating: Rating | None) -> bool:
    return rating is not None and rating.purpose in _NOISE
