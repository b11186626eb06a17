"""Who wrote each text in the user's role, and which calls the user stopped."""

import re
from dataclasses import replace

from memcli.formats.common.results import refusal
from memcli.formats.common.user_role import injected, opening_tag
from memcli.jsonfile.values import Json, as_dict, as_list, as_str
from memcli.model import Message, Part

_AUTOMATION = re.compile(r"Automation: [^\n]*\nAutomation ID: ")
_REFUSAL = re.compile(
    r"(?:exec command |patch |command |Wall time: [\d.]+ seconds\n)?(?:rejected|aborted) by user(?: after [\d.]+s)?"
    r"|\w+ failed[^\n]*Rejected\(\\?\"rejected by user\\?\"\)[^\n]{0,10}"
)
_REFUSAL_CHARS = 2000
_FRAMED_TOOLS = ("apply_patch", "exec", "exec_command", "shell", "shell_command", "write_stdin")
"""The client puts a header before all that these print, so a bare line is its own."""


def is_scripted(meta: Json) -> bool:
    """Whether a program gives this session its requests. A subagent's source is an object that names its parent."""
    source = meta.get("source")
    is_subagent = "subagent" in as_dict(source) or meta.get("thread_source") == "subagent"
    return is_subagent or source in ("exec", "mcp") or meta.get("originator") == "codex_exec"


def attributed(prompt: Message, item: Json) -> Message:
    """`prompt`, with the client's parts marked. Newer versions label each part; older ones wrap theirs in tags."""
    kinds = as_list(as_dict(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds"))
    if _AUTOMATION.match(prompt.prose):
        return replace(prompt, kind="notice", scripted=True)
    if len(kinds) == len(prompt.parts):
        are_clients = ["." in kind and not kind.startswith("user.") for kind in map(as_str, kinds)]
    else:
        are_clients = [_is_context_block(part.text) for part in prompt.parts]
    if not any(are_clients):
        return prompt
    parts = tuple(
        injected(part) if is_clients and part.kind == "text" else part
        for part, is_clients in zip(prompt.parts, are_clients, strict=True)
    )
    marked = replace(prompt, parts=parts)
    if marked.prose or any(part.kind == "media" for part in parts):
        return marked
    return replace(prompt, kind="notice", scripted=False)


def _is_context_block(text: str) -> bool:
    """One element with a name in snake case. Each release has new ones, and those that name the user quote them."""
    tag = opening_tag(text)
    return "_" in tag and "user" not in tag and text.rstrip().endswith(f"</{tag}>")


def looks_refused(result: Part) -> bool:
    text = result.text
    return len(text) < _REFUSAL_CHARS and " by user" in text and _REFUSAL.fullmatch(text) is not None


def with_refusal(result: Part, tool: str, message: Message) -> Part:
    return refusal(result) if tool in _FRAMED_TOOLS else result
