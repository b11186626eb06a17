"""`memcli.prune`."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from memcli.analysis.tokens import encoding_for
from memcli.errors import UsageError
from memcli.formats.steps import step_records
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import encode
from memcli.memory.archive import archive_cuts
from memcli.memory.store import Store
from memcli.model import Step, Transcript
from memcli.operations.prune import prune_conversation
from memcli.operations.prune_files import write
from memcli.pruning.engine import Pruned
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.table import AnyStrategy, choose_strategies
from memcli.reading import FileTranscript, read_one
from memcli.system.files import refuse_overwrite


class PruneResult:
    """A pruned transcript, in the format that it came in."""

    def __init__(self, original: Source, pruned: Pruned, settings: PruneSettings) -> None:
        self._original, self._pruned, self._settings = original, pruned, settings
        self.transcript: Transcript = pruned.after.transcript
        self.tokens_before = pruned.report.tokens_before
        self.tokens_after = pruned.report.tokens_after

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The records, as new dictionaries. For a list of messages, this is the list to send."""
        return [json.loads(self._pruned.document.raw(index)) for index in range(len(self._pruned.document.starts))]

    @property
    def report(self) -> dict[str, Any]:
        """What `prune --report` writes."""
        return self._pruned.report.to_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it atomically, to any file but the one that it was read from. `memcli restore` can undo it."""
        refuse_overwrite(self._original.path, Path(path))
        write(self._original, self._original, self._pruned, self._settings, Path(path))

    def __repr__(self) -> str:
        return f"<PruneResult {self._pruned.report.summary()}>"


def prune(
    transcript_or_messages: Transcript | Iterable[Mapping[str, Any]] | Iterable[Step],
    strategy: AnyStrategy | Sequence[AnyStrategy] = "balanced",
    budget: int | str | None = None,
    *,
    pin: str | Sequence[str] = (),
    keep_first: int = 0,
    keep_last: int = 1,
    best_effort: bool = False,
    archive: bool = True,
    model: str | None = None,
    tokenizer: str | None = None,
    summarizer: Callable[[str], str] | None = None,
) -> PruneResult:
    """Prune a loaded transcript, a list of API messages or a list of steps, as `memcli prune` would.

    The input is not changed. Raises BudgetError if the budget cannot be met, unless `best_effort` is set.
    A `summarizer` gets a prompt and returns the summary for the `summarize` strategy, which it also makes the default.
    """
    settings = PruneSettings(
        store=Store.default(),
        strategies=choose_strategies(
            None if summarizer and strategy == "balanced" else strategy, summarizer=summarizer
        ),
        budget=budget,
        pins=[pin] if isinstance(pin, str) else pin or (),
        keep_first=keep_first,
        keep_last=keep_last,
        best_effort=best_effort,
        archive=archive,
        encoding=encoding_for(model, tokenizer),
    )
    transcript = _as_transcript(transcript_or_messages)
    pruned = prune_conversation(transcript, settings)
    if pruned.cuts:
        archive_cuts(settings.store, pruned.cuts)
    return PruneResult(transcript.document.source, pruned, settings)


def _as_transcript(given: Transcript | Iterable[Mapping[str, Any]] | Iterable[Step]) -> FileTranscript:
    if isinstance(given, FileTranscript):
        return given
    if isinstance(given, str | bytes | os.PathLike | Mapping):
        raise UsageError("prune takes a transcript or a list of messages; read a file with memcli.load")
    items: list[Any] = list(given.steps if isinstance(given, Transcript) else given)
    if items and all(isinstance(item, Step) for item in items):
        items = list(step_records(items))
    try:
        lines = [json.dumps(item, ensure_ascii=False, default=_plain) + "\n" for item in items]
    except (TypeError, ValueError) as error:
        raise UsageError(f"messages must be plain JSON values: {error}") from error
    return read_one(Source.of_bytes(encode("".join(lines)), "messages"))


def _plain(value: Any) -> Any:
    """Agent loops often append the objects of a provider's SDK to their messages."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not one")
