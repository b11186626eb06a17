"""Telling a failed result from its text, in formats that have no error flag."""

import re

from memcli.model.markers import without_notes

_EDGE_CHARS = 400
_EXIT_CODE = re.compile(
    r"(?:^(?:process |command )?exit(?:ed with)? (?:code|status):? |<returncode>|\"(?:exit_?code|returncode)\\?\": ?"
    r"|(?:finished|failed) with exit code |^exitcode: )(-?\d+)",
    re.MULTILINE,
)
_OPENS_WITH_ERROR = re.compile(
    r"\s*(?:(?:observation|execution result of \[\w+\]):\s*)?"
    r"(?:error\b|fatal:|failed\b|exception\b|traceback \(most|<(?:tool_use_)?error>|\w+(?:error|exception):"
    r"|[\w ]{1,40} failed:|\{\s*\"error\": ?(?!null|false|\"\"| )|npm err(?:or|!) |panic: |curl: \(\d"
    r"|\{\s*\"(?:status\": ?\"(?:error|failed)\"|(?:ok|success)\": ?false))"
)
_ONE_LINE_ERROR = re.compile(
    r"(?:(?:[\w./-]+: .*: )?(?:command not found|no such file or directory|permission denied|connection refused)"
    r"|\w*sh: .*not found|(?:file not found|(?:request|connection|command) timed out|could not connect)\b"
    r"|\[error\] |http(?:/[\d.]+)? [45]\d\d\b|make(?:\[\d+\])?: \*\*\* |[1-9]\d* failed\b).*"
)
"""These count only as a whole result. Among other lines they are mostly from a log, or a command that went on."""
_FAILED_TESTS = re.compile(r"^[= ]*(?:[1-9]\d* failed\b.* in \d|failed \((?:failures|errors)=)", re.MULTILINE)
_ENDS_WITH_EXCEPTION = re.compile(r"^[\w.]+(?:error|exception)\b.*\s*\Z", re.MULTILINE)


def looks_failed(text: str) -> bool:
    """Only the edges count: a file that mentions errors has not failed."""
    text = without_notes(text)
    head, tail = text[:_EDGE_CHARS].lower(), text[-_EDGE_CHARS:].lower()
    if _OPENS_WITH_ERROR.match(head) or (len(text) < _EDGE_CHARS and _ONE_LINE_ERROR.fullmatch(head.strip())):
        return True
    for edge in (head, tail):
        code = _EXIT_CODE.search(edge) if "exit" in edge or "returncode" in edge else None
        if code:
            return code[1] != "0"
    if "failed" in tail and _FAILED_TESTS.search(tail):
        return True
    return "Traceback (most recent call last)" in text and _ENDS_WITH_EXCEPTION.search(tail) is not None
