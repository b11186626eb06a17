"""Pruning one conversation: the engine, with the steps that options put before and after it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.importance import Protection
from memcli.analysis.tokens import DEFAULT_ENCODING, Tokens
from memcli.errors import BudgetError, UsageError
from memcli.formats.document import Document
from memcli.formats.layout import split
from memcli.formats.reading import FileTranscript, read
from memcli.formats.source import Source
from memcli.model import Fault, Transcript
from memcli.pruning import engine
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.view import View
from memcli.system.quantities import parse_tokens

_BRIEF_TOKENS = 1500
_BRIEF_SHARE = 0.15


@dataclass(frozen=True)
class Options:
    """The flags of `prune` that bear on a conversation, rather than on where it is written."""

    strategies: Sequence[Strategy]
    budget: int | str | None = None
    above: int | str | None = None
    protection: Protection = field(default_factory=Protection)
    encoding: str = DEFAULT_ENCODING
    best_effort: bool = False
    calibrated: bool = False
    archive: bool = True
    resumable: bool = False
    repair: bool = False
    checkpoint: bool = False
    to: str | None = None
    dry_run: bool = False


class Conversation(NamedTuple):
    pruned: engine.Pruned
    output: Document | Source
    """The bytes to write, with their records unless they are Markdown."""


def prune_conversation(transcript: FileTranscript, options: Options, *, one_line: bool = False) -> Conversation:
    """`one_line` is for a dataset's conversation, which has to stay on one line when converted."""
    repaired: list[Fault] = []
    notes: list[str] = []
    if options.repair:
        from memcli.pruning.repair import repair

        transcript, repaired = repair(transcript)
    unconverted = transcript
    if options.to:
        # Markdown cannot be read back to be verified, so it is made from pruned steps.
        target = "steps" if options.to == "markdown" else options.to
        document = split(_converted(transcript, target, one_line, notes))
        assert isinstance(document, Document)
        transcript = read(document, target)
    elif transcript.spec.insert is None and not all(s.name == "no-pruning" for s in options.strategies):
        ways = "--to steps, openai-chat, anthropic or markdown"
        raise UsageError(f"{transcript.source}: {transcript.spec.title} files are read-only; prune with {ways}")

    pruned = _prune(transcript, options)
    report = pruned.report
    report.repaired, report.notes = repaired, notes + report.notes
    if options.to:
        report.faults = Context(unconverted).faults
    after = pruned.after.transcript
    assert isinstance(after, FileTranscript)
    return Conversation(
        pruned, _converted(after, "markdown", one_line, []) if options.to == "markdown" else after.document
    )


def _prune(transcript: FileTranscript, options: Options) -> engine.Pruned:
    context = Context(transcript, Tokens(options.encoding), options.protection)
    view = View(context, options.archive, options.resumable, transcript.document)
    size = context.total
    if options.calibrated:
        if context.calibration is None:
            raise UsageError(f"{transcript.source}: records no usage that --calibrated could be fitted to")
        size = context.calibration.provider_tokens(size)
    budget = None if options.budget is None else parse_tokens(options.budget, size)
    if options.above is not None and size <= (above := parse_tokens(options.above)):
        pruned = engine.prune(view, [], None)
        pruned.report.notes.append(f"left alone: {size:,} tokens are not above {above:,}")
        return pruned
    if budget is not None and options.calibrated and context.calibration:
        asked, budget = budget, context.calibration.local_tokens(budget)
        if budget <= 0 and not options.best_effort:
            unseen = f"about {context.calibration.provider_tokens(0):,} are the client's own prompt and tools"
            raise BudgetError(f"{transcript.source}: cannot reach {asked:,} of the provider's tokens: {unseen}")
        budget = max(budget, 0)
    brief = _brief(transcript, budget or context.total, options.dry_run) if options.checkpoint else ""
    return engine.prune(view, options.strategies, budget, best_effort=options.best_effort, brief=brief)


def _brief(transcript: FileTranscript, budget: int, dry_run: bool) -> str:
    from memcli.library.facts import Facts

    facts = Facts()
    if not dry_run:
        if transcript.compactions:
            transcript = read(transcript.document, transcript.format, history=True)
        facts.checkpoint(transcript)
    return facts.brief(budget=min(_BRIEF_TOKENS, max(int(budget * _BRIEF_SHARE), 100)))


def _converted(transcript: Transcript, target: str, one_line: bool, notes: list[str]) -> Source:
    from memcli.formats.conversion import convert

    converted = convert(transcript, target, one_line=one_line)
    notes += (f"converted: {loss}" for loss in converted.lost)
    return Source.of_bytes(converted.data, transcript.source)
