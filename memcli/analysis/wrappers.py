"""What clients put around a tool's own output, and what that says about the call."""

import re
from typing import NamedTuple

_OPENINGS = (
    # Codex
    r"(?:Chunk ID:|Wall time|Original token count:|Total output lines:|Script completed)[^\n]{0,40}\n",
    r"Process running with session ID (?P<process>\d+)\n",
    r'Output:(?:\n|\Z)|\{"output":"',
    # Codex, Claude Code and mini-swe-agent
    r"(?:Error: )?(?:Process exited with code |Exit code:? |<returncode>)(?P<code>-?\d+)(?:</returncode>)?(?:\n|\Z)",
    r"<(?:output|tool_use_error)>\n?",
    # OpenHands and SWE-agent
    r"(?:OBSERVATION|Observation|EXECUTION RESULT of \[\w+\]):\s*",
    r"(?:The file \S+ has been updated\. )?Here's the result of running `cat -n` on ",
)
_OPENING = re.compile(f"(?:{'|'.join(_OPENINGS)})*")
_OPENING_CHARS = 2000
_CLOSINGS = ("</output>", "</tool_use_error>")
_REMINDER_START, _REMINDER_END = "<system-reminder>", "</system-reminder>"
"""Claude Code may end a result with a reminder for the very next reply."""
_TAIL_CHARS = 40
_CODE_DIGITS = 12
_IN_BACKGROUND = re.compile(r"running in (?:the )?background with ID: ([\w-]+)")
_STILL_RUNNING = "<status>running</status>"
_STATUS_CHARS = 300


class Output(NamedTuple):
    start: int
    end: int
    """The tool's own text lies between the two."""
    exit_code: int | None
    process: str
    """The id under which the command goes on, if the result came back before it had ended."""
    is_running: bool


def opening_of(result: str) -> re.Match[str]:
    """What stands before the tool's own text, which may be nothing. Its group `code` is the exit status."""
    opening = _OPENING.match(result, 0, _OPENING_CHARS)
    assert opening
    return opening


def unwrap(result: str) -> Output:
    opening = opening_of(result)
    end = len(result)
    if result[-_TAIL_CHARS:].rstrip().endswith(_REMINDER_END):
        reminder = result.rfind(_REMINDER_START)
        if reminder > opening.end():
            end = reminder
    for closing in _CLOSINGS:
        if result.endswith(closing, opening.end(), end):
            end -= len(closing)
    status = result[:_STATUS_CHARS]
    background = _IN_BACKGROUND.search(status) if "background" in status else None
    process = opening["process"] or (background[1] if background else "")
    code = int(opening["code"][:_CODE_DIGITS]) if opening["code"] else None
    return Output(opening.end(), end, code, process, bool(process) or _STILL_RUNNING in status)


def printed_text(result: str) -> str:
    """What the tool printed, without the client's wrapping."""
    output = unwrap(result)
    return result[output.start : output.end]
