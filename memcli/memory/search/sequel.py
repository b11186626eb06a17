"""What a hit shows after its own passage: what came of it, and what else in its turn bears on the query.

A turn is a request with the replies up to the next one. The passage that matches a question best is often the
request, or the agent's first guess, while the answer stands a few steps later.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memcli.memory.search.index import Filter, Index
from memcli.memory.search.numbering import logged_ids, source_of, spoken_ids
from memcli.memory.search.passages import VERDICTS, Passage, excerpt, speaker_label
from memcli.memory.search.query import Query
from memcli.memory.search.ranking import Found, kind_weight, verdict_weight
from memcli.memory.search.words import spans_of, terms
from memcli.model.clipping import fit

HIT_CHARS = 1500
_IN_THE_END = "in the end"
"""The relation of the turn's last reply to a hit."""
LABEL = re.compile(rf"\n\n\[(more|earlier|then|{_IN_THE_END}|{'|'.join(VERDICTS)}): [^\n\]]*, line \d+\] ")
"""Opens each text that follows the passage."""

_SHELL = re.compile("bash|shell|exec|command|terminal", re.IGNORECASE)
_BEFORE, _AFTER, _NEXT_TURN = 4, 12, 3
"""How many passages are considered on each side, and past the end of the turn."""
_LEAST_CHARS, _LOGGED_CHARS = 80, 240
_TOOL_CHARS = 40
_ENDING_CHARS = 160
"""The room that is held back for the turn's last reply, however well other texts match."""

# A text's claim to the room is its share of the query's words, plus a bonus for being near and one for ending the turn.
_NEXT, _ENDING = 0.3, 0.3
_OUTCOME = 10
"""The claim of a call's result, or of a result's call. It beats every other."""
_EARLIER, _LATER_TURN = 0.4, 0.7
"""Factors for a text that comes before the passage, or after its turn."""


class _Numbered(NamedTuple):
    id: int
    passage: Passage

    @property
    def start_of_message(self) -> int:
        """The id of the first passage of the same message."""
        return self.id - self.passage.piece


class _Extra(NamedTuple):
    """A text that may be shown after a hit's own passage."""

    claim: float
    relation: str
    id: int
    passage: Passage

    @property
    def label(self) -> str:
        passage = self.passage
        speaker = speaker_label(passage.role, passage.kind, fit(passage.tool, _TOOL_CHARS))
        name = re.sub(r"[\n\]]", " ", speaker).strip()
        return f"\n\n[{self.relation}: {name}, line {passage.line}] "

    @property
    def text(self) -> str:
        if self.passage.kind != "result":
            return self.passage.text
        from memcli.analysis.previews import unwrapped

        return unwrapped(self.passage.text)


def with_sequels(
    conversations: Mapping[int, Index], ranked: Sequence[Found], query: Query, allowed: Filter, wanted: int
) -> Iterator[Found]:
    """The best `wanted` hits. No text is shown twice, so a hit that a better one has shown gives up its place.

    `conversations` has the indexes of files, by area. Facts and cuts have no turns.

    One of the best hits is never shown as part of another in three cases:
    - its turn has no tool calls, so there is no work to tell of;
    - the search has a filter of roles, kinds or tools, which asks for single messages;
    - it holds the whole phrase.
    """
    is_filtered = bool(allowed.roles or allowed.kinds or allowed.tools)
    shown: set[tuple[int, int]] = set()
    leading = {(found.area, found.id) for found in ranked[:wanted]}
    quoted = {(found.area, found.id) for found in ranked[:wanted] if found.has_phrase}
    count = 0
    for found in ranked:
        if (found.area, found.id) in shown:
            continue
        shown.add((found.area, found.id))
        passage = found.passage
        if passage.role and found.area in conversations:
            turn = _TurnOfHit(conversations[found.area], found, query)
            extras = list(turn.outcome())
            if not (allowed.roles or allowed.kinds):
                may_absorb = turn.has_work and not allowed.tools
                others = [*turn.said(), *turn.commands()]
                taken = shown | (quoted if may_absorb else leading)
                extras += (extra for extra in others if (found.area, extra.id) not in taken)
            text, whole = _fitted(passage.text, extras, query)
            if not is_filtered:
                shown.update((found.area, number) for number in whole)
            found = found._replace(passage=passage._replace(text=text))
        yield found
        count += 1
        if count == wanted:
            return


def _fitted(text: str, extras: list[_Extra], query: Query) -> tuple[str, list[int]]:
    """The text with the extras that have the best claim, in the file's order, and the ids of those that fit whole."""
    wanted = query.terms
    room, chosen, whole = HIT_CHARS - len(text), [], []
    has_ending = any(extra.relation == _IN_THE_END for extra in extras)
    reserved = _ENDING_CHARS if has_ending else 0
    for extra in sorted(extras, key=lambda extra: -extra.claim):
        if extra.relation == _IN_THE_END:
            reserved = 0
        body = extra.text
        chars = room - reserved - len(extra.label) - 2  # An excerpt can have an ellipsis at each end.
        if chars < min(len(body), _LEAST_CHARS):
            continue
        if not extra.passage.is_spoken:
            chars = min(chars, _LOGGED_CHARS)
        if len(body) <= chars:
            whole.append(extra.id)
        else:
            body, _ = excerpt(body, spans_of(body, wanted), chars)
        labelled = extra.label + body
        chosen.append((extra.passage.line, extra.id, labelled))
        room -= len(labelled)
    return text + "".join(labelled for _, _, labelled in sorted(chosen)), whole


