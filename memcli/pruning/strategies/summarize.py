"""`summarize`: one structured summary in place of the older steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from memcli.analysis import weights
from memcli.errors import UsageError
from memcli.model.markers import GAP, MARKER_TOKENS
from memcli.pruning.edits import Block, Edit, Fold, runs
from memcli.pruning.strategies.base import Strategy, option
from memcli.pruning.strategies.rules import actions
from memcli.pruning.summary import extract_summary, summary_prompt
from memcli.pruning.view import View

Summarizer = Callable[[str], str]
"""Takes a prompt and returns the summary."""

_MOST_TOKENS = 2000
_LEAST_TOKENS = 150
_SHARE_OF_REPLACED = 0.25


@dataclass(frozen=True)
class Summarize(Strategy):
    """Replace older steps by one summary: goal, constraints, findings, files, failures, what is open."""

    name = "summarize"
    ranks = True
    keep_last_n: int = option(3, "actions to keep whole")
    summarizer: Summarizer | None = field(default=None)

    def propose(self, view: View, budget: int | None) -> Iterator[Edit]:
        steps = actions(view)
        if len(steps) <= self.keep_last_n:
            return
        last_old = steps[-self.keep_last_n - 1].step_number
        older = runs(view.blocks, lambda block: block.step.step_number <= last_old and not _is_in_force(view, block))
        # Protected messages divide the older steps. The summary goes as late as it can, after all it covers.
        folds = [Fold(run, "replaced by the summary") for run in older]
        sizes = [sum(view.context.sizes[m] for block in run for m in block.messages) for run in older]
        room = min(_MOST_TOKENS, max(int(sum(sizes) * _SHARE_OF_REPLACED), _LEAST_TOKENS))
        hosts = [index for index, run in enumerate(older) if _has_reply(run)]
        if not hosts:
            return
        if budget is not None:
            room = min(room, max(budget - view.size_after(folds) - 4 * MARKER_TOKENS, _LEAST_TOKENS))
        host = next((i for i in reversed(hosts) if sizes[i] > 2 * room), max(hosts, key=sizes.__getitem__))
        room = min(room, sizes[host] * 2 // 3)
        body = self._summary(view, [block for run in older for block in run], room)
        folds[host] = folds[host]._replace(summary=body)
        yield from folds

    def _summary(self, view: View, blocks: list[Block], room: int) -> str:
        if self.summarizer is None:
            return extract_summary(view, blocks, room)
        summary = self.summarizer(summary_prompt(view, blocks, room))
        if not (isinstance(summary, str) and summary.strip()):
            raise UsageError(f"a summarizer must return the summary as text, not {summary!r:.60}")
        return _within(summary.strip(), room, view)


def _is_in_force(view: View, block: Block) -> bool:
    """No summary can stand in for a skill in use, or for a read that a later result points to."""
    ratings = (view.context.ratings.get(part) for message in block.messages for part in message.parts)
    return any(
        rating and rating.purpose in (weights.INSTRUCTIONS, weights.TEMPLATE, weights.REFERENCED) for rating in ratings
    )


def _has_reply(run: list[Block]) -> bool:
    """A summary quotes tools, so it can only stand where the assistant spoke."""
    return any(message.role != "user" for block in run for message in block.messages)


def _within(text: str, room: int, view: View) -> str:
    """A program's reply may be any length, whatever it was asked for."""
    text = text[: room * 20]
    kept = text
    while kept:
        size = view.context.tokens.of_text(f"{kept} {GAP}")
        if size <= room:
            break
        chars = len(kept) * room // size - 1
        kept = kept[: max(chars, 0)]
    return text if kept == text else f"{kept} {GAP}"
