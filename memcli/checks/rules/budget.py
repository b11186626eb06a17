"""A live context that is over the budget."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from memcli.checks.rules.table import CheckInput, Problem


def find(given: CheckInput) -> Iterator[Problem]:
    sizes, total, budget = given.context.sizes, given.context.total, given.budget
    if budget is None or total <= budget:
        return
    crossing = next(
        message for message, so_far in zip(sizes, accumulate(sizes.values()), strict=True) if so_far > budget
    )
    by_kind: Counter[str] = Counter()
    for message, tokens in sizes.items():
        by_kind[message.kind] += tokens
    heaviest = ", ".join(f"{kind} {tokens:,}" for kind, tokens in by_kind.most_common(3))
    yield Problem(
        crossing.line,
        f"the context has {total:,} tokens, {total - budget:,} over the budget of {budget:,}",
        f"crossed at step {given.context.step_numbers[crossing]}; tokens by kind: {heaviest}",
        f"Cut it with `memcli prune --budget {budget}`.",
        total - budget,
    )
