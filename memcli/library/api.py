"""`memcli.prune`, and the strategies as Python values."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from memcli.analysis.importance import Protection
from memcli.analysis.tokens import encoding_for
from memcli.errors import UsageError
from memcli.formats.reading import FileTranscript
from memcli.formats.source import Source
from memcli.formats.step_file import step_records
from memcli.formats.values import encode
from memcli.library.prune_files import Job, Output, prune_file, write
from memcli.library.pruning import Options, prune_conversation
from memcli.memory.archive import archive_cuts
from memcli.model import Step, Transcript
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.strategies.custom import Custom, StepFilter
from memcli.pruning.strategies.rules import KeepLastNSteps, NoPruning, PruneOldObservations
from memcli.pruning.strategies.table import parse_strategy
from memcli.system.files import refuse_overwrite

AnyStrategy = str | Strategy | StepFilter
"""A name as `--strategy` takes it, one of this module's strategies, or a function that returns the steps to keep."""


class PruneResult:
    """A pruned transcript, in the format that it came in."""

    def __init__(self, output: Output, job: Job) -> None:
        assert output.pruned
        assert isinstance(output.pruned.after.transcript, FileTranscript)
        self._output, self._job, self._report = output, job, output.pruned.report
        self._document = output.pruned.after.transcript.document
        self.transcript: Transcript = output.pruned.after.transcript
        self.tokens_before = self._report.tokens_before
        self.tokens_after = self._report.tokens_after

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The records, as new dictionaries. For a list of messages, this is the list to send."""
        return [json.loads(self._document.raw(index)) for index in range(len(self._document.starts))]

    @property
    def report(self) -> dict[str, Any]:
        """What `prune --report` writes."""
        return self._report.to_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it atomically, to any file but the one that it was read from. `memcli restore` can undo it."""
        refuse_overwrite(self._output.opened.path, Path(path))
        write(self._output, self._job, Path(path))

    def __repr__(self) -> str:
        return f"<PruneResult {self._report.summary()}>"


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
) -> PruneResult:
    """Prune a loaded transcript, a list of API messages or a list of steps, as `memcli prune` would.

    The input is not changed. Raises BudgetError if the budget cannot be met, unless `best_effort` is set.
    """
    protection = Protection([pin] if isinstance(pin, str) else pin or (), keep_first, keep_last)
    encoding = encoding_for(model, tokenizer)
    job = Job(Options(strategies_of(strategy), budget, None, protection, encoding, best_effort, archive=archive))
    if isinstance(transcript_or_messages, FileTranscript):
        source = transcript_or_messages.document.source
        pruned, content = prune_conversation(transcript_or_messages, job.options)
        output = Output(source, source, content, pruned.cuts, pruned)
    else:
        output = prune_file(_as_source(transcript_or_messages), job, lambda event: None)
    if output.pruned is None:
        raise UsageError("prune takes one conversation, not a list of them")
    if output.cuts:
        archive_cuts(output.cuts)
    return PruneResult(output, job)


def keep_last_n_steps(n: int = 5) -> Strategy:
    """Keep system, task and scratchpad steps, and the last `n` actions."""
    return KeepLastNSteps(n)


def prune_old_observations(keep_last_n: int = 3, max_length: int = 100) -> Strategy:
    """Cut the results of all but the last actions to `max_length` characters. Errors stay."""
    return PruneOldObservations(keep_last_n, max_length)


def no_pruning() -> Strategy:
    """Change nothing."""
    return NoPruning()


def strategies_of(given: AnyStrategy | Sequence[AnyStrategy]) -> list[Strategy]:
    if isinstance(given, str):
        return [parse_strategy(given)]
    if isinstance(given, Strategy):
        return [given]
    for factory in (keep_last_n_steps, prune_old_observations, no_pruning):
        if given is cast(object, factory):  # Named without being called.
            return [factory()]
    if callable(given):
        return [Custom(given)]
    if not isinstance(given, Sequence):
        raise UsageError(f"a strategy is a name, a function or a list of them, not {given!r}")
    return [strategy for item in given for strategy in strategies_of(item)]


def _as_source(given: Transcript | Iterable[Mapping[str, Any]] | Iterable[Step]) -> Source:
    if isinstance(given, str | bytes | os.PathLike | Mapping):
        raise UsageError("prune takes a transcript or a list of messages; read a file with memcli.load")
    items: list[Any] = list(given.steps if isinstance(given, Transcript) else given)
    if items and all(isinstance(item, Step) for item in items):
        items = list(step_records(items))
    try:
        lines = [json.dumps(item, ensure_ascii=False, default=_plain) + "\n" for item in items]
    except (TypeError, ValueError) as error:
        raise UsageError(f"messages must be plain JSON values: {error}") from error
    return Source.of_bytes(encode("".join(lines)), "messages")


def _plain(value: Any) -> Any:
    """Agent loops often append the objects of a provider's SDK to their messages."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not one")
