"""Which facts a request brings into its conversation, and in what words."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from memcli.analysis.weights import PROTECTED_FACT_NOTICES
from memcli.memory.facts.brief import Contents, brief
from memcli.memory.facts.fact import Fact
from memcli.memory.facts.relevance import bearing_on, rules_among, standing
from memcli.model.clipping import clip
from memcli.model.markers import BRIEF_HEADING, FACTS_HEADING

_ENDED_HEADING = "## No longer true, though an earlier note said so"
_ENDED_CHARS = 120
_MOST_ENDED = 5
_MOST_MISFITS = 5
"""After so many facts that were too long for the room that is left, it is taken to be full."""


class Notice(NamedTuple):
    """What stands before one request."""

    text: str
    brought: list[int]
    ended: list[int]
    """The facts of which it says that they no longer hold."""
    is_opening: bool = False

    def dumps(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def loads(cls, text: str) -> Self:
        return cls(**json.loads(text))


@dataclass(frozen=True)
class NoticeWriter:
    """The rules get `budget` tokens, and the facts that bear on one request half as many."""

    budget: int
    size: Callable[[str], int]

    def opening(self, facts: Sequence[Fact], request: str) -> Notice | None:
        """For the first request. No prune cuts it."""
        held = standing(facts)
        chosen = self._fitting([], rules_among(held), self.budget)
        bearing = bearing_on([fact for fact in held if fact not in chosen], request)
        chosen = self._fitting(chosen, bearing, self.size(_listed(chosen)) + self.budget // 2)
        if not chosen:
            return None
        return Notice(f"{BRIEF_HEADING}\n{_listed(chosen)}", [fact.id for fact in chosen], [], is_opening=True)

    def later(self, facts: Sequence[Fact], request: str, earlier: Sequence[Notice], first_new: int) -> Notice | None:
        """For any other request. The facts from the id `first_new` on were stored during this conversation.

        What the opening or a protected notice says is not said again. Older notices may have been cut.
        """
        held = standing(facts)
        new_rules = [fact for fact in held if fact.id >= first_new and (fact.pinned or fact.kind == "constraint")]
        wanted = list(dict.fromkeys([*bearing_on(held, request), *reversed(new_rules)]))
        if not self._beside(earlier, PROTECTED_FACT_NOTICES, facts, wanted):
            return None
        # The new notice takes the protection from the oldest of them.
        return self._beside(earlier, PROTECTED_FACT_NOTICES - 1, facts, wanted)

    def _beside(
        self, earlier: Sequence[Notice], recent: int, facts: Sequence[Fact], wanted: Sequence[Fact]
    ) -> Notice | None:
        """What has to be said besides the opening and so many `recent` notices."""
        opening = [notice for notice in earlier if notice.is_opening]
        latest = [notice for notice in earlier if not notice.is_opening][-recent:]
        # A correction of the opening has to last as long as that does. Any other is made once.
        to_correct = (_brought(earlier) - _ended(earlier)) | (_brought(opening) - _ended(latest))
        ended = [fact for fact in facts if fact.id in to_correct and not fact.holds][-_MOST_ENDED:]
        known = _brought([*opening, *latest])
        chosen = self._fitting([], [fact for fact in wanted if fact.id not in known], self.budget // 2)
        sections = [_listed(chosen)] if chosen else []
        if ended:
            quoted = (f"- {clip(' '.join(fact.text.split()), _ENDED_CHARS)}" for fact in ended)
            sections.append("\n".join([_ENDED_HEADING, *quoted]))
        if not sections:
            return None
        text = FACTS_HEADING + "\n" + "\n\n".join(sections)
        return Notice(text, [fact.id for fact in chosen], [fact.id for fact in ended])

    def _fitting(self, chosen: list[Fact], candidates: Iterable[Fact], tokens: int) -> list[Fact]:
        misfits = 0
        for fact in candidates:
            if self.size(_listed([*chosen, fact])) <= tokens:
                chosen = [*chosen, fact]
                continue
            misfits += 1
            if misfits == _MOST_MISFITS:
                break
        return chosen


def _listed(facts: Sequence[Fact]) -> str:
    return brief(Contents(facts, is_numbered=True))


def _brought(notices: Iterable[Notice]) -> set[int]:
    return {number for notice in notices for number in notice.brought}


def _ended(notices: Iterable[Notice]) -> set[int]:
    return {number for notice in notices for number in notice.ended}
