"""What a rule is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from memcli.analysis.context import Context
from memcli.formats.reading import FileTranscript
from memcli.model import ActionStep, Exchange
from memcli.model.transcript import group_steps

if TYPE_CHECKING:
    from memcli.analysis.policy import Policy
    from memcli.analysis.secrets import Leak

Severity = Literal["error", "warning", "notice"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "notice")


class Hit(NamedTuple):
    """Something that a rule found."""

    line: int
    message: str
    evidence: str
    """Text from the transcript. Leave it long: it is shortened only after credentials are taken out."""
    next_step: str
    tokens: int | None = None
    """What it costs, where that is the point."""
    severity: Severity | None = None
    """The rule's own, unless given."""


@dataclass(frozen=True, eq=False)
class Case:
    """One transcript, and the limits that the user holds it to."""

    context: Context
    budget: int | None = None
    policy: "Policy | None" = None

    @cached_property
    def exchanges(self) -> list[Exchange]:
        """Every call that was made, those behind a compaction or on an abandoned branch included."""
        transcript = self.context.transcript
        steps = [*group_steps(transcript.history), *transcript.steps]
        return [exchange for step in steps if isinstance(step, ActionStep) for exchange in step.exchanges]

    @cached_property
    def leaks(self) -> "list[Leak]":
        from memcli.analysis.secrets import Leak, find_secrets, leaks_in

        transcript = self.context.transcript
        if isinstance(transcript, FileTranscript):
            return list(leaks_in(transcript.document.source, transcript.document.first_line))
        texts = ((message.line, message.text) for message in transcript.messages)
        return [Leak(kind, text[start:end], line) for line, text in texts for kind, start, end in find_secrets(text)]
