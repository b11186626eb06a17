"""Calls that the user stopped. Any tool can print the client's wording, so the record's own fields have to agree."""

import re

from memcli.formats.common.results import refusal
from memcli.jsonfile.values import Json, as_dict, as_str
from memcli.model import Part

_WORDING = re.compile(
    r"(?:Error: |<tool_use_error>)?(?:The user doesn't want to (?:proceed|take)|User chose to stay in plan mode"
    r"|Permission for this (?:tool use|action) was denied|Denied by user)"
)
_BEFORE_WORDS = re.compile(r"the user said:\s*")
_OPENING_CHARS = 500
_AFTER_WORDS = re.compile(r"</tool_use_error>|\s*<system-reminder>|\n\nNote: The user's next message")
_CLIENTS_OWN_WORDS = "The user wants to clarify"
_SELF_CONTAINED = ("AskUserQuestion", "Edit", "EnterPlanMode", "ExitPlanMode", "MultiEdit", "NotebookEdit", "Write")
"""The client words every error of these tools itself."""
_EXIT_CODES_SINCE = (2, 0, 65)
"""The first version known to open a failed command's result with its exit code, and not with what it printed."""


def looks_refused(result: Part) -> bool:
    return result.failed and _WORDING.match(result.text) is not None


def with_refusal(result: Part, tool: str, record: Json) -> Part:
    """For a result that `looks_refused`. It is returned unchanged if the record leaves any doubt."""
    if not _is_from_user(tool, record):
        return result
    opening = _BEFORE_WORDS.search(result.text, 0, _OPENING_CHARS)
    words = _AFTER_WORDS.split(result.text[opening.end() :])[0] if opening else ""
    return refusal(result, "" if words.startswith(_CLIENTS_OWN_WORDS) else words)


def _is_from_user(tool: str, record: Json) -> bool:
    decision, logged = as_dict(record.get("permissionDecision")), record.get("toolUseResult")
    if decision.get("decision") == "reject" and not as_str(decision.get("source")).startswith("user"):
        return False  # A rule or a hook stopped it.
    if "toolDenialKind" in record:
        return bool(record["toolDenialKind"] == "user-rejected")
    if logged == "User rejected tool use" or record.get("userFeedback"):
        return True
    if decision:
        return decision.get("decision") == "reject"
    # Older versions log a refusal like any error, so it is certain only where a tool cannot word the error.
    if tool in _SELF_CONTAINED:
        return True
    if tool.startswith("mcp__") or (tool == "Bash" and _is_older(record, _EXIT_CODES_SINCE)):
        return False
    return _WORDING.match(as_str(logged)) is not None


def _is_older(record: Json, than: tuple[int, ...]) -> bool:
    version = tuple(map(int, re.findall(r"\d{1,9}", as_str(record.get("version")))))
    return bool(version) and version < than
