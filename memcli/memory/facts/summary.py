"""The text of a summary that quotes the facts which are folded into it."""

from collections.abc import Iterable, Sequence

from memcli.memory.facts.fact import Fact, author_of
from memcli.model.clipping import clip

_MOST_QUOTED = 20
_CHARS_PER_FACT = 80
_LABELS = {"agent": "(by the agent) ", "extractor": "(extracted) "}


def quotable(facts: Iterable[Fact]) -> list[Fact]:
    """The facts that a summary may tell of. A summary never expires, so it leaves out any fact that does."""
    return [fact for fact in facts if not fact.expires and author_of(fact) != "guess"]


def summary_text(facts: Sequence[Fact]) -> str:
    """Counts the facts, which come oldest first, and quotes the start of the newest ones."""
    heading = f"Older facts ({len(facts)}, whole in `memcli recall`)"
    texts = [_LABELS.get(author_of(fact), "") + fact.text for fact in quotable(facts)[-_MOST_QUOTED:]]
    quoted = "; ".join(clip(text, _CHARS_PER_FACT).rstrip(".") for text in texts)
    return f"{heading}: {quoted}" if quoted else heading
