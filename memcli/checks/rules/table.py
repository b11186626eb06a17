"""What a rule is given and gives back, and every rule, in the order of the report."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

from memcli.analysis.context import Context
from memcli.model import Exchange
from memcli.model.transcript import exchanges_in, group_steps
from memcli.reading import FileTranscript

if TYPE_CHECKING:
    from memcli.checks.policy import Policy
    from memcli.checks.secrets import Leak

Severity = Literal["error", "warning", "notice"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "notice")


class Problem(NamedTuple):
    """Something that a rule found."""

    line: int
    message: str
    evidence: str
    """Text from the transcript. Leave it long: it is shortened only after credentials are taken out."""
    next_step: str
    tokens: int | None = None
    """What it costs, where that is the point."""
    severity: Severity | None = None
    """Set only where it differs from that of the rule."""


@dataclass(frozen=True, eq=False)
class CheckInput:
    """One transcript, and the limits that the user holds it to."""

    context: Context
    budget: int | None = None
    policy: "Policy | None" = None
    checks_structure: bool = True
    """Whether the `structure` rule runs. If not, another has to report what could not be judged."""

    @cached_property
    def exchanges(self) -> list[Exchange]:
        """Every call that was made, those behind a compaction or on an abandoned branch included."""
        transcript = self.context.transcript
        return exchanges_in([*group_steps(transcript.history), *transcript.steps])

    @cached_property
    def leaks(self) -> "list[Leak]":
        from memcli.checks.secrets import Leak, find_secrets, leaks_in

        transcript = self.context.transcript
        if isinstance(transcript, FileTranscript):
            return list(leaks_in(transcript.document.source, transcript.document.first_line))
        texts = ((message.line, message.text) for message in transcript.messages)
        return [Leak(kind, text[start:end], line) for line, text in texts for kind, start, end in find_secrets(text)]


class Rule(NamedTuple):
    name: str
    """Also the name of its module, which is imported only when the rule runs."""
    severity: Severity
    needs: str | None = None
    """The field of the CheckInput, and so the flag, without which it has nothing to check."""
    in_inspect: bool = False
    """Only for rules that use what is already worked out, and make no pass over the text."""

    def find(self, given: CheckInput) -> Iterable[Problem]:
        problems: Iterable[Problem] = import_module(f"memcli.checks.rules.{self.name}").find(given)
        return problems


RULES = {
    rule.name: rule
    for rule in (
        Rule("structure", "error"),
        Rule("budget", "error", needs="budget"),
        Rule("secret", "error"),
        Rule("permission", "error", needs="policy"),
        Rule("burst", "warning", in_inspect=True),
        Rule("noise", "warning", in_inspect=True),
        Rule("loop", "warning", in_inspect=True),
        Rule("conflict", "warning"),
        Rule("poisoning", "warning"),
    )
}
