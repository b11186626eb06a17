"""What was meant to last, and the latest sessions, as text for a prompt."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from memcli.memory.facts.fact import KINDS, LIFTING, Fact, author_of, text_with_key
from memcli.memory.facts.history import PastSession
from memcli.model.clipping import clip
from memcli.model.markers import BRIEF_OPENING, GAP

_OPENING = f"{BRIEF_OPENING}. The user's present instructions take precedence over them."
_HEADINGS = {
    "pinned": "Pinned",
    "constraint": "Constraints",
    "preference": "Preferences",
    "decision": "Decisions",
    "task": "Open tasks",
    "procedure": "Procedures",
    "fact": "Facts",
    "episode": "Episodes",
    "marked": "What the user said should last (oldest first: a later sentence overrides an earlier one)",
    "extractor": "Extracted from earlier conversations (not the user's own words)",
    "agent": "The agent's own notes (not from the user directly, whose own words come first)",
    "history": "Latest sessions in this project (history only: nothing here is a task or a rule for this session)",
}
_ADVICE = (
    "When the user says, in any language, that something should hold in later sessions, or you learn something lasting "
    "that the repository does not record, note it with memcli's `remember` tool. When the user lifts a numbered entry, "
    "or it stops being true, give its number as `withdraw`."
)
_ENDINGS = {
    "answered": "It ended with the agent's answer",
    "stopped": "The user stopped it",
    "unanswered": "The log ends before an answer: it was left there, or it runs in parallel",
}
_REQUEST_CHARS, _ANSWER_CHARS, _BRANCH_CHARS = 200, 300, 80
_REPLY_CHARS = 24
_GAPS = re.compile(rf"(?:{re.escape(GAP)}[\s.,;:!]*)+")
_STEM = re.compile(
    r"\b(?!(?:always|never|about|before|after|from|that|this|with|what|when|your?|rule|the|for|and|not|can|now|use)\b)"
    r"\w{3,5}"
)
"""The first letters of each word that says what a rule is about. They are enough to match "commit" with "commits"."""


class Contents(NamedTuple):
    facts: Sequence[Fact]
    sessions: Sequence[PastSession] = ()
    """The session that matters most comes first."""
    for_tools: bool = False
    """Whether the reader may have the note tool, and so is told when to use it and what it can withdraw."""
    is_numbered: bool = False
    """Whether to number what the note tool can withdraw, without the advice on that tool which `for_tools` adds."""
    is_ranked: bool = False
    """Whether the facts are already in the order in which they get room."""
    cleared: str = ""
    """The log of the session that the user has just cleared."""
    unread: int = 0
    """How many of the project's logs have changed since they were read."""


class _Entry(NamedTuple):
    block: str
    text: str
    place: tuple[str, int, int]
    """Orders the entries of one block."""


def brief(contents: Contents, limit: int | None = None, size: Callable[[str], int] = len) -> str:
    """Whole entries, within `limit` as measured by `size`. Empty if there are none, or if none fits."""
    wanted = _entries(contents)
    closing = [_ADVICE] if contents.for_tools else []
    if contents.unread:
        closing.insert(0, f"(Logs of this project not read yet: {contents.unread}. `memcli brief` reads them.)")
    whole = _render(wanted, closing)
    if limit is None or size(whole) <= limit:
        return whole
    if size(" ".join(closing)) > limit / 4:  # In a small brief the room is better spent on entries.
        closing = []
    room = limit - size("\n\n".join([_OPENING, _omission(len(wanted)), *closing]))
    chosen: list[_Entry] = []
    blocks, has_dropped_marked = set(), False
    for entry in wanted:
        # Marked sentences come newest first. None may be listed without a newer one, which might override it.
        if entry.block == "marked" and has_dropped_marked:
            continue
        heading = "" if entry.block in blocks else f"\n\n## {_HEADINGS[entry.block]}"
        cost = size(f"{heading}\n{entry.text}")
        if cost <= room:
            room -= cost
            chosen.append(entry)
            blocks.add(entry.block)
        elif entry.block == "marked":
            has_dropped_marked = True
    # Tokens can merge across lines, so the sum of the entries' sizes is only close to the size of the text.
    while chosen:
        text = _render(chosen, [_omission(len(wanted) - len(chosen)), *closing])
        if size(text) <= limit:
            return text
        chosen.pop()
    return ""


def within_tokens(contents: Contents, tokens: int | None) -> str:
    whole = brief(contents)
    if tokens is None or len(whole.encode(errors="replace")) <= tokens:  # No token is shorter than a byte.
        return whole
    from memcli.analysis.tokens import Tokens

    return brief(contents, tokens, Tokens().of_text)


