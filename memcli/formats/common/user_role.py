"""Who really wrote a text in the user role: clients put notices, instructions and summaries there too.

Where a record has no field for that, the client's own wrapping shows it. Wrapping can only ever take a text away from
the user: nothing here makes a text the user's that did not stand in their role.
"""

import re
from dataclasses import replace
from itertools import pairwise

from memcli.model import Kind, Part
from memcli.model.markers import CONTINUATION, HEADINGS, find_cut, find_digest

_REMINDER_TAGS = frozenset({"system-reminder", "local-command-caveat", "ide_opened_file", "turn_aborted"})
_CONTEXT_TAGS = _REMINDER_TAGS | {
    "command-args", "command-message", "command-name", "environment_details", "file_content", "ide_diagnostics",
    "ide_selection", "local-command-stderr", "local-command-stdout", "mode_notice", "session_context", "skill",
    "user-prompt-submit-hook",
}  # fmt: skip
"""Elements that a client may put before or after what the user typed."""
_REPORT_TAGS = frozenset({
    "agent-message", "agent-notification", "agent_message_board_notification", "bash-input", "bash-notification",
    "bash-stderr", "bash-stdout", "channel", "codex_delegation", "codex_internal_context", "cross-session-message",
    "goal_context", "heartbeat", "hook_prompt", "recommended_plugins", "scheduled-task", "subagent_notification",
    "teammate-message", "user_action", "user_shell_command",
})  # fmt: skip
"""Elements that open a text of which the user typed nothing, whatever follows them."""
_OPENING_TAG = re.compile(r"\s*<([\w-]+)[^<>]{0,1000}>")
_CONTEXT_TAG = re.compile(rf"<(?P<closing>/?)(?P<name>{'|'.join(sorted(_CONTEXT_TAGS))})(?:\s[^<>]{{0,1000}})?>")
_CONTEXT_ENDINGS = tuple(f"</{tag}>" for tag in _CONTEXT_TAGS)

_SLASH_COMMAND = "<command-message>"
"""A slash command that prompts the model opens with its message; a local one opens with its name."""
_EDITOR_OPENINGS = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_EDITOR_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_INTERRUPTIONS = ("[Request interrupted by user", "<turn_aborted>")
_AFTER_TOOL_SEARCH = "Tool loaded."
_SCHEDULED = ("<scheduled-task", "<heartbeat>", "[SCHEDULED TASK - ")
_REMINDER_OPENINGS = ("[Request interrupted by user", "Caveat: The messages below", CONTINUATION)
_NOTICE_OPENINGS = (
    *_REMINDER_OPENINGS,
    "<task-notification>",
    "[SCHEDULED TASK - ",
    "[SYSTEM NOTIFICATION - ",
    "Another Claude session sent a message",
    "A peer session sent a message",
    "The coordinator sent a message",
    "Stop hook feedback:",
    "Called the Read tool with the following input:",
    "Result of calling the Read tool:",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    "Here is the user's editor context as a JSON object.",
    "This is the Gemini CLI. We are setting up the context",
)
_SUMMARY_OPENINGS = (
    "This session is being continued from a previous",
    "Another language model started to solve",
    "Here is a summary of the conversation to date:\n\n",  # LangChain's SummarizationMiddleware.
)
_OPENINGS: tuple[tuple[Kind, tuple[str, ...]], ...] = (
    *((kind, (heading,)) for kind, heading in HEADINGS.items()),
    ("system", ("# AGENTS.md instructions", "<environment_context>", "<user_instructions>")),
    ("summary", _SUMMARY_OPENINGS),
    ("task", (_SLASH_COMMAND,)),
    ("notice", _NOTICE_OPENINGS),
)
_INITIALS = tuple({opening[:4] for _, openings in _OPENINGS for opening in openings} | {"[", "<"})
"""A shortcut: nearly all that people type starts otherwise."""
_HEAD_CHARS = 200


def kind_of(text: str) -> Kind:
    """Anything not known to be machine text is taken as typed, so that pruning keeps it."""
    head = text[:_HEAD_CHARS].lstrip()
    if not head.startswith(_INITIALS):
        return "task"
    if find_digest(head):
        return "digest"
    for kind, openings in _OPENINGS:
        if head.startswith(openings):
            return kind
    tag = opening_tag(text)
    if tag in _REPORT_TAGS and (f"</{tag}>" in text or find_cut(text)):
        return "notice"
    if tag in _CONTEXT_TAGS and (_is_wrapped(text, _CONTEXT_TAGS) or (find_cut(text) and f"</{tag}>" not in text)):
        return "notice"
    return "task"


def opening_tag(text: str) -> str:
    """The name of the element that `text` opens with, if any."""
    tag = _OPENING_TAG.match(text)
    return tag[1] if tag else ""


def is_interruption(reminder: str) -> bool:
    return reminder.startswith(_INTERRUPTIONS)


def is_scheduled(notice: str) -> bool:
    return notice.startswith(_SCHEDULED)


def is_reminder(text: str) -> bool:
    """Whether the client wrote this only to steer the very next reply."""
    return text.startswith(_REMINDER_OPENINGS) or text == _AFTER_TOOL_SEARCH or _is_wrapped(text, _REMINDER_TAGS)


def injected(part: Part, user_words: str = "") -> Part:
    """`part` marked as written by the client, all but the `user_words` in it."""
    return replace(part, injected=True, user_words=user_words.strip())


def in_request(part: Part) -> Part:
    """A part of a request, marked if the client wrote all or some of it."""
    if part.kind != "text" or part.injected:
        return part
    if kind_of(part.text) != "task":
        return injected(part)
    text = part.text.strip()
    if text.startswith("#"):
        # A selection may hold the heading too, but the real one comes last.
        *context, request = _EDITOR_REQUEST.split(text)
        if context or text.startswith(_EDITOR_OPENINGS):
            return injected(part, request if context else "")
    has_context = opening_tag(text) in _CONTEXT_TAGS or text.endswith(_CONTEXT_ENDINGS)
    if not has_context or text.startswith(_SLASH_COMMAND):
        return part
    words = _outside_context(text)
    return part if words == text else injected(part, words)


def _outside_context(text: str) -> str:
    """The longest stretch that is sure to lie outside the client's elements."""
    tags = list(_CONTEXT_TAG.finditer(text))
    closed = [tag["name"] for tag in tags if tag["closing"]]
    if not closed or len(closed) == len(tags):  # The tags are only being talked about.
        return text
    stretches = [text[: tags[0].start()]]
    if tags[-1]["closing"]:
        stretches.append(text[tags[-1].end() :])
    # What an element quotes can close it early. Then it is closed twice, and nothing between the two is certain.
    if len(closed) == len(set(closed)):
        opened = ""
        for tag, following in pairwise(tags):
            if not tag["closing"]:
                opened = opened or tag["name"]
            elif tag["name"] == opened:
                opened = ""
                stretches.append(text[tag.end() : following.start()])
    return max((stretch.strip() for stretch in stretches), key=len)


def _is_wrapped(text: str, tags: frozenset[str]) -> bool:
    """Whether `text` is nothing but elements with these tags."""
    end = 0
    while tag := _OPENING_TAG.match(text, end):
        if tag[1] not in tags:
            break
        closing = f"</{tag[1]}>"
        found = text.find(closing, tag.end())
        if found < 0:
            return False
        end = found + len(closing)
    return end > 0 and not text[end:].strip()
