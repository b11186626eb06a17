"""What an agent is told when a session starts, and again after each compaction."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memcli.clients.logs import newest_first
from memcli.clients.table import agent_logs
from memcli.errors import InputError
from memcli.live.activity import Activity, activities, record
from memcli.memory.facts.brief import brief
from memcli.memory.facts.fact import BY_AGENT, LAST_SESSION, SESSION_KEYS, Fact
from memcli.memory.facts.stored import StoredFacts
from memcli.memory.store import Store
from memcli.system.folders import Project

_MOST_CHARS = 8900
"""Both clients deliver 9,000 characters whole, and shorten what is much longer, unless Codex is told otherwise."""
_FACTS_SHARE = 0.35
_MOST_LOG_BYTES = 50_000_000
_LOGS_TRIED = 3


def session_brief(event: dict[str, Any], store: Store) -> str:
    """A new session hears where the last one left off. One that goes on hears of itself, and the lasting rules."""
    facts, source = StoredFacts(store), event.get("source")
    own = (event["cwd"] / event["transcript_path"]).resolve() if event.get("transcript_path") else None
    if source in ("startup", "clear"):
        _checkpoint_last_session(facts, event["cwd"], own)
    current = facts.current()
    if source in ("compact", "resume"):
        current = [fact for fact in current if fact.source in (None, BY_AGENT, str(own)) or _is_lasting(fact)]
    session = str(event.get("session_id") or "")
    last = [activity.outcome for activity in activities(store) if activity.session == session][-1:]
    if source != "compact" or last == ["pruned"] or not (own and own.is_file()):  # A prune has kept all that was said.
        return brief(current, _MOST_CHARS, _utf16_length)

    from memcli.analysis.tokens import Tokens
    from memcli.live.handover import handover
    from memcli.reading import load

    tokens = event["handover_tokens"]
    size: Callable[[str], int] = Tokens().of_text if tokens else _utf16_length
    limit = tokens or _MOST_CHARS
    notes = brief([fact for fact in current if fact.key != LAST_SESSION], int(limit * _FACTS_SHARE), size)
    text = "\n\n".join(filter(None, [handover(load(own, history=True), limit - size(notes) - 2, size), notes]))
    record(store, Activity(event["client"], session, "handed back", tokens_after=size(text) if tokens else 0))
    return text


def _is_lasting(fact: Fact) -> bool:
    """Whether it holds beyond its own session, as a rule or a setting does, and an answer to a question does not."""
    return fact.pinned or (fact.key not in SESSION_KEYS if fact.key else fact.kind not in ("task", "decision"))


def _checkpoint_last_session(facts: StoredFacts, folder: Path, own: Path | None) -> None:
    others = (log.path for log in agent_logs(Project.around(folder)) if Path(log.path).resolve() != own)
    for path, status in newest_first(others)[:_LOGS_TRIED]:
        with suppress(InputError):  # A client starts a log before anything is said.
            if status.st_size <= _MOST_LOG_BYTES:
                facts.checkpoint(path)
            return


def _utf16_length(text: str) -> int:
    """Claude Code is JavaScript, in which an emoji is two characters long."""
    return len(text.encode("utf-16-le", "replace")) // 2
