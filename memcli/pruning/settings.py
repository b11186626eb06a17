"""Everything that a caller can ask of a prune, with the checks that the choices go together."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from memcli.analysis.context import Context
from memcli.analysis.importance import Protection
from memcli.analysis.tokens import DEFAULT_ENCODING, Tokens
from memcli.errors import UsageError
from memcli.memory.store import Store
from memcli.model import Transcript
from memcli.model.markers import Retrieval
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.strategies.rules import NoPruning
from memcli.pruning.strategies.table import STRATEGIES
from memcli.pruning.view import View
from memcli.reading import FileTranscript, ReadSettings
from memcli.system.quantities import parse_tokens


@dataclass(frozen=True, kw_only=True)
class PruneSettings:
    """Most fields are the flags of `prune`, under the same names."""

    store: Store
    strategies: Sequence[Strategy]
    budget: int | str | None = None
    above: int | None = None
    calibrated: bool = False
    best_effort: bool = False
    pins: Sequence[str] = ()
    keep_first: int = 0
    keep_last: int = 1
    focus: str | None = None
    encoding: str = DEFAULT_ENCODING

    format: str | None = None
    strict: bool = False
    jobs: int | None = None
    repair: bool = False
    redact: bool = False
    checkpoint: bool = False

    archive: bool = True
    retrieval: Retrieval = "command"
    tool_prefix: str = ""
    dry_run: bool = False
    output: Path | None = None
    resumable: bool = False
    in_place: bool = False
    to: str | None = None
    report: Path | None = None
    html: Path | None = None

    def __post_init__(self) -> None:
        if (self.output or self.to) and (self.resumable or self.in_place):
            raise UsageError("--resumable and --in-place choose the file and keep its format; leave out -o and --to")
        if self.resumable and self.in_place:
            raise UsageError("--resumable writes a new session, and --in-place replaces this one; choose one")
        written = [path.resolve() for path in filter(None, (self.output, self.report, self.html))]
        for report in filter(None, (self.report, self.html)):
            if str(report) == "-" or written.count(report.resolve()) > 1:
                raise UsageError(f"{report}: a report needs a file of its own; --json prints it")
        if self.budget is not None:
            parse_tokens(self.budget, 1)
        Protection(self.pins, self.keep_first, self.keep_last)
        if self.focus is not None:
            self._check_focus()

    @property
    def may_cut(self) -> bool:
        """False with `no-pruning`, which a budget cannot overrule."""
        return not all(isinstance(strategy, NoPruning) for strategy in self.strategies)

    def _check_focus(self) -> None:
        if not isinstance(self.focus, str) or not any(map(str.isalnum, self.focus)):
            raise UsageError(f"a focus is a text with words in it, not {self.focus!r:.60}")
        if not any(strategy.ranks for strategy in self.strategies):
            ranking = ", ".join(name for name, strategy in STRATEGIES.items() if strategy.ranks)
            raise UsageError(f"a focus needs a strategy that ranks what it keeps: {ranking}")

    def check_input(self, name: str, holds: Literal["conversation", "dataset", "folder"], is_stream: bool) -> None:
        """The conflicts that depend on what is being pruned."""
        if holds != "conversation" and (self.resumable or self.checkpoint or self.html):
            raise UsageError(f"{name}: --resumable, --checkpoint and --html need a single transcript, not a {holds}")
        if holds == "folder" and not (self.output or self.in_place or self.dry_run):
            raise UsageError(f"{name} is a folder; name another with -o, or use --in-place")
        if is_stream and (self.in_place or self.resumable):
            raise UsageError(f"{name}: --in-place and --resumable need a regular file")

    @property
    def reading(self) -> ReadSettings:
        return ReadSettings(self.format, self.strict)

    def view_of(self, transcript: Transcript, tokens: Tokens | None = None) -> View:
        """Pass `tokens` to reuse counts that were made earlier."""
        protection = Protection(self.pins, self.keep_first, self.keep_last)
        context = Context(transcript, tokens or Tokens(self.encoding), protection)
        document = transcript.document if isinstance(transcript, FileTranscript) else None
        retrieval = self.retrieval if self.archive else None
        return View(context, retrieval, self.resumable, document, tool_prefix=self.tool_prefix, focus=self.focus)
