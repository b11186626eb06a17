"""The text in which the `recall` tool gives hits and sessions. Times are the machine's, as the user thinks of them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from memcli.analysis.previews import as_typed
from memcli.errors import UsageError
from memcli.memory.search.passages import Passage, excerpt, speaker_label
from memcli.memory.search.sequel import HIT_CHARS
from memcli.model.clipping import clip
from memcli.operations.recall import Answer, Hit
from memcli.operations.session_history import RequestAndEnding, SessionOutline, SessionPage

HITS_PER_PAGE, SESSIONS_PER_PAGE, _TURNS_PER_PAGE = 5, 8, 12
_LISTED_TURNS = 4
_GUESS_CHARS = 160
"""Enough to see whether a word was taken for the right one."""
_TITLE_CHARS, _LISTED_CHARS, _TURN_CHARS = 100, 140, 280

Names = Mapping[str, str]
"""The short id of each session, by the path of its log."""


def hits_page(answer: Answer, page: int, names: Names | None) -> str:
    """`answer` has the hits up to the first of the next page. Without `names`, no file can be opened."""
    hits, rows = answer.hits[HITS_PER_PAGE * (page - 1) :], []
    for hit in hits[:HITS_PER_PAGE]:
        text = excerpt(hit.text, hit.matches, _GUESS_CHARS if answer.is_guess else HIT_CHARS)[0]
        rows.append(f"[{', '.join(_labels(hit, names))}]\n{text}")
    if len(hits) > HITS_PER_PAGE:
        rows.append(f"[more on page {page + 1}]")
    if not rows:
        rows.append("There are no more results." if answer.hits else "Nothing was found.")
    return "\n\n".join([*answer.notices, *rows])


def sessions_page(history: SessionPage, page: int, names: Names) -> str:
    rows = ["\n".join(_summary(session, names)) for session in history.sessions]
    later = history.total - SESSIONS_PER_PAGE * page
    if not rows:
        rows.append("There are no more sessions." if history.total else "No session was found.")
    elif later > 0:
        rows.append(f"[{later:,} more from page {page + 1} on]")
    return "\n\n".join(filter(None, [history.backlog.notice, *rows]))


def turns_page(history: SessionPage, page: int, names: Names) -> str:
    """Every request of the one session in `history`, with how it ended."""
    if not history.sessions:
        return sessions_page(history, page, names)
    session = history.sessions[0]
    name, start = names.get(session.path, session.path), _TURNS_PER_PAGE * (page - 1)
    if start >= len(session.turns):
        raise UsageError(f"there are pages 1 to {-(-len(session.turns) // _TURNS_PER_PAGE)}, not {page}")
    rows = [_heading(session, names)]
    for turn in session.turns[start : start + _TURNS_PER_PAGE]:
        said = [passage for passage in turn if passage]
        rows.append("\n".join(f"{_line(own, _TURN_CHARS)} [show {name}:{own.line}]" for own in said))
    if len(session.turns) > start + _TURNS_PER_PAGE:
        rows.append(f"[more on page {page + 1}]")
    return "\n\n".join(filter(None, [history.backlog.notice, *rows]))


def _labels(hit: Hit, names: Names | None) -> Iterator[str]:
    yield hit.label
    if hit.timestamp:
        yield _local(hit.timestamp)
    is_in_file = names is not None and hit.origin != "fact"
    session = names.get(hit.source) if names and is_in_file else None
    if session:
        yield f"session {session}"
    if hit.ref:
        yield f"show {hit.ref}"
    elif is_in_file and hit.line:
        yield f"show {session or hit.source}:{hit.line}"


def _summary(session: SessionOutline, names: Names) -> Iterator[str]:
    """Its first requests, and its last with how that ended."""
    yield _heading(session, names)
    *earlier, last = session.turns
    yield from _requests(earlier[: _LISTED_TURNS - 1])
    if len(earlier) >= _LISTED_TURNS:
        yield f"({len(earlier) - _LISTED_TURNS + 1:,} more; `recall` with this session lists them)"
    yield from _requests([last])
    yield _line(last.ending, _LISTED_CHARS * 2) if last.ending else "(no reply)"


def _requests(turns: Sequence[RequestAndEnding]) -> Iterator[str]:
    return (_line(turn.request, _LISTED_CHARS) for turn in turns if turn.request)


def _heading(session: SessionOutline, names: Names) -> str:
    first, last = _local(session.first), _local(session.last)
    times = first if first == last else f"{first} to {last.removeprefix(first[:11])}"
    title = clip(session.title, _TITLE_CHARS)
    return f"[session {names.get(session.path, session.path)}, {times}] {title}".rstrip()


def _line(passage: Passage, chars: int) -> str:
    speaker = speaker_label(passage.role, passage.kind, passage.tool)
    return f"{speaker}: {clip(as_typed(passage.text), chars)}"


def _local(timestamp: str) -> str:
    try:
        return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"
    except (ValueError, OverflowError):  # A log can hold any time, such as the year 1.
        return timestamp
