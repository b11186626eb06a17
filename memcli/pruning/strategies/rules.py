"""Strategies that follow one plain rule, whatever the content: ours, or the user's own function."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from memcli.analysis import weights
from memcli.analysis.tasks import final_answer
from memcli.errors import UsageError
from memcli.model import ActionStep, Message, Part, Step
from memcli.model.markers import without_marker
from memcli.pruning.edits import Block, Edit, Fold, Shorten, runs
from memcli.pruning.selection.splitting import split_prose
from memcli.pruning.strategies.base import Strategy, option
from memcli.pruning.view import View

T = TypeVar("T")

_OUTCOME_CHARS = 400
_STAYING = (
    weights.REQUEST,
    weights.USER_WORDS,
    weights.INTERRUPTION,
    weights.INSTRUCTIONS,
    weights.TEMPLATE,
    weights.REFERENCED,
)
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

        yield from _remove(view, is_old, f"not among the last {self.n} actions")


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
            reason = f"before the last {self.n} user turns"
            yield from _remove(view, lambda block: block.step.step_number < first_kept, reason)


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


def _remove(
    view: View, is_unwanted: Callable[[Block], bool], reason: str, *, keeps_endings: bool = True
) -> Iterator[Edit]:
    """A turn in which the agent still speaks keeps a call. With `keeps_endings`, a request keeps how it ended."""
    blocks_of: dict[Step, list[Block]] = {}
    for block in view.blocks:
        blocks_of.setdefault(block.step, []).append(block)
    gone = {block for block in view.blocks if block.is_removable and is_unwanted(block)}
    for task in view.context.tasks:
        blocks = [block for step in task.steps for block in blocks_of.get(step, ())]
        staying = [block for block in blocks if block not in gone]
        if keeps_endings and any(message.kind == "task" for block in staying for message in block.messages):
            gone -= {block for block in blocks if any(message.interrupted for message in block.messages)}
            if answer := final_answer(task.steps[-1]):
                for block in (block for block in blocks if block in gone and answer in block.messages):
                    gone.remove(block)
                    staying.append(block)
                    yield from _opening_of(answer, reason)
        calls = [block for block in blocks if block.has_calls]
        if calls and gone.issuperset(calls) and any(block.messages[0].role == "assistant" for block in staying):
            smallest = min(reversed(calls), key=lambda block: _tokens_of_reply(view, block))
            gone.remove(smallest)
            yield from (Shorten(part, "", reason) for message in smallest.messages for part in message.parts)
    yield from (Fold(run, reason) for run in runs(view.blocks, gone.__contains__))


def _tokens_of_reply(view: View, block: Block) -> int:
    return sum(view.context.sizes[message] for message in block.messages if message.role == "assistant")


def _opening_of(answer: Message, reason: str) -> Iterator[Shorten]:
    """How the request ended, lest the agent take it as still to be done."""
    for number, part in enumerate(part for part in answer.parts if part.kind == "text" and part.text.strip()):
        segments, units = split_prose(part.text)
        end = next((unit for unit in units if unit.shape != "heading"), units[0]).segments[0] + 1
        yield Shorten(part, "" if number else "".join(segments[:end])[:_OUTCOME_CHARS], reason)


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
        yield from _remove(view, lambda block: id(block.step) not in kept, f"left out by {label}", keeps_endings=False)
