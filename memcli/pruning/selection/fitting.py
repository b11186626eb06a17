"""Keeping as much as the budget allows, by measuring real proposals."""

from collections.abc import Callable, Iterator
from functools import cache

from memcli.analysis.tokens import FRAMING_TOKENS
from memcli.pruning.edits import Block, Edit
from memcli.pruning.selection.layout import Layout
from memcli.pruning.selection.names import weigh_names
from memcli.pruning.selection.passages import Material, gather
from memcli.pruning.selection.ranking import Ranking
from memcli.pruning.selection.temperament import Temperament
from memcli.pruning.selection.worth import weigh_lines
from memcli.pruning.view import View

_HORIZON_BUDGETS = 3
"""Tool traffic further back than this many budgets would not be chosen, so it is not weighed."""
_LINES_OVERCOUNT = 1.2
"""Lines counted one by one add up to more than their text, but not by this much."""
_CLOSE_ENOUGH = 0.997


def fit(view: View, budget: int, temperament: Temperament) -> list[Edit]:
    """The edits that get as near to `budget` as is allowed, in stages: each only if the one before is not enough."""
    if view.context.total <= budget:
        return []
    if thinking := _only_thinking(view, budget):
        return thinking
    if (room := budget - view.least_tokens) <= 0:
        return view.deepest_cut()

    material = gather(view, _HORIZON_BUDGETS * budget)
    names = weigh_names(view, material, temperament)
    worth = weigh_lines(material, names.heat, temperament)
    layout = Layout(view, material, temperament)
    drop_thinking = view.drop_thinking("earlier thinking")

    def proposal(lines: list[int]) -> list[Edit]:
        return [*drop_thinking, *layout.edits(lines)]

    for in_place, given in _starts(view, material, layout, budget, room):
        layout.in_place = in_place
        if view.size_after(proposal(given)) <= budget:
            break
    else:
        return view.deepest_cut()
    ranking = Ranking(material, names, worth, given)

    @cache
    def size(count: int) -> int:
        return view.size_after(proposal(ranking.order[:count]))

    tokens = float(room)
    while ranking.extend_to(tokens) and size(len(ranking.order)) <= budget:
        tokens *= 1.5
    return proposal(ranking.order[: _longest_fit(size, ranking.given, len(ranking.order), budget)])


def _starts(
    view: View, material: Material, layout: Layout, budget: int, room: int
) -> Iterator[tuple[set[Block], list[int]]]:
    """The blocks to keep in place and the lines to keep in any case, from the most generous choice to the least."""
    unspent = [line for p in material.passages for line in (p.fixed if p.is_spent else p.lines)]
    if sum(map(material.sizes.__getitem__, unspent)) < _LINES_OVERCOUNT * budget:
        yield set(view.blocks), unspent
    for in_place in (layout.newest_blocks(room), set()):
        stay = (p for p in material.passages if p.block in in_place or not p.block.is_removable)
        yield in_place, [line for passage in stay for line in passage.fixed]


def _only_thinking(view: View, budget: int) -> list[Edit]:
    """The oldest signed thinking, if that is enough. Any other edit would invalidate all that follows it."""
    edits = view.drop_thinking("earlier thinking")
    at_most = sum(view.context.tokens.of_part(part) + FRAMING_TOKENS for part in view.context.signed)
    if view.context.total - at_most > budget or view.size_after(edits) > budget:
        return []
    kept = _longest_fit(cache(lambda count: view.size_after(edits[: len(edits) - count])), 0, len(edits), budget)
    return edits[: len(edits) - kept]


def _longest_fit(size: Callable[[int], int], low: int, high: int, budget: int) -> int:
    """The largest count that fits, or near it, given that `low` does.

    `size` should be cached. It is costly and grows smoothly, so each guess lies on the line through the last two.
    """
    if size(high) <= budget:
        return high
    aim = budget * (1 + _CLOSE_ENOUGH) / 2
    earlier, latest = low, high
    while high - low > 1 and size(low) < budget * _CLOSE_ENOUGH:
        rise = size(latest) - size(earlier)
        guess = round(latest + (aim - size(latest)) * (latest - earlier) / rise) if rise else low
        earlier, latest = latest, guess if low < guess < high else (low + high) // 2
        low, high = (latest, high) if size(latest) <= budget else (low, latest)
    return low
