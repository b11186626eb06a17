"""Answering the events that reach `memcli hook`: the clients' own command hooks, and those of our scripts."""

import json
from collections.abc import Callable
from dataclasses import replace

from memcli.jsonfile.values import Json
from memcli.live.hook_event import HookEvent
from memcli.live.thresholds import Thresholds
from memcli.memory.activity import Activity, record
from memcli.memory.store import Store
from memcli.system.folders import project_root
from memcli.system.settings import is_off

_BUSY_SECONDS = 10
"""How long to wait for a locked store. A client ends a hook after a minute, which would leave no trace."""


def serve(request: bytes | str, handover_tokens: int | None = None, *, wants_brief: bool = True) -> str:
    """What to print for the client. A failure is noted for `setup --status`, and raised, or told to our script."""
    event = HookEvent.parse(request)
    event = replace(event, handover_tokens=handover_tokens, wants_brief=wants_brief and event.wants_brief)
    store = Store.default(str(project_root(event.cwd)))._replace(busy_seconds=_BUSY_SECONDS, is_named=False)
    try:
        if is_off(event.cwd):
            return json.dumps({"off": True}) if event.name in _SCRIPT_EVENTS else ""
        if event.name in _SCRIPT_EVENTS:
            return json.dumps(_SCRIPT_EVENTS[event.name](event, store))
        return _COMMAND_HOOKS[event.name](event, store) if event.name in _COMMAND_HOOKS else ""
    except Exception as error:
        record(store, Activity(event.client, event.session_id, "failed", f"{event.name}: {error}"))
        if event.name in _SCRIPT_EVENTS:
            return json.dumps({"message": f"memcli failed: {error}"})
        raise


def _before_compaction(event: HookEvent, store: Store) -> str:
    from memcli.memory.facts.stored import StoredFacts
    from memcli.operations.added_files import add_files

    if transcript := event.transcript_path:
        StoredFacts(store).checkpoint(transcript)
        add_files([str(transcript)], store)
    return ""


def _session_start(event: HookEvent, store: Store) -> str:
    from memcli.live.session_brief import session_brief

    return session_brief(event, store)


def _session_end(event: HookEvent, store: Store) -> str:
    from memcli.live.session_brief import session_cleared

    if event.reason == "clear":
        session_cleared(event, store)
    return ""


def _turn_end(event: HookEvent, store: Store) -> Json:
    """The scripts of earlier releases ask this. Those of today are told the threshold at the start of a turn."""
    return {"compact": (event.tokens or 0) > Thresholds.of(event, store).current}


def _compact(event: HookEvent, store: Store) -> Json:
    from memcli.live.compaction import compact

    return compact(event, store)


def _slash_command(event: HookEvent, store: Store) -> Json:
    from memcli.live.slash_command import answer

    return {"message": answer(event, store)}


def _list_tools(event: HookEvent, store: Store) -> Json:
    from memcli.tools.calling import AgentTools, definition_of

    return {"tools": list(map(definition_of, AgentTools(store).all))}


def _call_tool(event: HookEvent, store: Store) -> Json:
    from memcli.tools.calling import AgentTools

    reply = AgentTools(store, event.cwd).call(event.tool, event.input)
    return {"text": reply.text, "is_error": reply.is_error}


_COMMAND_HOOKS: dict[str, Callable[[HookEvent, Store], str]] = {
    "PreCompact": _before_compaction,
    "SessionStart": _session_start,
    "SessionEnd": _session_end,
}
_SCRIPT_EVENTS: dict[str, Callable[[HookEvent, Store], Json]] = {
    "Brief": lambda event, store: {"text": _session_start(event, store)},
    "TurnStart": lambda event, store: {"above": Thresholds.of(event, store).current},
    "TurnEnd": _turn_end,
    "Compact": _compact,
    "Command": _slash_command,
    "ListTools": _list_tools,
    "CallTool": _call_tool,
}
