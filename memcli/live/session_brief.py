"""What an agent is told when a session starts, and again after each compaction."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from memcli.live.hook_event import HookEvent
from memcli.memory.activity import Activity, activities, record
from memcli.memory.facts.brief import Contents, brief
from memcli.memory.facts.history import History, PastSession, latest
from memcli.memory.facts.stored import lasting_facts
from memcli.memory.following import follow_other_servers
from memcli.memory.store import Store
from memcli.operations.catching_up import catch_up

if TYPE_CHECKING:
    from memcli.memory.search.files import Tracker

_MOST_CHARS = 8900
"""Both clients deliver 9,000 characters whole, and shorten what is much longer, unless Codex is told otherwise."""
_FACTS_SHARE = 0.35
_GOES_ON = ("compact", "resume", "fork")


def session_brief(event: HookEvent, store: Store) -> str:
    """The brief. A session that was summarised also gets back its requests and answers."""
    contents = gather(store, event) if event.wants_brief else Contents([])
    log = event.transcript_path
    if event.source != "compact" or not (log and log.is_file()) or _was_pruned(event, store):
        return as_delivered(contents)

    from memcli.analysis.tokens import Tokens
    from memcli.live.handover import handover
    from memcli.reading import load

    tokens = event.handover_tokens
    size: Callable[[str], int] = Tokens().of_text if tokens else _utf16_length
    limit = tokens or _MOST_CHARS
    notes = brief(contents, int(limit * _FACTS_SHARE), size)
    said = handover(load(log, history=True), limit - size(notes) - 2, size)
    text = f"{said}\n\n{notes}".rstrip()
    record(store, Activity(event.client, event.session_id, "handed back", tokens_after=size(text) if tokens else 0))
    return text


def session_cleared(event: HookEvent, store: Store) -> None:
    """Note which session the user has cleared, as the event that starts the next one does not say."""
    if event.transcript_path:
        History(store).note_cleared(os.path.realpath(event.transcript_path))


def gather(store: Store, event: HookEvent | None = None, track: "Tracker | None" = None) -> Contents:
    """All that a brief could hold. With no event nobody waits, and so every log is read."""
    log = os.path.realpath(event.transcript_path) if event and event.transcript_path else ""
    follow_other_servers(store)
    ids, unread = catch_up(store, is_awaited=event is not None, skip=log, track=track)
    contents = Contents(lasting_facts(store), for_tools=store.is_project, unread=unread)
    if event and event.source in _GOES_ON:  # Another session's work must not be taken for its log.
        return contents
    history = History(store)
    sessions = [session._replace(name=ids.get(session.path, session.path)) for session in history.sessions()]
    sessions = [session for session in sessions if session.path != log]
    if event and event.source == "clear":
        contents = contents._replace(cleared=history.just_cleared())
        first = min(sessions, key=lambda session: _distance(session, contents.cleared, event), default=None)
        sessions.sort(key=lambda session: session is not first)
    return contents._replace(sessions=latest(sessions))


def as_delivered(contents: Contents) -> str:
    return brief(contents, _MOST_CHARS, _utf16_length)


def _distance(session: PastSession, cleared: str, event: HookEvent) -> tuple[bool, bool, bool]:
    """Lowest for the session that was most likely cleared. The hooks of earlier releases do not say which it was.

    It ran in this client and this folder, and was not at work.
    """
    is_here = session.client == event.client and Path(session.folder) == event.cwd.absolute()
    return session.path != cleared, not is_here, session.ending == "unanswered"


def _was_pruned(event: HookEvent, store: Store) -> bool:
    """Whether the last compaction was a prune, which has kept all that was said."""
    outcomes = [activity.outcome for activity in activities(store) if activity.session == event.session_id]
    return outcomes[-1:] == ["pruned"]


def _utf16_length(text: str) -> int:
    """Claude Code is JavaScript, in which an emoji is two characters long."""
    return len(text.encode("utf-16-le", "replace")) // 2
