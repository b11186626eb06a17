"""Findings for CI systems: JUnit XML, and the workflow commands that GitHub Actions turns into annotations."""

from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from memcli.operations.batch import Skipped
from memcli.operations.check import CheckReport
from memcli.render.findings import finding_text
from memcli.render.text import one_line, printable

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\ufffd")
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def junit_xml(reports: Iterable[CheckReport], all_read: bool, skipped: Sequence[Skipped], skips_fail: bool) -> bytes:
    """A suite for each transcript, and a test case for each rule that ran. Skipped files share one suite."""
    root = Element("testsuites", name="memcli check")
    for report in reports:
        _add_suite(root, report)
    if skipped:
        suite = SubElement(root, "testsuite", name="skipped files")
        for source, reason in skipped:
            case = SubElement(suite, "testcase", classname=one_line(source), name="readable", file=one_line(source))
            SubElement(case, "failure" if skips_fail else "skipped", message=one_line(reason))
    if not all_read:
        case = SubElement(SubElement(root, "testsuite", name="input"), "testcase", classname="input", name="readable")
        SubElement(case, "error", message="an input could not be read; the log names it")
    for element in (root, *root):
        element.attrib.update({name: str(len(list(element.iter(tag)))) for name, tag in _COUNTED.items()})
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode").translate(_NOT_XML)}\n'.encode()


def _add_suite(root: Element, report: CheckReport) -> None:
    source = one_line(report.source)
    name = source if report.line == 1 else f"{source}:{report.line}"
    suite = SubElement(root, "testsuite", name=name)
    for rule in report.rules:
        case = SubElement(suite, "testcase", classname=name, name=rule, file=source)
        findings = [finding for finding in report.findings if finding.rule == rule]
        text = "\n\n".join(f"{source}:{found.line}: {found.severity}: {finding_text(found)}" for found in findings)
        failure = next((finding for finding in findings if finding.severity in report.failing), None)
        if failure:
            SubElement(case, "failure", type=failure.severity, message=one_line(failure.message)).text = text
        elif findings:
            SubElement(case, "system-out").text = text


def annotations(report: CheckReport) -> Iterator[str]:
    """One line each, so that no transcript text can start a command of its own."""
    file = printable(report.source).translate(_IN_PROPERTY)
    for finding in report.findings:
        message = finding_text(finding).translate(_IN_MESSAGE)
        yield f"::{finding.severity} file={file},line={finding.line},title=memcli {finding.rule}::{message}"
