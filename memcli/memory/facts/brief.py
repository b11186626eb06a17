"""The current facts as text for a prompt."""

from collections.abc import Callable, Sequence

from memcli.memory.facts.fact import BY_AGENT, KINDS, SESSION_KEYS, Fact

_OPENING = "Notes from earlier work, with their dates. The user's present instructions take precedence over them."
_LABELS = {
    "pinned": "Pinned",
    "constraint": "Constraints",
    "preference": "Preferences",
    "decision": "Decisions",
    "task": "Open tasks",
    "procedure": "Procedures",
    "fact": "Facts",
    "episode": "Episodes",
    BY_AGENT: "The agent's own notes (not from the user, and not rules)",
}


def brief(facts: Sequence[Fact], limit: int | None = None, size: Callable[[str], int] = len) -> str:
    """Whole facts, within `limit` as measured by `size`. Empty if there are none, or if none fits.

    Room goes to pinned facts first, then to what the user had remembered, then to constraints and to where the last
    session left off, then to the user's words before the agent's, then by kind, and then to the newest.
    """
    whole = _render(facts, 0)
    if limit is None or size(whole) <= limit:
        return whole
    wanted = sorted(facts, key=lambda fact: (fact.created, fact.id), reverse=True)
    wanted.sort(
        key=lambda fact: (
            not fact.pinned,
            fact.source is not None,
            not (fact.key in SESSION_KEYS or fact.kind == "constraint"),
            BY_AGENT in fact.tags,
            KINDS.index(fact.kind),
        )
    )
    room = limit - size(f"{_OPENING}\n\n{_omission(len(facts))}")
    chosen: list[Fact] = []
    blocks = set()
    for fact in wanted:
        heading = "" if _block(fact) in blocks else f"\n\n{_heading(_block(fact))}"
        if (cost := size(f"{heading}\n{_entry(fact)}")) <= room:
            room -= cost
            chosen.append(fact)
            blocks.add(_block(fact))
    # Tokens can merge across lines, so the sum of the parts is only close.
    while chosen and size(_render(chosen, len(facts) - len(chosen))) > limit:
        chosen.pop()
    return _render(chosen, len(facts) - len(chosen))


def _render(facts: Sequence[Fact], omitted: int) -> str:
    if not facts:
        return ""
    blocks: dict[str, list[str]] = {block: [] for block in _LABELS}
    for fact in sorted(facts, key=lambda fact: (fact.created, fact.id)):
        blocks[_block(fact)].append(_entry(fact))
    sections = ["\n".join([_heading(block), *entries]) for block, entries in blocks.items() if entries]
    return "\n\n".join([_OPENING, *sections, *([_omission(omitted)] if omitted else [])])


def _block(fact: Fact) -> str:
    return BY_AGENT if fact.source == BY_AGENT else "pinned" if fact.pinned else fact.kind


def _heading(block: str) -> str:
    return f"## {_LABELS[block]}"


def _entry(fact: Fact) -> str:
    """Further lines are indented, so that a fact cannot pass itself off as a heading or as another fact."""
    text = "\n  ".join(fact.text.splitlines())
    until = f", until {fact.expires[:10]}" if fact.expires else ""
    by_agent = ", by the agent" * (BY_AGENT in fact.tags)
    return f"- [{fact.created[:10]}{until}{by_agent}] {f'{fact.key}: ' if fact.key else ''}{text}"


def _omission(count: int) -> str:
    return f"({count} more did not fit; `memcli recall WORDS` finds them.)"
