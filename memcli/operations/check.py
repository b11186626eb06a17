"""The report behind `check`: what the rules find in one transcript."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.tokens import DEFAULT_ENCODING, Tokens
from memcli.checks.rules.table import RULES, SEVERITIES, CheckInput, Rule, Severity
from memcli.errors import UsageError
from memcli.jsonfile.document import Document
from memcli.model import Transcript
from memcli.model.clipping import fit
from memcli.reading import FileTranscript, ReadSettings, read

if TYPE_CHECKING:
    from memcli.checks.policy import Policy

_EVIDENCE_CHARS = 200
_SCANNED_CHARS = 2000
"""Far more is searched than is shown, so that a credential which starts in the shown part is seen whole."""


class Finding(NamedTuple):
    rule: str
    severity: Severity
    line: int
    message: str
    evidence: str
    next_step: str
    tokens: int | None


@dataclass(frozen=True)
class CheckReport:
    source: str
    line: int
    """Where the conversation starts, which matters in a dataset."""
    format: str
    rules: list[str]
    """Those that ran."""
    findings: list[Finding]
    failing: tuple[Severity, ...]
    """The severities that fail the check."""

    @property
    def passed(self) -> bool:
        return not any(finding.severity in self.failing for finding in self.findings)

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("source", "line", "format", "passed", "rules")}
        return {**fields, "findings": [finding._asdict() for finding in self.findings]}


@dataclass(frozen=True)
class CheckReadSettings(ReadSettings):
    """A dataset's unreadable row goes unchecked, so it is an error. A transcript's is left to the structure rule."""

    strict: bool = True

    def of(self, document: Document) -> FileTranscript:
        return read(document, self.format, history=True)


@dataclass(frozen=True)
class CheckSettings:
    """What transcripts are held to. Rule names may be joined by commas."""

    select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    fail_on: Severity = "error"
    budget: int | None = None
    policy: "Policy | None" = None
    encoding: str = DEFAULT_ENCODING
    rules: list[Rule] = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        selected, ignored = _named(self.select), _named(self.ignore)
        for rule in RULES.values():
            if rule in ignored or (selected and rule not in selected):
                continue
            if rule.needs is None or getattr(self, rule.needs) is not None:
                self.rules.append(rule)
            elif selected:
                raise UsageError(f"the {rule.name} rule needs --{rule.needs}")
        if not self.rules:
            raise UsageError("no rule is left to check")

    def check(self, transcript: Transcript) -> CheckReport:
        """Read the transcript with its history, or the rules cannot see behind a compaction."""
        context = Context(transcript, Tokens(self.encoding))
        given = CheckInput(context, self.budget, self.policy, RULES["structure"] in self.rules)
        line = transcript.document.first_line if isinstance(transcript, FileTranscript) else 1
        findings = apply_rules(given, self.rules, redactor(given, whole_file=RULES["secret"] in self.rules))
        names = [rule.name for rule in self.rules]
        failing = SEVERITIES[: SEVERITIES.index(self.fail_on) + 1]
        return CheckReport(transcript.source, line, transcript.format, names, findings, failing)


def _named(lists: Sequence[str]) -> list[Rule]:
    names = [name for joined in lists for name in joined.lower().replace(",", " ").split()]
    if unknown := [name for name in names if name not in RULES]:
        raise UsageError(f"unknown rule {unknown[0]!r}; the rules are {', '.join(RULES)}")
    return [RULES[name] for name in names]


def redactor(given: CheckInput, whole_file: bool = True) -> Callable[[str], str]:
    """Takes credentials out of text from this transcript. Scanning the `whole_file` also finds bare passwords."""
    from memcli.checks.secrets import known_values, redact_text

    return partial(redact_text, known=known_values(given.leaks) if whole_file else None)


def apply_rules(given: CheckInput, rules: Iterable[Rule], redact: Callable[[str], str] = str) -> list[Finding]:
    """The findings, the most severe first and then by line."""
    findings = []
    for rule in rules:
        for line, message, evidence, next_step, tokens, severity in rule.find(given):
            evidence = fit(redact(evidence[:_SCANNED_CHARS]), _EVIDENCE_CHARS, "…")
            finding = Finding(rule.name, severity or rule.severity, line, redact(message), evidence, next_step, tokens)
            findings.append(finding)
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.line))
