"""Findings as GitHub Actions workflow commands, which become annotations."""

from collections.abc import Iterator

from memcli.library.checking import CheckReport
from memcli.render.findings import finding_text
from memcli.render.text import inert

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(report: CheckReport) -> Iterator[str]:
    """One line each, so that no transcript text can start a command of its own."""
    file = inert(report.source).translate(_IN_PROPERTY)
    for finding in report.findings:
        message = finding_text(finding).translate(_IN_MESSAGE)
        yield f"::{finding.severity} file={file},line={finding.line},title=memcli {finding.rule}::{message}"
