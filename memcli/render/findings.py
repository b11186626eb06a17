"""`check` in a terminal."""

from collections import Counter
from collections.abc import Iterator
from textwrap import wrap

from memcli.checks.rules.table import SEVERITIES
from memcli.operations.check import CheckReport, Finding
from memcli.render.ci_logs import without_commands
from memcli.render.lines import SEVERITY_STYLES, Line
from memcli.render.text import one_line
from memcli.system.quantities import count

_INDENT = " " * 4


def finding_lines(report: CheckReport, width: int) -> Iterator[Line]:
    """Each finding opens with `file:line`, which editors and terminals can follow. Advice is given once."""
    advised = set()
    for finding in report.findings:
        yield [
            (f"{without_commands(one_line(report.source))}:{finding.line}: ", "bold"),
            (f"{finding.severity} ", SEVERITY_STYLES[finding.severity]),
            (f"[{finding.rule}]", "dim"),
        ]
        yield from _paragraph(finding.message, "", width)
        yield from _paragraph(finding.evidence, "dim", width)
        if finding.next_step not in advised:
            advised.add(finding.next_step)
            yield from _paragraph(finding.next_step, "green", width)
    if report.findings:
        yield []


def _paragraph(text: str, style: str, width: int) -> list[Line]:
    text, room = one_line(text), max(width - len(_INDENT), 20)
    lines = wrap(text, room, break_on_hyphens=False) if len(text) > room else [text]
    return [[(_INDENT + without_commands(line), style)] for line in lines if line]


def verdict_line(transcripts: int, severities: Counter[str], passed: bool, all_read: bool, skipped: int) -> Line:
    """Whatever went unchecked comes before the findings, which say nothing about it."""
    found = ", ".join(count(severities[severity], severity) for severity in SEVERITIES if severities[severity])
    clauses = []
    if not all_read:
        clauses.append("not all of the input could be read")
    if skipped:
        clauses.append(f"{count(skipped, 'file')} skipped")
    clauses.append(f"{found or 'no findings'} in {count(transcripts, 'transcript')}")
    verdict = ("Passed", "bold green") if passed and all_read else ("Failed", "bold red")
    return [verdict, (f": {'; '.join(clauses)}", "")]


def finding_text(finding: Finding) -> str:
    """The message, the evidence and the next step, a line each."""
    return "\n".join(one_line(text) for text in (finding.message, finding.evidence, finding.next_step) if text)
