"""The first words that say something, past whatever a client wraps around a tool's output."""

import re

PREVIEW_CHARS = 160

_WRAPPER = re.compile(
    r"""(?:\s+|\x1b\[[\d;]*m|[\u2500-\u257f]+|\d+(?:→|\t)
    |(?:Chunk\ ID:|Wall\ time|Original\ token\ count:|Total\ output\ lines:|Script\ completed)[^\n]{0,40}\n
    |(?:Process\ (?:exited\ with\ code\ 0|running\ with\ session\ ID\ \d+)|Exit\ code:\ 0)\n
    |Output:\n|OBSERVATION:|EXECUTION\ RESULT\ of\ \[\w+\]:|Here's\ the\ result\ of\ running\ `cat\ -n`\ on
    |<returncode>0</returncode>|</?(?:output|tool_use_error|system-reminder)>|\{"output":"
    )*+""",
    re.VERBOSE,
)
_FAILED = re.compile(r"(?:Process exited with code |Exit code:? |<returncode>)(-?\d+)(?:</returncode>)?\n")
_WRAPPER_CHARS = 2000


def preview(text: str) -> str:
    """One short line."""
    return " ".join(unwrapped(text, 2 * PREVIEW_CHARS).split())[:PREVIEW_CHARS]


def unwrapped(text: str, chars: int = 4000) -> str:
    """The opening of the text itself. A failed command's starts with its exit status."""
    start, status = _past_wrapper(text, 0), ""
    if failed := _FAILED.match(text, start):
        start, status = _past_wrapper(text, failed.end()), f"exit {failed[1]}: "
    return status + (text[start : start + chars] or "(no text)")


def _past_wrapper(text: str, start: int) -> int:
    wrapper = _WRAPPER.match(text, start, start + _WRAPPER_CHARS)
    return wrapper.end() if wrapper else start
