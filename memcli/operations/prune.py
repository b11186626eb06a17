"""Pruning one conversation: the engine, with the steps that the settings put before and after it."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from memcli.analysis.context import Context
from memcli.errors import UsageError
from memcli.jsonfile.source import Source
from memcli.model import ActionStep, Fault, Transcript
from memcli.pruning import engine
from memcli.pruning.engine import Pruned
from memcli.pruning.settings import PruneSettings
from memcli.reading import FileTranscript, read, read_one

if TYPE_CHECKING:
    from memcli.clients.resuming import Resumer

_BRIEF_TOKENS = 1500
_BRIEF_SHARE = 0.15


def prune_conversation(transcript: FileTranscript, settings: PruneSettings, *, one_line: bool = False) -> Pruned:
    """`one_line` is for a dataset's conversation, which has to stay on one line when converted."""
    path = transcript.document.source.path
    if reason := _refusal(transcript, settings):
        raise UsageError(f"{transcript.source}: {reason}")
    repaired: list[Fault] = []
    notes: list[str] = []
    if settings.repair:
        from memcli.editing.repair import repair

        transcript, repaired = repair(transcript)
    unconverted = transcript
    if settings.to:
        # Markdown cannot be read back to be verified, so it is made from pruned steps.
        target = "steps" if settings.to == "markdown" else settings.to
        transcript = read_one(_converted(transcript, target, one_line, notes), target)
    brief = partial(_brief, transcript, settings) if settings.checkpoint else None
    pruned = engine.prune(settings.view_of(transcript), settings, brief)
    pruned.report.repaired, pruned.report.notes = repaired, notes + pruned.report.notes
    if settings.to:
        pruned.report.faults = Context(unconverted).faults
    if settings.to == "markdown":
        pruned.final_form = _converted(pruned.after.transcript, "markdown", one_line, [])
    if path and (settings.resumable or (settings.in_place and pruned.report.edits)):
        _prepare_for_client(pruned, path, settings.in_place)
    return pruned


def store_facts(pruned: Pruned, settings: PruneSettings) -> None:
    """For `--checkpoint`, once the output is written."""
    from memcli.memory.facts.stored import StoredFacts

    transcript = pruned.before.transcript
    assert isinstance(transcript, FileTranscript)
    StoredFacts(settings.store).checkpoint(_with_history(transcript))


def _refusal(transcript: FileTranscript, settings: PruneSettings) -> str | None:
    """Why this transcript cannot be written as the settings ask."""
    resumer = _resumer(transcript) if settings.in_place or settings.resumable else None
    if resumer:
        return resumer.in_place_refusal if settings.in_place else resumer.refusal()
    if settings.resumable:
        return f"only a client's own log can be resumed, not {transcript.spec.title}; write a copy with -o"
    if settings.may_cut and not (settings.to or transcript.spec.insert):
        return f"{transcript.spec.title} files are read-only; prune with --to steps, openai-chat, anthropic or markdown"
    return None


def _resumer(transcript: Transcript) -> "Resumer | None":
    from memcli.clients.table import CLIENTS

    client = CLIENTS.get(transcript.format)
    return client.resumer(transcript) if client and isinstance(transcript, FileTranscript) else None


def _prepare_for_client(pruned: Pruned, original: Path, in_place: bool) -> None:
    resumer = _resumer(pruned.after.transcript)
    if resumer is None or resumer.refusal():
        return
    # What the provider would now count before the newest reply. Clients add the rest themselves.
    steps = pruned.after.transcript.steps
    newest = max((index for index, step in enumerate(steps) if isinstance(step, ActionStep)), default=0)
    tokens = sum(pruned.after.sizes[message] for step in steps[:newest] for message in step.messages)
    tokens = pruned.before.calibration.provider_tokens(tokens) if pruned.before.calibration else tokens
    pruned.final_form, pruned.path, pruned.resume_command = resumer.prepare(original, tokens, in_place=in_place)


def _brief(transcript: FileTranscript, settings: PruneSettings, budget: int) -> str:
    """With the transcript's own facts, which are only stored once the prune has succeeded."""
    from memcli.memory.facts.stored import StoredFacts, brief_within, lasting_facts

    new = StoredFacts(settings.store).checkpoint(_with_history(transcript), dry_run=True)
    room = min(_BRIEF_TOKENS, max(int(budget * _BRIEF_SHARE), 100))
    return brief_within([*lasting_facts(settings.store), *new], room)


def _with_history(transcript: FileTranscript) -> FileTranscript:
    return read(transcript.document, transcript.format, history=True) if transcript.compactions else transcript


def _converted(transcript: Transcript, target: str, one_line: bool, notes: list[str]) -> Source:
    from memcli.editing.conversion import convert

    converted = convert(transcript, target, one_line=one_line)
    notes += (f"converted: {loss}" for loss in converted.lost)
    return Source.of_bytes(converted.data, transcript.source)
