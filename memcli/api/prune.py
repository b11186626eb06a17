"""`memcli.prune`."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from memcli.analysis.tokens import encoding_for
from memcli.errors import UsageError
from memcli.jsonfile.source import Source
from memcli.memory.store import Location, Store
from memcli.model import Transcript
from memcli.model.markers import Retrieval
from memcli.objects import as_transcript
from memcli.operations.prune import prune_conversation
from memcli.operations.prune_files import write
from memcli.pruning.engine import Pruned
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.table import AnyStrategy, choose_strategies
from memcli.system.files import refuse_overwrite


class PruneResult:
    """A pruned transcript, in the format that it came in or was converted to."""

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
    def data(self) -> bytes:
        """What `save` writes. It also has what is no record, such as Markdown or Anthropic's system prompt."""
        return b"".join(self._pruned.output.chunks())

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
    transcript_or_messages: Transcript | Iterable[Any],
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
    scope: str | None = None,
    to: str | None = None,
    focus: str | None = None,
    store: Location | None = None,
) -> PruneResult:
    """Prune a loaded transcript, a list of API messages or a list of steps, as `memcli prune` would.

    The input is not changed. Raises BudgetError if the budget cannot be met, unless `best_effort` is set.
    A `summarizer` gets a prompt and returns the summary for the `summarize` strategy, which it also makes the default.
    The cuts belong to `scope`. `to` converts to steps, openai-chat, anthropic or markdown, as a read-only format needs.
    What bears on the text of `focus` is kept first.
    """
    settings = api_settings(
        Store.default(scope, store),
        strategy,
        summarizer,
        pin,
        budget=budget,
        keep_first=keep_first,
        keep_last=keep_last,
        best_effort=best_effort,
        archive=archive,
        encoding=encoding_for(model, tokenizer),
        retrieval=retrieval_for(scope),
        to=to,
        focus=focus,
    )
    transcript = as_transcript(transcript_or_messages)
    if settings.may_cut and not (to or transcript.spec.insert):
        ways = "pass to='steps', 'openai-chat', 'anthropic' or 'markdown'"
        raise UsageError(f"{transcript.source}: {transcript.spec.title} files are read-only; {ways}")
    pruned = prune_conversation(transcript, settings)
    pruned.archive(settings.store)
    return PruneResult(transcript.document.source, pruned, settings)


def api_settings(
    store: Store,
    strategy: AnyStrategy | Sequence[AnyStrategy],
    summarizer: Callable[[str], str] | None,
    pin: str | Sequence[str],
    **others: Any,
) -> PruneSettings:
    strategies = choose_strategies(None if summarizer and strategy == "balanced" else strategy, summarizer=summarizer)
    return PruneSettings(
        store=store, strategies=strategies, pins=[pin] if isinstance(pin, str) else pin or (), **others
    )


def retrieval_for(scope: str | None) -> Retrieval:
    """The command in a marker would not find what a scope holds."""
    return "command" if scope is None else "tools"
