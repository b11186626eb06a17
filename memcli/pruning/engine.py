"""Running strategies over a transcript, to a budget, and checking the output before anyone writes it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from memcli.analysis.context import Context
from memcli.editing.links import broken_link
from memcli.editing.patch import patch
from memcli.errors import BudgetError, MemcliError, UsageError
from memcli.formats.common.format import STRAY_MESSAGES
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.memory.archive import archive_cuts
from memcli.memory.cuts import Cut
from memcli.memory.store import Store
from memcli.model import Message, Transcript
from memcli.pruning.draft import MessageChange
from memcli.pruning.edits import Brief, Edit
from memcli.pruning.plan import Plan
from memcli.pruning.report import PruneReport, edit_rows, first_change
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.weighted import Balanced
from memcli.pruning.view import View
from memcli.reading import FileTranscript, reread
from memcli.system.quantities import parse_tokens

_MOST_CAUSES = 4


@dataclass
class Pruned:
    """The result of a prune. Nothing has been archived or written yet."""

    before: Context
    after: Context
    """Read back from the patched bytes, if the transcript came from a file."""
    report: PruneReport
    cuts: list[Cut]
    plans: Sequence[Plan] = ()
    """One for each strategy that changed something."""
    final_form: Source | None = None
    """The bytes to write, if they are not those of `after`: Markdown, or a session made ready for its client."""
    path: Path | None = None
    """Where the client expects that session."""
    resume_command: str = ""

    @property
    def output(self) -> Source:
        return self.final_form or self.document.source

    @property
    def document(self) -> Document:
        assert isinstance(self.after.transcript, FileTranscript)
        return self.after.transcript.document

    def archive(self, store: Store) -> None:
        """Store the cuts alone. A result that goes to a file is archived with its original, for `restore`."""
        if self.cuts:
            archive_cuts(store, self.cuts)


def prune(view: View, settings: PruneSettings, brief: Callable[[int], str] | None = None) -> Pruned:
    """Each strategy sees what the one before it left. If they leave too much, `balanced` cuts the rest.

    `brief` gives the remembered facts that suit a budget. They go in first, so that the budget covers them.
    """
    before, strategies, notes = view.context, settings.strategies, []
    size = _size(before, settings)
    if settings.above is not None and size <= settings.above:
        notes.append(f"left alone: {size:,} tokens are not above {settings.above:,}")
        strategies, budget, brief = [], None, None
    else:
        budget = _budget(before, settings, size)
    plans: list[Plan] = []

    def apply(edits: Iterable[Edit]) -> None:
        nonlocal view
        plan = view.plan(edits)
        if plan.changes:
            plans.append(plan)
            was = before.transcript
            edited = Transcript(plan.messages, was.format, was.source, session=was.session)
            view = replace(view, context=replace(before, transcript=edited), first=view.first or view)

    facts = brief(budget or before.total) if brief else ""
    if facts:
        apply([Brief(facts)])
    for strategy in strategies:
        apply(strategy.propose(view, budget))
    if budget is not None and view.context.total > budget:
        if settings.may_cut and not strategies[-1].meets_budget:
            apply(Balanced().propose(view, budget))
        if view.context.total > budget and not settings.best_effort:
            raise _over_budget(view, budget, settings.may_cut)

    messages = view.context.transcript.messages
    after = _written(before, view) if plans else before
    changes: list[MessageChange] = [change for plan in plans for change in plan.changes]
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
        notes=notes,
    )
    return Pruned(before, after, report, [cut for plan in plans for cut in plan.cuts], plans)


def _size(context: Context, settings: PruneSettings) -> int:
    """In the unit that the user gave the limits in."""
    if not settings.calibrated:
        return context.total
    if context.calibration is None:
        raise UsageError(f"{context.transcript.source}: records no usage that --calibrated could be fitted to")
    return context.calibration.provider_tokens(context.total)


def _budget(context: Context, settings: PruneSettings, size: int) -> int | None:
    """In our own tokens."""
    asked = None if settings.budget is None else parse_tokens(settings.budget, size)
    if asked is None or not (settings.calibrated and context.calibration):
        return asked
    budget = context.calibration.local_tokens(asked)
    if budget <= 0 and not settings.best_effort:
        unseen = f"about {context.calibration.provider_tokens(0):,} are the client's own prompt and tools"
        problem = f"cannot reach {asked:,} of the provider's tokens: {unseen}"
        raise BudgetError(
            f"{context.transcript.source}: {problem}", budget=asked, tokens=context.calibration.provider_tokens(0)
        )
    return max(budget, 0)


def _written(before: Context, view: View) -> Context:
    planned = view.context
    if not isinstance(before.transcript, FileTranscript):
        verify(before, planned.transcript.messages, planned.total, planned)
        return planned
    changes = patch(before.transcript, planned.transcript.messages)
    after = replace(before, transcript=reread(before.transcript, changes.chunks()))
    verify(before, planned.transcript.messages, planned.total, after)
    if name := broken_link(view.links, after.transcript):
        problem = f"the id {name} links two records, of which it would keep only one"
        raise MemcliError(f"{before.transcript.source}: the output was not written, because {problem}")
    return after


def _over_budget(view: View, budget: int, may_cut: bool) -> BudgetError:
    context, source = view.context, view.context.transcript.source
    if not may_cut:
        problem = f"{context.total:,} tokens are over the budget of {budget:,}, and no-pruning cuts nothing"
        return BudgetError(f"{source}: {problem}", budget=budget, tokens=context.total)
    causes: Counter[str] = Counter()
    for message, size in context.sizes.items():
        other = "needed in place" if message in view.needed else "markers"
        causes[context.importance[message].reasons[0] if message in view.critical else other] += size
    listed = causes.most_common(_MOST_CAUSES)
    if rest := context.total - sum(size for _, size in listed):
        listed.append(("other", rest))
    ways = "raise --budget or add --best-effort"
    if causes["newest step"] >= context.total - budget:
        ways = "raise --budget, or add --keep-last 0 or --best-effort"
    details = ", ".join(f"{cause} {size:,}" for cause, size in listed)
    problem = f"cannot reach {budget:,} tokens: {context.total:,} are protected ({details}); {ways}"
    return BudgetError(f"{source}: {problem}", budget=budget, tokens=context.total, protected=causes)


def verify(before: Context, planned: Sequence[Message], planned_tokens: int, after: Context) -> None:
    """Raises if the output says anything else than was planned, or has a fault that the input had not."""
    expected, found = _texts(planned), _texts(after.transcript.messages)
    if expected != found:
        number = next(n for n, (one, other) in enumerate(zip_longest(expected, found), 1) if one != other)
        problem = f"it differs from the plan at part {number} of the live context"
    elif after.total > planned_tokens:
        problem = f"it has {after.total:,} tokens, not the planned {planned_tokens:,}"
    elif added := _counts(after) - _counts(before):
        problem = "it would have a new fault: " + next(f.message for f in after.faults if f.code in added)
    else:
        return
    hint = "try --repair first" if before.faults else "this is a bug in memcli"
    raise MemcliError(f"{before.transcript.source}: the output was not written, because {problem}; {hint}")


def _counts(context: Context) -> Counter[str]:
    """Records that shared a line may come to share two, when a marker goes between them, which is no worse.

    Nor is it a fault that the live context comes to be the smaller part of a file.
    """
    return Counter(fault.code for fault in context.faults if fault.code not in ("joined-records", STRAY_MESSAGES))


def _texts(messages: Iterable[Message]) -> list[tuple[str, str]]:
    """Arguments are left out: each format spells the same JSON in its own way."""
    return [
        (message.role, part.tool if part.kind == "call" else part.text)
        for message in messages
        for part in message.parts
    ]
