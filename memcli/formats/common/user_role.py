"""Who really wrote a text in the user role: clients put notices, instructions and summaries there too."""

import re

from memcli.model import Kind
from memcli.model.markers import CONTINUATION, HEADINGS, find_cut, find_digest

_OPENING_TAG = re.compile(r"\s*<([\w-]+)[^<>]{0,200}>")
_REMINDER_TAGS = {"system-reminder", "local-command-caveat", "ide_opened_file", "turn_aborted"}
_NOTICE_TAGS = _REMINDER_TAGS | {
    "bash-input", "bash-stderr", "bash-stdout", "command-args", "command-message", "command-name",
    "ide_diagnostics", "ide_selection", "local-command-stderr", "local-command-stdout", "skill",
    "subagent_notification", "task-notification", "user-prompt-submit-hook", "user_shell_command",
}  # fmt: skip
_INTERRUPTIONS = ("[Request interrupted by user", "<turn_aborted>")
_REMINDER_OPENINGS = ("[Request interrupted by user", "Caveat: The messages below were generated", CONTINUATION)
_OPENINGS: tuple[tuple[Kind, tuple[str, ...]], ...] = (
    *((kind, (heading,)) for kind, heading in HEADINGS.items()),
    ("system", ("# AGENTS.md instructions", "<environment_context>", "<user_instructions>")),
    ("summary", ("This session is being continued from a previous", "Another language model started to solve")),
    # A slash command that prompts the model opens with its message; a local one opens with its name.
    ("task", ("<command-message>",)),
    ("notice", (*_REMINDER_OPENINGS, "<task-notification>")),
)
_INITIALS = tuple({opening[:2] for _, openings in _OPENINGS for opening in openings} | {"[", "<"})
"""A shortcut: nearly all that people type starts otherwise."""


def kind_of(text: str) -> Kind:
    """Anything not known to be machine text is taken as typed, which is the safe mistake."""
    head = text[:200].lstrip()
    if not head.startswith(_INITIALS):
        return "task"
    if find_digest(head):
        return "digest"
    for kind, openings in _OPENINGS:
        if head.startswith(openings):
            return kind
    tag = _OPENING_TAG.match(head)
    if tag and tag[1] in _NOTICE_TAGS and (find_cut(text) or _is_wrapped(text, _NOTICE_TAGS)):
        return "notice"
    return "task"


def is_interruption(reminder: str) -> bool:
    return reminder.startswith(_INTERRUPTIONS)


def is_reminder(text: str) -> bool:
    """Whether the client wrote this only to steer the very next reply."""
    return text.startswith(_REMINDER_OPENINGS) or _is_wrapped(text, _REMINDER_TAGS)


def _is_wrapped(text: str, tags: set[str]) -> bool:
    """Whether `text` is nothing but elements with these tags."""
    end = 0
    while (tag := _OPENING_TAG.match(text, end)) and tag[1] in tags:
        closing = f"</{tag[1]}>"
        if (found := text.find(closing, tag.end())) < 0:
            return False
        end = found + len(closing)
    return end > 0 and not text[end:].strip()
