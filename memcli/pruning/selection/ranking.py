"""Ordering lines greedily by what each adds per token, given all that is ahead of it."""

import heapq
from collections.abc import Iterable, Iterator, Sequence

from memcli.model import Part
from memcli.pruning.selection.names import Names
from memcli.pruning.selection.passages import Material, Passage
from memcli.pruning.selection.worth import Worth

P = dict(run=6, gap=4, copy=0.1, names=1.0, near=1.3, head=0.15)
_WHOLE_REQUEST_TOKENS = 700
_OUTCOME_TOKENS = 15
"""Enough of an answer to tell how it ended: "Done!" alone is not."""


class Ranking:
    """`order` grows on demand. Any prefix of it is a sensible selection."""

    def __init__(self, material: Material, names: Names, worth: Worth, given: Iterable[int]) -> None:
        self.order: list[int] = []
        self._material, self._worth = material, worth
        self._names, self._weight = names.in_line, dict(names.weight)
        self._taken = bytearray(len(material.texts) + 1)
        self._said: set[str | None] = set()
        self._tokens = 0
        self._needs = _prerequisites(material)
        self._units = [unit for passage in material.passages for unit in self._units_of(passage)]
        self._beside: dict[int, list[int]] = {}
        self._waiting: dict[int, list[int]] = {}
        self._take(given)
        self.given = len(self.order)
        self._heap = [(-self._gain(unit) / self._own_cost(unit), index) for index, unit in enumerate(self._units)]
        heapq.heapify(self._heap)

    def extend_to(self, tokens: float) -> bool:
        """Rank on until the lines add up to `tokens`. Returns whether any are left."""
        heap, taken, sizes, owners = self._heap, self._taken, self._material.sizes, self._material.owners
        while heap and self._tokens < tokens:
            _, index = heapq.heappop(heap)
            unit = self._units[index]
            lines = [line for line in unit if not taken[line]]
            if not lines:
                continue
            owner = owners[unit.start]
            needed = [line for line in self._needs.get(owner, ()) if not taken[line] and line not in unit]
            cost = sum([sizes[line] + 1 for line in lines + needed])
            before, after = unit.start - 1, unit.stop
            joins = (before in owner.lines and taken[before]) or (after in owner.lines and taken[after])
            gain = self._gain(unit) + (self._names_gain(needed) if needed else 0)
            ratio = gain / cost * P["near"] if joins else gain / (cost + P["gap"])
            if heap and ratio < -heap[0][0]:
                # Its turn has not come, unless a neighbour or a prerequisite is taken and makes it cheaper.
                heapq.heappush(heap, (-ratio, index))
                for line in needed[:1] or (() if joins else (before, after)):
                    self._waiting.setdefault(line, []).append(index)
                continue
            self._take(needed + lines)
        return bool(heap)

    def _take(self, lines: Iterable[int]) -> None:
        for line in lines:
            if self._taken[line]:
                continue
            self._taken[line] = True
            self.order.append(line)
            self._tokens += self._material.sizes[line]
            self._said.add(self._worth.keys[line])
            for name in self._names[line]:
                self._weight[name] = 0.0
            for index in dict.fromkeys(self._waiting.pop(line, ())):
                unit = self._units[index]
                heapq.heappush(self._heap, (-self._gain(unit) / self._own_cost(unit) * P["near"], index))

    def _own_cost(self, unit: range) -> int:
        sizes, taken = self._material.sizes, self._taken
        return sum([sizes[line] + 1 for line in unit if not taken[line]]) or 1

    def _gain(self, unit: range) -> float:
        worth, sizes, taken, said = self._worth, self._material.sizes, self._taken, self._said
        owner = self._material.owners[unit.start]
        gain = 0.0
        for line in unit:
            if not taken[line]:
                key = worth.keys[line]
                is_copy = key is not None and key in said and owner.source != "request"
                gain += worth.per_token[line] * sizes[line] * (P["copy"] if is_copy else 1)
        if len(unit) == 1 and len(owner.lines) > 1 and owner in worth.is_file_text:
            gain *= 0.3  # A lone line of a file is only good for the names in it.
        return gain + self._names_gain(unit) * (0.3 if owner in worth.is_spent else 1)

    def _names_gain(self, lines: Sequence[int]) -> float:
        names = self._names[lines[0]] if len(lines) == 1 else dict.fromkeys(n for i in lines for n in self._names[i])
        return sum(map(self._weight.__getitem__, names)) * P["names"]

    def _units_of(self, passage: Passage) -> Iterator[range]:
        lines = passage.lines
        if passage.source == "request" and sum(self._material.sizes[lines.start : lines.stop]) <= _WHOLE_REQUEST_TOKENS:
            yield from [lines] if lines else []
        elif passage in self._worth.is_file_text and len(lines) > 1:
            run = int(P["run"])
            yield from (lines[start : start + run] for start in range(0, len(lines), run))
            yield from (range(line, line + 1) for line in lines if self._names[line])
        else:
            yield from (range(line, line + 1) for line in lines)


def _prerequisites(material: Material) -> dict[Passage, list[int]]:
    """A line of a call or its result needs the call's head. A request needs its outcome, lest it be done twice."""
    needs: dict[Passage, list[int]] = {}
    outcome: list[int] = []
    is_turn_end = True
    for passage in reversed(material.passages):
        if passage.outcome:
            call: Part = passage.outcome.exchange.call
            needs[passage] = material.heads.get(call, [])
        if passage.source == "request":
            needs[passage], is_turn_end = outcome, True
        elif is_turn_end and passage.source != "notice":
            outcome, is_turn_end = needs.get(passage) or _opening(passage, material), False
    return needs


def _opening(passage: Passage, material: Material) -> list[int]:
    lines, tokens = [], 0
    for line in passage.lines:
        if tokens >= _OUTCOME_TOKENS:
            break
        lines.append(line)
        tokens += material.sizes[line]
    return lines
