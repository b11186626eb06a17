"""Findings as JUnit XML: a suite for each transcript, and a test case for each rule that ran."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from memcli.library.checking import CheckReport
from memcli.render.findings import finding_text
from memcli.render.text import one_line

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error"}
_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\ufffd")


def junit_xml(reports: Iterable[CheckReport], all_read: bool) -> bytes:
    root = Element("testsuites", name="memcli check")
    for report in reports:
        _add_suite(root, report)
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
        if failure := next((finding for finding in findings if finding.severity in report.failing), None):
            SubElement(case, "failure", type=failure.severity, message=one_line(failure.message)).text = text
        elif findings:
            SubElement(case, "system-out").text = text