class _TurnOfHit:
    """The turn that a hit stands in, as ranges of ids. `numbering` explains the rows of spoken and logged passages."""

    def __init__(self, index: Index, found: Found, query: Query) -> None:
        self._index, self._found, self._words = index, found, query.searched
        passage, source = found.passage, source_of(found.id)
        first, last = spoken_ids(source)
        first_logged, last_logged = logged_ids(source)
        self._at = found.id if passage.is_spoken else passage.beside
        """The hit's place in the spoken row. For a logged hit, that of the last spoken passage before it."""
        self._last_of_source = last

        # Requests that follow each other with no reply between them belong to one turn.
        reply = self._first_of("reply", self._at, last) if passage.kind == "task" else None
        next_request = self._first_of("task", reply.id if reply else self._at, last)
        request = self._last_of("task", first, self._at)
        self._start = request.start_of_message if request else first
        self._end = next_request.id - 1 if next_request else last
        self._logged_end = next_request.passage.beside if next_request else last_logged
        self._last_reply = self._last_of("reply", self._at, self._end)

        logged_start = request.passage.beside if request else first_logged
        self.has_work = self._first_of("call", logged_start, self._logged_end) is not None
        """Whether the turn has any tool call."""

    def outcome(self) -> Iterator[_Extra]:
        """Whether a call worked, or which call a result answers."""
        hit_id, hit = self._found.id, self._found.passage
        if hit.kind == "call":
            for number, result in self._index.result_of(hit_id, hit):
                yield _Extra(_OUTCOME, result.verdict, number, result)
        elif hit.kind == "result":
            for number, call in self._index.call_of(hit_id, hit):
                yield _Extra(_OUTCOME, hit.verdict, number, call)

    def said(self) -> Iterator[_Extra]:
        """The requests and replies near the hit. Without tool calls, only those that follow it in its turn."""
        yield from self._said_after()
        if self.has_work:
            yield from self._said_before()
            yield from self._said_in_next_turn()

    def commands(self) -> Iterator[_Extra]:
        """The next shell commands of the turn that share words with the query, each labelled with how it went."""
        hit = self._found.passage
        first = hit.beside if hit.is_spoken else self._found.id
        calls = "id > ? AND id <= ? AND kind = 'call' AND piece = 0 ORDER BY id LIMIT ?"
        for number, call in list(self._index.passages(calls, first, self._logged_end, _AFTER)):
            share = self._share(call) if _SHELL.search(call.tool) else 0
            if not share:
                continue
            for _, result in self._index.result_of(number, call):
                claim = share * kind_weight(call) * verdict_weight(result)
                yield _Extra(claim, result.verdict, number, call)

    def _said_after(self) -> Iterator[_Extra]:
        """The next few passages, and the first two of the turn's last reply. Nothing if no reply follows the hit."""
        if not self._last_reply:
            return
        ending = self._last_reply.start_of_message
        ends_later = ending > self._at  # Or else the hit is itself a part of the last reply.
        after = dict(self._said(self._at + 1, min(self._at + _AFTER, self._end)))
        if ends_later:
            after.update(self._said(ending, min(ending + 1, self._end)))
        for number, passage in after.items():
            claim = self._share(passage) + _NEXT / (number - self._at)
            if number == ending:
                claim += _ENDING
            relation = _IN_THE_END if ends_later and number >= ending else "then"
            yield self._extra(claim, relation, number, passage)

    def _said_before(self) -> Iterator[_Extra]:
        """The few passages of the turn that come just before the hit, and the opening of the turn's request."""
        last = self._at - 1 if self._found.passage.is_spoken else self._at
        before = dict(self._said(max(self._at - _BEFORE, self._start), last))
        before.update(self._said(self._start, min(self._start, last)))
        for number, passage in before.items():
            claim = self._share(passage) + _NEXT / max(self._at - number, 1)
            yield self._extra(_EARLIER * claim, "earlier", number, passage)

    def _said_in_next_turn(self) -> Iterator[_Extra]:
        for number, passage in self._said(self._end + 1, min(self._end + _NEXT_TURN, self._last_of_source)):
            claim = self._share(passage) + _NEXT / (number - self._end + 2)
            yield _Extra(_LATER_TURN * claim, "then", number, passage)

    def _extra(self, claim: float, relation: str, number: int, passage: Passage) -> _Extra:
        is_same_message = number - passage.piece == self._found.id - self._found.passage.piece
        return _Extra(claim, "more" if is_same_message else relation, number, passage)

    def _share(self, passage: Passage) -> float:
        """How much of the query a passage holds, by the weight of its words, from 0 to 1."""
        held = set(terms(passage.text))
        weight = sum(word.weight for word in self._words if not held.isdisjoint(word.forms))
        return weight / sum(word.weight for word in self._words) if weight else 0

    def _said(self, first: int, last: int) -> Iterator[tuple[int, Passage]]:
        return self._index.passages("id BETWEEN ? AND ? AND kind IN ('task', 'reply')", first, last)

    def _first_of(self, kind: str, after: int, last: int) -> _Numbered | None:
        return self._one_of(kind, after, last, "ASC")

    def _last_of(self, kind: str, after: int, last: int) -> _Numbered | None:
        return self._one_of(kind, after, last, "DESC")

    def _one_of(self, kind: str, after: int, last: int, order: str) -> _Numbered | None:
        rows = list(
            self._index.passages(f"id > ? AND id <= ? AND kind = ? ORDER BY id {order} LIMIT 1", after, last, kind)
        )
        return _Numbered(*rows[0]) if rows else None