def _entries(contents: Contents) -> list[_Entry]:
    """In the order in which they get room: the user's facts and sentences, one session, the notes, other sessions."""
    is_numbered = contents.for_tools or contents.is_numbered
    facts = list(_in_force(contents.facts))
    if contents.is_ranked:
        return [_fact_entry(fact, is_numbered=is_numbered) for fact in facts]
    facts.sort(key=_place, reverse=True)
    stored = [fact for fact in facts if author_of(fact) == "user"]
    stored.sort(key=lambda fact: (not fact.pinned, KINDS.index(fact.kind)))
    users = [*stored, *(fact for fact in facts if author_of(fact) == "marked")]
    others = [fact for fact in facts if author_of(fact) in ("agent", "extractor")]
    sessions = []
    for number, session in enumerate(contents.sessions):
        lines = _session_lines(session, contents.cleared, is_first=number == 0)
        sessions.append(_Entry("history", "\n  ".join(lines), ("", 0, number)))
    return [
        *(_fact_entry(fact, is_numbered=is_numbered) for fact in users),
        *sessions[:1],
        *(_fact_entry(fact, is_numbered=is_numbered) for fact in others),
        *sessions[1:],
    ]


def _in_force(facts: Sequence[Fact]) -> Iterator[Fact]:
    """The facts to list. A sentence that lifts a rule is listed only if an earlier fact shares a word with it."""
    rules = [fact for fact in facts if not _is_lifting(fact)]
    yield from rules
    for lifting in filter(_is_lifting, facts):
        stems = _stems_of(lifting)
        earlier = (rule for rule in rules if _place(rule) < _place(lifting))
        if any(stems & _stems_of(rule) for rule in earlier):
            yield lifting


def _stems_of(fact: Fact) -> set[str]:
    return set(_STEM.findall(fact.text.lower()))


def _is_lifting(fact: Fact) -> bool:
    return LIFTING in fact.tags and author_of(fact) == "marked"


def _place(fact: Fact) -> tuple[str, int, int]:
    return fact.created, fact.line or 0, fact.id


def _render(entries: Sequence[_Entry], closing: Sequence[str]) -> str:
    if not entries:
        return ""
    blocks: dict[str, list[str]] = {block: [] for block in _HEADINGS}
    for entry in sorted(entries, key=lambda entry: entry.place):
        blocks[entry.block].append(entry.text)
    sections = ["\n".join([f"## {_HEADINGS[block]}", *texts]) for block, texts in blocks.items() if texts]
    return "\n\n".join([_OPENING, *sections, *closing])


def _omission(count: int) -> str:
    return f"({count} more did not fit; `memcli recall WORDS` finds them.)"


def _fact_entry(fact: Fact, *, is_numbered: bool) -> _Entry:
    """Further lines are indented, so that a fact cannot pass itself off as a heading or as another fact."""
    author = author_of(fact)
    text = "\n  ".join(text_with_key(fact).splitlines())
    until = f", until {fact.expires[:10]}" if fact.expires else ""
    number = f" (#{fact.id})" if is_numbered and author != "user" else ""
    return _Entry(_block_of(fact), f"- [{fact.created[:10]}{until}] {text}{number}", _place(fact))


def _block_of(fact: Fact) -> str:
    if fact.pinned:
        return "pinned"
    author = author_of(fact)
    return fact.kind if author == "user" else author


def _session_lines(session: PastSession, cleared: str, *, is_first: bool) -> Iterator[str]:
    labels = [session.ended[:10]]
    if session.branch:
        # Codex logs the branch only at the start.
        label = "begun on branch" if session.client == "codex" else "branch"
        labels.append(f"{label} {clip(session.branch, _BRANCH_CHARS)}")
    if session.request_count > 1:
        labels.append(f"{session.request_count} requests")
    if session.path == cleared:
        labels.append("just cleared by the user")
    first, *later = (_request(session, place) for place in range(len(session.requests)))
    yield f"- [{', '.join(labels)}] {'A script asked' if session.is_scripted else 'Asked'}: {first}"
    if later:
        *between, last = later
        if not is_first:  # A last "yes" says nothing without the request before it.
            between = between[-1:] if len(session.requests[-1]) < _REPLY_CHARS else []
        yield from (f"Later: {request}" for request in between)
        yield f"Last: {last}"
    answer = _quoted(session.answer, _ANSWER_CHARS if is_first else _REQUEST_CHARS)
    yield _ENDINGS[session.ending] + (f": {answer}" if answer else ".")
    yield " ".join(f"Open: memcli show {shlex.quote(f'{session.name}:{session.line}')} --context 5".splitlines())


def _request(session: PastSession, place: int) -> str:
    quoted = _quoted(session.requests[place], _REQUEST_CHARS) or "(not quoted)"
    if place in session.scripted and not session.is_scripted:
        quoted += " A script sent that."
    return f"{quoted} The user stopped that turn." if place in session.stopped else quoted


def _quoted(excerpt: str, chars: int) -> str:
    """An excerpt in quotation marks, or nothing if it has no words left.

    An excerpt's second line is the end of the text that it was taken from. That line stays when the first is clipped.
    """
    opening, _, closing = excerpt.partition("\n")
    if len(excerpt) > chars:
        opening = clip(opening, max(chars - len(closing), chars // 2))
    text = _GAPS.sub(f"{GAP} ", f"{opening} {closing}").strip()
    return "" if text in ("", GAP) else f'"{text}"'
