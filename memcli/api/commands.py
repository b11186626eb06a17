"""`memcli.show`, `inspect`, `check`, `restore` and `erase`: the commands of the same names, for a program."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from memcli.analysis.context import Context
from memcli.analysis.cost import cost_of
from memcli.analysis.importance import Protection
from memcli.analysis.tokens import Tokens, encoding_for
from memcli.checks.policy import Policy
from memcli.checks.rules.table import SEVERITIES, Severity
from memcli.errors import UsageError
from memcli.jsonfile.source import Source
from memcli.memory.store import Location, Store
from memcli.model import Transcript
from memcli.objects import loaded
from memcli.operations import erase as erasing
from memcli.operations import inspect as inspecting
from memcli.operations import restore as restoring
from memcli.operations.check import CheckReport, CheckSettings
from memcli.operations.inspect import Inspection
from memcli.operations.show import narrowed, sections_of, whole_text
from memcli.reading import FileTranscript, read, read_one
from memcli.system.files import atomic_write, refuse_overwrite
from memcli.system.quantities import parse_tokens


def show(
    ref: str,
    *,
    scope: str | None = None,
    lines: str | None = None,
    grep: str | None = None,
    store: Location | None = None,
) -> str:
    """The whole text behind a marker's reference, or only its `lines` such as "40:80", or those that hold `grep`.

    What was cut under a `scope` is found only with that scope. Raises NotFoundError.
    """
    sections = sections_of(str(ref), Store.default(scope, store), is_scoped=scope is not None)
    return narrowed(whole_text(sections), lines, grep, sections)


def inspect(
    transcript_or_messages: Transcript | str | os.PathLike[str] | Iterable[Any],
    *,
    window: int | str | None = None,
    cost: bool = False,
    pin: str | Sequence[str] = (),
    model: str | None = None,
    tokenizer: str | None = None,
) -> Inspection:
    """Where the tokens of a transcript, a file or a list of messages go, and what to change."""
    transcript = loaded(transcript_or_messages)
    context = Context(transcript, Tokens(encoding_for(model, tokenizer)), Protection(_several(pin)))
    priced = cost_of(transcript, model or "") if cost else None
    return inspecting.inspect(context, None if window is None else parse_tokens(window), priced, model or "")


def check(
    transcript_or_messages: Transcript | str | os.PathLike[str] | Iterable[Any],
    *,
    select: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    fail_on: Severity = "error",
    budget: int | str | None = None,
    policy: str | os.PathLike[str] | Mapping[str, Sequence[str]] | None = None,
    model: str | None = None,
    tokenizer: str | None = None,
) -> CheckReport:
    """What the rules find in a transcript, a file or a list of messages. A finding raises nothing: see `passed`."""
    if fail_on not in SEVERITIES:
        raise UsageError(f"fail_on is one of {', '.join(SEVERITIES)}, not {fail_on!r}")
    settings = CheckSettings(
        select=_several(select),
        ignore=_several(ignore),
        fail_on=fail_on,
        budget=None if budget is None else parse_tokens(budget),
        policy=None if policy is None else Policy.of(policy),
        encoding=encoding_for(model, tokenizer),
    )
    transcript = loaded(transcript_or_messages)
    # The rules have to see behind a compaction, however the file was loaded.
    if isinstance(transcript, FileTranscript) and not transcript.log.wants_history:
        transcript = read(transcript.document, transcript.format, history=True)
    return settings.check(transcript)


class RestoreResult:
    """The original of a pruned file, with the turns that were added since."""

    def __init__(self, path: Path | None, restored: restoring.Restored) -> None:
        self._path, self._source = path, restored.source
        self.prunes = restored.prunes
        """How many prunes were undone."""
        self.has_later_turns = restored.has_later_turns
        self.is_redacted = restored.is_redacted
        """Whether the secrets that `--redact` took out are still missing."""
        self.obstacle = restored.obstacle
        """Why an earlier prune could not be undone. Empty if nothing stood in the way."""

    @property
    def data(self) -> bytes:
        """The file, byte for byte."""
        return b"".join(self._source.saved_chunks())

    @property
    def transcript(self) -> Transcript:
        return read_one(self._source)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it atomically, to any file but the pruned one."""
        refuse_overwrite(self._path, Path(path))
        is_packed = next(self._source.saved_chunks()).startswith(b"\x1f\x8b")
        with atomic_write(Path(path), compress=not is_packed) as file:
            file.writelines(self._source.saved_chunks())

    def __repr__(self) -> str:
        return f"<RestoreResult {self._source.name}: prunes undone: {self.prunes}>"


def restore(
    path: str | os.PathLike[str], *, steps: int | None = None, choose: Sequence[int] = (), store: Location | None = None
) -> RestoreResult:
    """Undo every prune of a file, or the last `steps`. Nothing is written until `save`.

    `choose` names prunes by id, for where several wrote the same bytes. Raises NotFoundError if none wrote this file.
    """
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"restore takes the path of a pruned file, not {type(path).__name__}")
    source = Source.open(path)
    return RestoreResult(source.path, restoring.restore(source, Store.default(None, store), steps=steps, choose=choose))


def erase(scope: str, *, store: Location | None = None) -> dict[str, int]:
    """Remove all that is held for a scope. Returns how many facts, cuts, prunes and memos went."""
    if scope is None:
        raise UsageError("erase needs the name of a scope")
    return erasing.erase(Store.default(scope, store))


def _several(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given
