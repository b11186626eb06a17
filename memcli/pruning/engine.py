"""Running strategies over a transcript, to a budget, with the invariants held."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from memcli.analysis.context import Context
from memcli.errors import BudgetError
from memcli.formats.patch import patch
from memcli.formats.reading import FileTranscript, reread
from memcli.memory.cuts import Cut
from memcli.model import Transcript
from memcli.pruning.edits import Brief, Edit
from memcli.pruning.plan import Change, Plan
from memcli.pruning.report import PruneReport, edit_rows, first_change
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.strategies.rules import NoPruning
from memcli.pruning.strategies.weighted import Balanced
from memcli.pruning.verification import verify
from memcli.pruning.view import View

_MOST_CAUSES = 4


@dataclass(frozen=True)
class Pruned:
    before: Context
    after: Context
    """Read back from the patched bytes, if the transcript came from a file."""
    report: PruneReport
    cuts: list[Cut]


def prune(
    view: View, strategies: Sequence[Strategy], budget: int | None, *, best_effort: bool = False, brief: str = ""
) -> Pruned:
    """Each strategy sees what the one before it left. If they leave too much, `balanced` cuts the rest.

    A `brief` goes in first, as a scratchpad step, so that the budget covers it.
    """
    before = view.context
    plans: list[Plan] = []

    def apply(edits: Iterable[Edit]) -> None:
        nonlocal view
        if (plan := view.plan(edits)).changes:
            plans.append(plan)
            was = before.transcript
            edited = Transcript(plan.messages, was.format, was.source, session=was.session)
            view = replace(view, context=replace(before, transcript=edited))

    if brief:
        apply([Brief(brief)])
    for strategy in strategies:
        apply(strategy.propose(view, budget))
    if budget is not None and view.context.total > budget:
        may_cut = not all(isinstance(strategy, NoPruning) for strategy in strategies)
        if may_cut and not (strategies and strategies[-1].meets_budget):
            apply(Balanced().propose(view, budget))
        if view.context.total > budget and not best_effort:
            raise BudgetError(f"{before.transcript.source}: {_why_not(view, budget, may_cut)}")

    messages = view.context.transcript.messages
    after = _written(before, view.context) if plans else before
    changes: list[Change] = [change for plan in plans for change in plan.changes]
    report = PruneReport(
        source=before.transcript.source,
        format=before.transcript.format,
        strategies=[strategy.name for strategy in strategies],
        budget=budget,
        tokens_before=before.total,
        tokens_after=after.total,
        messages_before=len(before.transcript.messages),
        messages_after=len(after.transcript.messages),
        first_change=first_change(before, messages),
        edits=edit_rows(before, messages, changes),
        faults=before.faults,
        provider_estimate=before.calibration and before.calibration.provider_tokens(after.total),
    )
    return Pruned(before, after, report, [cut for plan in plans for cut in plan.cuts])


def _written(before: Context, planned: Context) -> Context:
    if not isinstance(before.transcript, FileTranscript):
        return planned
    changes = patch(before.transcript, planned.transcript.messages)
    after = replace(before, transcript=reread(before.transcript, changes.chunks()))
    verify(before, planned.transcript.messages, planned.total, after)
    return after


def _why_not(view: View, budget: int, may_cut: bool) -> str:
    context = view.context
    if not may_cut:
        return f"{context.total:,} tokens are over the budget of {budget:,}, and no-pruning cuts nothing"
    causes: Counter[str] = Counter()
    for message, size in context.sizes.items():
        causes[context.importance[message].reasons[0] if message in view.critical else "markers"] += size
    listed = causes.most_common(_MOST_CAUSES)
    if rest := context.total - sum(size for _, size in listed):
        listed.append(("other", rest))
    ways = "raise --budget or add --best-effort"
    if causes["newest step"] >= context.total - budget:
        ways = "raise --budget, or add --keep-last 0 or --best-effort"
    details = ", ".join(f"{cause} {size:,}" for cause, size in listed)
    return f"cannot reach {budget:,} tokens: {context.total:,} are protected ({details}); {ways}"
