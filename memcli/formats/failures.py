"""Telling a failed result from its text, in formats that have no error flag."""

import re

_EDGE_CHARS = 400
_EXIT_CODE = re.compile(
    r"(?:^(?:Process |Command )?exit(?:ed with)? (?:code|status):? |<returncode>|\"(?:exit_?code|returncode)\\?\": ?"
    r"|finished with exit code )(-?\d+)",
    re.IGNORECASE | re.MULTILINE,
)
_OPENS_WITH_ERROR = re.compile(
    r"\s*(?:(?:observation|execution result of \[\w+\]):\s*)?"
    r"(?:error\b|fatal:|failed\b|exception\b|traceback \(most|<(?:tool_use_)?error>|\w+(?:error|exception):"
    r"|[\w ]{1,40} failed:|\{\s*\"error\": ?(?!null|false|\"\"))",
    re.IGNORECASE,
)
_ENDS_WITH_EXCEPTION = re.compile(r"^[\w.]+(?:Error|Exception)\b.*\s*\Z", re.MULTILINE)


def looks_failed(text: str) -> bool:
    """Only the edges count: a file that mentions errors has not failed."""
    head, tail = text[:_EDGE_CHARS], text[-_EDGE_CHARS:]
    if _OPENS_WITH_ERROR.match(head):
        return True
    if code := _EXIT_CODE.search(head) or _EXIT_CODE.search(tail):
        return code[1] != "0"
    return "Traceback (most recent call last)" in text and _ENDS_WITH_EXCEPTION.search(tail) is not None
