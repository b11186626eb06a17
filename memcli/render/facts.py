"""Facts for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator

from memcli.memory.facts.fact import Fact
from memcli.render.places import place
from memcli.render.text import one_line


def fact_lines(facts: Iterable[Fact], width: int) -> Iterator[str]:
    for fact in facts:
        labels = (
            fact.kind,
            fact.key and f"key {fact.key}",
            "pinned" * fact.pinned,
            fact.status if fact.status != "current" else fact.expires and f"until {fact.expires[:10]}",
            fact.created[:10],
            fact.tags and f"tags {', '.join(fact.tags)}",
            place(fact.source, fact.line),
        )
        yield one_line(f"#{fact.id} {' · '.join(label for label in labels if label)}")
        yield from (
            f"   {line}" for line in textwrap.wrap(one_line(fact.text), max(width - 3, 20), break_on_hyphens=False)
        )
