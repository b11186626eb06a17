"""Answering the hook events of Claude Code and Codex, which both send the same JSON."""

import json
from pathlib import Path

from memcli.errors import InputError
from memcli.memory.facts.brief import brief
from memcli.memory.facts.stored import StoredFacts
from memcli.memory.store import Store
from memcli.system.folders import project_root

_MOST_CHARS = 8900
"""Both clients deliver 9,000 characters whole, and shorten what is much longer."""


def serve(request: bytes) -> str:
    """What to print for the client, which is nothing for any event but SessionStart."""
    try:
        event = json.loads(request)
        name, folder = event["hook_event_name"], Path(event.get("cwd") or ".")
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("standard input is not a hook event: a JSON object with a hook_event_name") from error
    store = Store.default(str(project_root(folder)))
    facts = StoredFacts(store)
    if name == "SessionStart":
        return brief(facts.current(), _MOST_CHARS, _utf16_length)
    if name == "PreCompact" and (transcript := event.get("transcript_path")):
        from memcli.operations.search_areas import add_files

        facts.checkpoint(folder / transcript)
        add_files([str(folder / transcript)], store)
    return ""


def _utf16_length(text: str) -> int:
    """Claude Code is JavaScript, in which an emoji is two characters long."""
    return len(text.encode("utf-16-le")) // 2
