"""The maximum and the target of a running loop, and the prune that leads from the one to the other."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from memcli.analysis.importance import Protection
from memcli.analysis.tokens import Tokens
from memcli.errors import BudgetError, UsageError
from memcli.model import Part, Transcript
from memcli.model.markers import GAP, MARKER_TOKENS, without_marker
from memcli.pruning import engine
from memcli.pruning.edits import Edit, Shorten
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.view import View
from memcli.system.quantities import parse_tokens

_SLACK_TOKENS = 2 * MARKER_TOKENS
"""An excerpt's marker, and what joining its pieces can add."""
_CAUSES_LISTED = 4
_BESIDE_STEPS = 50


class Limits(NamedTuple):
    """The gap between the two is what spares the provider's prompt cache: nothing changes between prunes."""

    most: int
    target: int
    beside: int = 0
    """The tokens that were taken off both, for what is sent beside the messages."""

    @classmethod
    def of(cls, max_tokens: int | str, target_tokens: int | str | None) -> Self:
        most = parse_tokens(max_tokens)
        target = most // 2 if target_tokens is None else parse_tokens(target_tokens, most)
        if target > most:
            raise UsageError("target_tokens needs a max_tokens that is at least as large")
        return cls(most, target)

    def less(self, tokens: int) -> Self:
        """The room beside so many tokens. They are rounded up, so that a date in a system prompt moves no prune."""
        step = max(self.most // _BESIDE_STEPS, 1)
        beside = math.ceil(tokens / step) * step
        most = max(self.most - beside, 0)
        return type(self)(most, max(self.target - beside, min(self.target, most // 4)), beside)

    @property
    def halfway(self) -> int:
        return (self.most + self.target) // 2

    @property
    def maximum_in_words(self) -> str:
        less = f" less {self.beside:,} for what is sent beside the messages" if self.beside else ""
        return f"max_tokens={self.most + self.beside:,}{less}" if self.most else f"max_tokens{less}"


def shrink(
    transcript: Transcript, limits: Limits, settings: PruneSettings, tokens: Tokens
) -> tuple[engine.Pruned, BudgetError | None]:
    """Prune to the target, and archive the cuts. The error says why, if even the maximum is out of reach.

    Without `settings.best_effort` that error is raised instead, before anything is cut.
    """
    view, cuts = _view(transcript, settings, tokens), []
    may_cut = settings.may_cut
    for find_excess in (_long_first_task, _huge_results):
        excess = find_excess(view, limits) if may_cut else None
        if excess:
            first = engine.prune(excess.view, replace(settings, strategies=[_Excerpts(excess.rooms)]))
            view = _view(first.after.transcript, settings, tokens)
            cuts += first.cuts
    least = view.least_tokens if may_cut else view.context.total
    error = _out_of_reach(view, limits, may_cut) if least > limits.most else None
    if error and not settings.best_effort:
        raise error
    # If a large new result puts the target out of reach, aim halfway between it and the maximum.
    budget = limits.target if least < limits.target else (least + limits.most) // 2
    pruned = engine.prune(view, replace(settings, budget=budget, best_effort=True))
    pruned.cuts = [*cuts, *pruned.cuts]
    pruned.archive(settings.store)
    return pruned, error


def _view(transcript: Transcript, settings: PruneSettings, tokens: Tokens) -> View:
    """References must not depend on ids and times, which a server may make anew for each request."""
    return replace(settings.view_of(transcript, tokens), document=None)


def _out_of_reach(view: View, limits: Limits, may_cut: bool) -> BudgetError:
    most = limits.most
    if not may_cut:
        problem = f"{view.context.total:,} tokens are over {limits.maximum_in_words}, and no-pruning cuts nothing"
        return BudgetError(problem, budget=most, tokens=view.context.total)
    causes: dict[str, int] = {}
    for message, size in view.context.sizes.items():
        if message in view.critical:
            cause = view.context.importance[message].reasons[0].replace("--keep-", "keep_")
            causes[cause] = causes.get(cause, 0) + size
    rest = view.least_tokens - sum(causes.values())
    if rest > 0:
        causes["markers and what is needed in place"] = rest
    largest = sorted(causes, key=causes.__getitem__, reverse=True)[:_CAUSES_LISTED]
    details = ", ".join(f"{cause} {causes[cause]:,}" for cause in largest)
    problem = f"cannot get within {limits.maximum_in_words}: {view.least_tokens:,} tokens are protected ({details})"
    return BudgetError(problem, budget=most, tokens=view.least_tokens, protected=causes)


class _Excess(NamedTuple):
    """Protected texts that have to be shortened after all."""

    view: View
    """One in which they are not protected."""
    rooms: dict[Part, int]
    """The tokens that each may keep."""


def _long_first_task(view: View, limits: Limits) -> _Excess | None:
    """Once the user has gone on, a first message that fills the context must not end the conversation for good."""
    if view.least_tokens <= limits.halfway:
        return None
    unprotected, sizes = _freed(view, replace(view.context.protection, keeps_first_task=False))
    if sum(sizes.values()) <= limits.target // 2:
        return None
    return _Excess(unprotected, _shares(sizes, limits.target // 4))


def _huge_results(view: View, limits: Limits) -> _Excess | None:
    """They share half of the free room. Older steps of `keep_last` are touched only if the newest is not the cause."""
    if view.least_tokens <= limits.most:
        return None
    unprotected, sizes = _freed(view, replace(view.context.protection, keep_last=0))
    sizes = {part: size for part, size in sizes.items() if part.kind == "result"}
    newest = {
        part for step in view.context.transcript.steps[-1:] for message in step.messages for part in message.parts
    }
    of_newest = {part: size for part, size in sizes.items() if part in newest}
    if view.least_tokens - sum(of_newest.values()) <= limits.halfway:
        sizes = of_newest
    fixed = view.least_tokens - sum(sizes.values())
    return _Excess(unprotected, _shares(sizes, max((limits.target - fixed) // 2, (limits.most - fixed) // 4, 0)))


def _freed(view: View, protection: Protection) -> tuple[View, dict[Part, int]]:
    """The view with less protection, and the size of each part that can be edited only in that."""
    unprotected = replace(view, context=replace(view.context, protection=protection))
    return unprotected, {part: view.context.tokens.of_part(part) for part in unprotected.editable - view.editable}


def _shares(sizes: dict[Part, int], room: int) -> dict[Part, int]:
    """Small parts stay whole, and the others get equal shares of the rest."""
    for left, size in zip(range(len(sizes), 0, -1), sorted(sizes.values()), strict=True):
        if size > room // left:
            return {part: room // left for part in sizes if sizes[part] >= size}
        room -= size
    return {}


@dataclass(frozen=True)
class _Excerpts(Strategy):
    """Keep the start and the end of each text: what it is, and how it ended."""

    name = "excerpts"
    rooms: dict[Part, int]

    def propose(self, view: View, budget: int | None) -> Iterable[Edit]:
        for part in filter(self.rooms.__contains__, view.context.message_of):
            room, text, tokens = self.rooms[part] - _SLACK_TOKENS, without_marker(part.text), view.context.tokens
            chars = len(text) * max(room, 0) // max(tokens.of_part(part) - part.media_tokens, 1)
            kept = next((kept for kept in _ends(text, chars) if tokens.of_text(kept) <= room), "")
            yield Shorten(part, kept, "too large for the maximum")


def _ends(text: str, chars: int) -> Iterator[str]:
    """Ever shorter excerpts, of whole lines unless those are long."""
    if chars >= len(text):
        yield text
    chars = min(chars, len(text)) * 9 // 10
    while chars > 1:
        head, tail = text[: chars // 2], text[-(chars // 2) :]
        head = head[: head.rfind("\n", len(head) // 2) + 1] or f"{head} "
        start = tail.find("\n", 0, len(tail) // 2)
        tail = tail[start:] if start >= 0 else f" {tail}"
        yield head + GAP + tail
        chars = chars * 9 // 10
