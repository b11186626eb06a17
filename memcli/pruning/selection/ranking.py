"""Ordering lines greedily by what each adds per token, given all that is ahead of it."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import pairwise

from memcli.model import Part
from memcli.pruning.selection.names import Names
from memcli.pruning.selection.passages import FILE_TEXT, Material, Passage
from memcli.pruning.selection.worth import Worth

_RUN_LINES = 5
_GAP_TOKENS = 4
_BESIDE_KEPT, _COPY, _LONE_FILE_LINE, _STALE_NAME = 1.15, 0.1, 0.3, 0.3
"""Factors for lines that extend a kept run, repeat a kept line, stand alone in a file, or are out of date."""
_WHOLE_REQUEST_TOKENS = 700
_OUTCOME_TOKENS = 15
"""Enough of an answer to tell how it ended: "Done!" alone is not."""
_SLACK = 0.9
"""A unit this near to the best is taken at once, rather than queued again."""

_Unit = tuple[int, int]
"""Lines that are taken together, as the start and stop of their range."""


class Ranking:
    """`order` grows on demand. Any prefix of it is a sensible selection.

    The queue holds upper bounds. A unit's true worth per token is only worked out when it comes to the top.
    """

    def __init__(self, material: Material, names: Names, worth: Worth, given: Iterable[int]) -> None:
        self.order: list[int] = []
        self._material, self._worth = material, worth
        self._names, self._weight = names.in_line, dict(names.weight)
        self._taken = bytearray(len(material.texts) + 1)
        self._said: set[str | None] = set()
        self._tokens = 0
        self._needs = _prerequisites(material)
        self._waiting: dict[int, list[tuple[float, _Unit]]] = {}
        self._queue: list[tuple[float, _Unit]] = []
        self._take(given)
        self.given = len(self.order)
        self._own = worth.of_line
        weight = self._weight.__getitem__
        bounds = [own + sum(map(weight, found)) for own, found in zip(self._own, self._names, strict=True)]
        self._queue = [entry for passage in material.passages for entry in self._entries(passage, bounds)]
        heapq.heapify(self._queue)

    def extend_to(self, tokens: float) -> bool:
        """Rank on until the lines add up to `tokens`. Returns whether any are left."""
        queue, taken, sizes, owners = self._queue, self._taken, self._material.sizes, self._material.owners
        while queue and self._tokens < tokens:
            _, unit = heapq.heappop(queue)
            start, stop = unit
            if not (lines := [line for line in range(start, stop) if not taken[line]]):
                continue
            owner = owners[start]
            needed = [line for line in self._needs.get(owner, ()) if not taken[line] and not start <= line < stop]
            gain, cost = self._gain(lines, stop - start == 1), sum(map(sizes.__getitem__, lines)) + len(lines)
            at_best = gain / cost * _BESIDE_KEPT
            joins = (start > owner.lines.start and taken[start - 1]) or (stop < owner.lines.stop and taken[stop])
            if needed:
                gain += self._gain(needed, False)
                ratio = gain / (cost + _GAP_TOKENS + sum(map(sizes.__getitem__, needed)))
            else:
                ratio = at_best if joins else gain / (cost + _GAP_TOKENS)
            if queue and ratio < -queue[0][0] * _SLACK:
                heapq.heappush(queue, (-ratio, unit))
                # Its turn comes sooner if a prerequisite or a neighbour is taken, which makes it cheaper.
                for line in needed[:1] or (() if joins else (start - 1, stop)):
                    self._waiting.setdefault(line, []).append((-at_best, unit))
            else:
                self._take(needed + lines)
        return bool(queue)

    def _take(self, lines: Iterable[int]) -> None:
        for line in lines:
            if not self._taken[line]:
                self._taken[line] = True
                self.order.append(line)
                self._tokens += self._material.sizes[line]
                self._said.add(self._worth.keys[line])
                for name in self._names[line]:
                    self._weight[name] = 0.0
                for entry in self._waiting.pop(line, ()):
                    heapq.heappush(self._queue, entry)

    def _gain(self, lines: list[int], is_lone: bool) -> float:
        keys, said, own = self._worth.keys, self._said, self._own
        owner = self._material.owners[lines[0]]
        gain = 0.0
        names: dict[str, None] = {}
        for line in lines:
            is_copy = keys[line] is not None and keys[line] in said and owner.source != "request"
            gain += own[line] * _COPY if is_copy else own[line]
            names.update(self._names[line])
        if is_lone and len(owner.lines) > 1 and owner.source in FILE_TEXT:
            gain *= _LONE_FILE_LINE  # A lone line of a file is good for little but the names in it.
        return gain + sum(map(self._weight.__getitem__, names)) * (
            _STALE_NAME if owner.is_spent or owner.source == "replaced" else 1
        )

    def _entries(self, passage: Passage, bounds: list[float]) -> Iterator[tuple[float, _Unit]]:
        """Tool output comes in runs, and a line also comes alone if it stands out from its run."""
        sizes, lines = self._material.sizes, passage.lines
        is_whole = passage.source == "request" and sum(sizes[lines.start : lines.stop]) <= _WHOLE_REQUEST_TOKENS
        in_runs = passage.source in ("output", "notice", "replaced", *FILE_TEXT)
        length = len(lines) + 1 if is_whole else _RUN_LINES if in_runs else 1
        for start in lines[::length]:
            stop = min(start + length, lines.stop)
            bound = sum(bounds[start:stop]) / (sum(sizes[start:stop]) + stop - start)
            yield -bound * _BESIDE_KEPT, (start, stop)
            for line in range(start, stop) if in_runs and stop - start > 1 else ():
                if (ratio := bounds[line] / (sizes[line] + 1 + _GAP_TOKENS)) > bound:
                    yield -ratio, (line, line + 1)


def _prerequisites(material: Material) -> dict[Passage, list[int]]:
    """A line of a call or its result needs the call's head. A request needs its outcome, lest it be done twice."""
    needs: dict[Passage, list[int]] = {}
    outcome: list[int] = []
    is_turn_end = True
    for passage in reversed(material.passages):
        if passage.outcome:
            call: Part = passage.outcome.exchange.call
            needs[passage] = material.heads.get(call, [])
        elif passage.source == "digest":
            needs[passage] = list(passage.lines[:1])
        elif passage.source == "answer":
            needs[passage] = _opening(passage, material)
        if passage.source == "request":
            needs[passage], is_turn_end = outcome, True
        elif is_turn_end and passage.source != "notice":
            outcome, is_turn_end = needs.get(passage) or _opening(passage, material), False
    for earlier, passage in pairwise(material.passages):
        if passage.source == "request" and earlier.source == "answer":  # "Yes" means nothing without its question.
            needs[passage] = [*needs[passage], *(line for line in earlier.lines[-1:] if "?" in material.texts[line])]
    return needs


def _opening(passage: Passage, material: Material) -> list[int]:
    lines, tokens = [], 0
    for line in passage.lines:
        if tokens >= _OUTCOME_TOKENS:
            break
        lines.append(line)
        tokens += material.sizes[line]
    return lines
