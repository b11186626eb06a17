"""What a hit shows after its own passage: what came of it, and what else in its turn bears on the query.

A turn is a request with the replies up to the next one. The passage that matches a question best is often the
request, or the agent's first guess, while the answer stands a few steps later.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memcli.memory.search.index import LOGGED, Filter, Index
from memcli.memory.search.passages import VERDICTS, Passage, excerpt, speaker_label
from memcli.memory.search.query import Query
from memcli.memory.search.ranking import Found, kind_weight, verdict_weight
from memcli.memory.search.words import spans_of, terms

HIT_CHARS = 1500
LABEL = re.compile(rf"\n\n\[(more|earlier|then|in the end|{'|'.join(VERDICTS)}): [^\n\]]*, line \d+\] ")
"""Opens each text that follows the passage."""

_SHELL = re.compile("bash|shell|exec|command|terminal", re.IGNORECASE)
_BEFORE, _AFTER, _NEXT_TURN = 4, 12, 3
"""How many passages are considered on each side, and past the end of the turn."""
_LEAST_CHARS, _LOGGED_CHARS = 80, 240
_ENDING_CHARS = 160
"""Held back for the end of the turn, however well other texts match."""

# A text's claim to the room is its share of the query's words, plus these.
_NEXT, _ENDING, _OUTCOME = 0.3, 0.3, 10
_EARLIER, _LATER_TURN = 0.4, 0.7
"""Factors for a text that comes before the passage, or after its turn."""


class _Note(NamedTuple):
    claim: float
    relation: str
    id: int
    passage: Passage

    @property
    def label(self) -> str:
        own = self.passage
        name = re.sub(r"[\n\]]", " ", speaker_label(own.role, own.kind, own.tool[:40])).strip()
        return f"\n\n[{self.relation}: {name}, line {own.line}] "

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
    In a turn with no tool calls there is no work to tell of, and each message that matches stays a hit of its own.
    So it does under a filter, which asks for single messages, and if it holds the whole phrase.
    """
    shown: set[tuple[int, int]] = set()
    leading = {(found.area, found.id) for found in ranked[:wanted]}
    quoted = {(found.area, found.id) for found in ranked[:wanted] if found.has_phrase}
    for found in ranked:
        if (found.area, found.id) in shown:
            continue
        shown.add((found.area, found.id))
        own = found.passage
        if own.role and found.area in conversations:
            turn = _Turn(conversations[found.area], found, query)
            notes = list(turn.outcome())
            if not (allowed.roles or allowed.kinds):
                may_absorb = turn.has_work and not allowed.tools
                others = [*turn.said(), *turn.commands()]
                taken = shown | (quoted if may_absorb else leading)
                notes += (note for note in others if (found.area, note.id) not in taken)
            text, whole = _fitted(own.text, notes, query)
            if not any((allowed.roles, allowed.kinds, allowed.tools)):
                shown.update((found.area, number) for number in whole)
            found = found._replace(passage=own._replace(text=text))
        yield found
        if not (wanted := wanted - 1):
            return


def _fitted(text: str, notes: list[_Note], query: Query) -> tuple[str, list[int]]:
    """The text with the notes that have the best claim, in the file's order, and the ids of those that fit whole."""
    wanted = query.terms
    room, chosen, whole = HIT_CHARS - len(text), [], []
    reserved = _ENDING_CHARS * any(note.relation == "in the end" for note in notes)
    for note in sorted(notes, key=lambda note: -note.claim):
        own = note.text
        reserved *= note.relation != "in the end"
        chars = room - reserved - len(note.label) - 2
        if chars < min(len(own), _LEAST_CHARS):
            continue
        chars = chars if note.passage.is_spoken else min(chars, _LOGGED_CHARS)
        if len(own) <= chars:
            whole.append(note.id)
        else:
            own = excerpt(own, spans_of(own, wanted), chars)[0]
        chosen.append((note.passage.line, note.id, note.label + own))
        room -= len(chosen[-1][-1])
    return text + "".join(own for _, _, own in sorted(chosen)), whole


