"""A user's own strategy: a plain function that says which steps to keep."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from memcli.errors import UsageError
from memcli.model import Step
from memcli.pruning.edits import Edit, Fold, runs
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.view import View

StepFilter = Callable[[list[Step]], Iterable[Step]]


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
