"""The first words that say something, past whatever a client wraps around a tool's output."""

import re

from memcli.model.transcript import Transcript, every_message

PREVIEW_CHARS = 160

_WRAPPER = r"""(?:\s+|\x1b\[[\d;]*m|[\u2500-\u257f]+|\d+[→\t]
    |(?:Chunk\ ID:|Wall\ time|Original\ token\ count:|Total\ output\ lines:|Script\ completed)[^\n]{0,40}\n
    |(?:Process\ (?:exited\ with\ code\ 0|running\ with\ session\ ID\ \d+)|Exit\ code:\ 0)\n
    |Output:\n|OBSERVATION:|EXECUTION\ RESULT\ of\ \[\w+\]:|Here's\ the\ result\ of\ running\ `cat\ -n`\ on
    |<returncode>0</returncode>|</?(?:output|tool_use_error|system-reminder)>|\{"output":"
    )*+"""
_FAILURE = r"(?:Process\ exited\ with\ code\ |Exit\ code:?\ |<returncode>)(-?\d+)(?:</returncode>)?\n"
_OPENING = re.compile(f"{_WRAPPER}(?:{_FAILURE}{_WRAPPER})?", re.VERBOSE)
_WRAPPER_CHARS = 2000
_STILL_RUNNING = re.compile(r"Process running with session ID (\d+)|running in background with ID: (\w+)")
_STATUS_CHARS = 300


def preview(text: str) -> str:
    """One short line."""
    return " ".join(unwrapped(text, PREVIEW_CHARS + 40).split())[:PREVIEW_CHARS]


def unwrapped(text: str, chars: int = 4000) -> str:
    """The opening of the text itself. A failed command's starts with its exit status."""
    wrapper = _OPENING.match(text, 0, _WRAPPER_CHARS)
    assert wrapper
    opening = text[wrapper.end() : wrapper.end() + chars] or "(no text)"
    return f"exit {wrapper[1]}: {opening}" if wrapper[1] else opening


def running_process(result: str) -> str:
    """The id of the command, if its result came back before it had ended."""
    match = _STILL_RUNNING.search(result, 0, _STATUS_CHARS)
    return match[1] or match[2] if match else ""


def has_exited(result: str) -> bool:
    return "Process exited with code" in result[:_STATUS_CHARS]


def title_of(transcript: Transcript) -> str:
    """The client's title, or else the first prompt."""
    prompts = (as_typed(m.prose) for m in every_message(transcript) if m.kind == "task" and m.prose.strip())
    return transcript.session.title or next(prompts, "")


def as_typed(prompt: str) -> str:
    """Claude Code records a slash command as markup."""
    if not prompt.startswith(("<command-message>", "<command-name>")):
        return prompt
    typed = " ".join(prompt.partition(f"<command-{tag}>")[2].partition("</command-")[0] for tag in ("name", "args"))
    return typed + prompt.rpartition("</command-")[2].partition(">")[2]
