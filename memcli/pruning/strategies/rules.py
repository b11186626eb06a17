"""Strategies that follow one plain rule, whatever the content: ours, or the user's own function."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from memcli.analysis import weights
from memcli.analysis.tasks import final_answer
from memcli.errors import UsageError
from memcli.model import ActionStep, Part, Step
from memcli.model.markers import GAP, digest_body, without_marker
from memcli.pruning.edits import Block, Edit, Fold, Shorten, runs
from memcli.pruning.selection.splitting import split_prose
from memcli.pruning.strategies.base import Strategy, option
from memcli.pruning.view import View

T = TypeVar("T")

_OUTCOME_CHARS = 400
_STAYING = (weights.REQUEST, weights.USER_WORDS, weights.INSTRUCTIONS, weights.REFERENCED)
StepFilter = Callable[[list[Step]], Iterable[Step]]


@dataclass(frozen=True)
class KeepLastNSteps(Strategy):
    """Keep system, task and scratchpad steps, and the last n actions."""

    name = "keep-last-n-steps"
    n: int = option(5, "actions to keep")

    def propose(self, view: View, budget: int | None) -> Iterator[Edit]:
        older = set(all_but_last(actions(view), self.n))
        last = max((step.step_number for step in older), default=0)

        def is_old(block: Block) -> bool:
            if any(must_stay(view, part) for message in block.messages for part in message.parts):
                return False
            return block.step in older or (block.messages[0].kind == "digest" and block.step.step_number <= last + 1)

        for run in runs(view.blocks, is_old):
            yield Fold(run, f"not among the last {self.n} actions", _outcome(run))


@dataclass(frozen=True)
class TrimTurns(Strategy):
    """Keep the last n user turns whole, and remove the earlier ones."""

    name = "trim-turns"
    n: int = option(3, "user turns to keep")

    def propose(self, view: View, budget: int | None) -> Iterator[Edit]:
        steps = view.context.transcript.steps
        starts = [step.step_number for step in steps if any(message.kind == "task" for message in step.messages)]
        if len(starts) > self.n:
            first_kept = starts[-self.n] if self.n else len(steps) + 1
            for run in runs(view.blocks, lambda block: block.step.step_number < first_kept):
                yield Fold(run, f"before the last {self.n} user turns", _outcome(run))


@dataclass(frozen=True)
class MaskObservations(Strategy):
    """Replace the results of older actions by a marker."""

    name = "mask-observations"
    keep_last_n: int = option(3, "actions whose results stay whole")

    def propose(self, view: View, budget: int | None) -> Iterator[Edit]:
        for result in _older_results(view, self.keep_last_n):
            yield Shorten(result, "", f"older than the last {self.keep_last_n} actions")


@dataclass(frozen=True)
class PruneOldObservations(Strategy):
    """Cut the results of older actions to their first characters. Errors stay."""

    name = "prune-old-observations"
    keep_last_n: int = option(3, "actions whose results stay whole")
    max_length: int = option(100, "characters to keep of each older result")

    def propose(self, view: View, budget: int | None) -> Iterator[Edit]:
        for result in _older_results(view, self.keep_last_n):
            text = without_marker(result.text)
            if not result.failed and (len(text.rstrip()) > self.max_length or result.media_tokens):
                yield Shorten(result, text[: self.max_length], f"older than the last {self.keep_last_n} actions")


@dataclass(frozen=True)
class NoPruning(Strategy):
    """Change nothing."""

    name = "no-pruning"

    def propose(self, view: View, budget: int | None) -> Iterable[Edit]:
        return ()


def must_stay(view: View, part: Part) -> bool:
    """The user's own words, instructions in force, and a read that a later result points to."""
    rating = view.context.ratings.get(part)
    return rating is not None and rating.purpose in _STAYING


def actions(view: View) -> list[ActionStep]:
    return [step for step in view.context.transcript.steps if isinstance(step, ActionStep)]


def all_but_last(items: Sequence[T], count: int) -> Sequence[T]:
    return items[: max(len(items) - count, 0)]


def _older_results(view: View, keep_last_n: int) -> Iterator[Part]:
    observing: list[Step] = [step for step in actions(view) if any(m.kind == "result" for m in step.messages)]
    for step in all_but_last(observing, keep_last_n):
        yield from (
            part
            for message in step.messages
            for part in message.parts
            if part.kind == "result" and not must_stay(view, part)
        )


def _outcome(run: list[Block]) -> str:
    """How the request before these steps ended, lest the agent take it as still to be done."""
    for block in run:
        if block.messages[0].kind == "digest" and (body := digest_body(block.messages[0].text)):
            return body
        if block.messages[0].kind == "task":
            break
        if answer := final_answer(block.step):
            segments, units = split_prose(answer.prose.strip())
            end = next((unit for unit in units if unit.shape != "heading"), units[0]).segments[0] + 1
            opening = "".join(segments[:end])[:_OUTCOME_CHARS].rstrip()
            return opening if opening == answer.prose.strip() else f"{opening} {GAP}"
    return ""


@dataclass(frozen=True)
class Custom(Strategy):
    """Remove the steps that a function leaves out, unless they are protected."""

    name = "custom"
    keep: StepFilter

    def propose(self, view: View, budget: int | None) -> Iterator[Edit]:
        steps = view.context.transcript.steps
        label = getattr(self.keep, "__name__", "the strategy")
        returned = self.keep(list(steps))
        kept = {id(step) for step in returned} if isinstance(returned, Iterable) else None
        if kept is None or not kept <= set(map(id, steps)):
            raise UsageError(f"{label} must return the steps to keep, from among those that it was given")
        for run in runs(view.blocks, lambda block: id(block.step) not in kept):
            yield Fold(run, f"left out by {label}")