class _Turn:
    """The turn of one passage. What was said is numbered in a row, and a logged passage knows its place in that row."""

    def __init__(self, index: Index, found: Found, query: Query) -> None:
        self._index, self._found, self._words = index, found, query.searched
        own = found.passage
        self._at = at = found.id if own.is_spoken else own.beside
        first, last = at - at % LOGGED, at | LOGGED - 1
        self._last = last
        reply = (
            self._find("id > ? AND id <= ? AND kind = 'reply' ORDER BY id", at, last) if own.kind == "task" else None
        )
        request = self._find("id > ? AND id <= ? AND kind = 'task' ORDER BY id", reply[0] if reply else at, last)
        self._end = request[0] - 1 if request else last
        self._ending = self._find("id > ? AND id <= ? AND kind = 'reply' ORDER BY id DESC", at, self._end)
        opening = self._find("id > ? AND id <= ? AND kind = 'task' ORDER BY id DESC", first, at)
        self._start = opening[0] - opening[1].piece if opening else first
        self._logged = (
            opening[1].beside if opening else first + LOGGED,
            request[1].beside if request else last + LOGGED,
        )
        self.has_work = bool(self._find("id > ? AND id <= ? AND kind = 'call'", *self._logged))

    def outcome(self) -> Iterator[_Note]:
        """Whether a call worked, or which call a result answers."""
        number, own = self._found.id, self._found.passage
        if own.kind == "call":
            yield from (_Note(_OUTCOME, row[1].verdict, *row) for row in self._index.result_of(number, own))
        elif own.kind == "result":
            yield from (_Note(_OUTCOME, own.verdict, *row) for row in self._index.call_of(number, own))

    def said(self) -> Iterator[_Note]:
        at, is_spoken = self._at, self._found.passage.is_spoken
        after = dict(self._said(at + 1, min(at + _AFTER, self._end)))
        ending = self._ending[0] - self._ending[1].piece if self._ending else 0
        after.update(self._said(ending, min(ending + 1, self._end)) if ending > at else ())
        for number, passage in after.items() if self._ending else ():
            claim = self._share(passage) + _NEXT / (number - at) + _ENDING * (number == ending)
            yield self._note(claim, "in the end" if number >= ending > at else "then", number, passage)
        if not self.has_work:
            return
        before = dict(self._said(max(at - _BEFORE, self._start), at - is_spoken))
        before.update(self._said(self._start, min(self._start, at - is_spoken)))
        for number, passage in before.items():
            claim = self._share(passage) + _NEXT / max(at - number, 1)
            yield self._note(_EARLIER * claim, "earlier", number, passage)
        for number, passage in self._said(self._end + 1, min(self._end + _NEXT_TURN, self._last)):
            claim = self._share(passage) + _NEXT / (number - self._end + 2)
            yield _Note(_LATER_TURN * claim, "then", number, passage)

    def commands(self) -> Iterator[_Note]:
        """The next shell commands of the turn that share words with the query, each labelled with how it went."""
        own = self._found.passage
        first = own.beside if own.is_spoken else self._found.id
        calls = "id > ? AND id <= ? AND kind = 'call' AND piece = 0 ORDER BY id LIMIT ?"
        for number, call in list(self._index.passages(calls, first, self._logged[1], _AFTER)):
            if _SHELL.search(call.tool) and (share := self._share(call)):
                for _, result in self._index.result_of(number, call):
                    claim = share * kind_weight(call) * verdict_weight(result)
                    yield _Note(claim, result.verdict, number, call)

    def _note(self, claim: float, relation: str, number: int, passage: Passage) -> _Note:
        is_same_message = number - passage.piece == self._found.id - self._found.passage.piece
        return _Note(claim, "more" if is_same_message else relation, number, passage)

    def _share(self, passage: Passage) -> float:
        held = set(terms(passage.text))
        weight = sum(word.weight for word in self._words if not held.isdisjoint(word.forms))
        return weight and weight / sum(word.weight for word in self._words)

    def _said(self, first: int, last: int) -> Iterator[tuple[int, Passage]]:
        return self._index.passages("id BETWEEN ? AND ? AND kind IN ('task', 'reply')", first, last)

    def _find(self, condition: str, *values: int) -> tuple[int, Passage] | None:
        return next(iter(list(self._index.passages(f"{condition} LIMIT 1", *values))), None)
