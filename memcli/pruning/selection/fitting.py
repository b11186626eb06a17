"""Keeping as much as the budget allows, by measuring real proposals."""

from collections.abc import Callable

from memcli.pruning.edits import Edit
from memcli.pruning.selection.layout import Layout
from memcli.pruning.selection.names import weigh_names
from memcli.pruning.selection.passages import gather
from memcli.pruning.selection.ranking import Ranking
from memcli.pruning.selection.temperament import Temperament
from memcli.pruning.selection.worth import weigh_lines
from memcli.pruning.view import View

_HORIZON_BUDGETS = 3
"""Tool traffic further back than this many budgets would not be chosen, so it is not weighed."""
_CLOSE_ENOUGH = 0.997


def fit(view: View, budget: int, temperament: Temperament) -> list[Edit]:
    """The edits that get as near to `budget` as is allowed, in stages: each only if the one before is not enough."""
    if view.context.total <= budget:
        return []
    if thinking := _only_thinking(view, budget):
        return thinking
    deepest = view.deepest_cut()
    room = budget - view.size_after(deepest)
    if room <= 0:
        return deepest

    material = gather(view, _HORIZON_BUDGETS * budget)
    names = weigh_names(view, material, temperament)
    worth = weigh_lines(material, names.heat, temperament)
    layout = Layout(view, material, temperament, room)
    unthink = view.unthink("earlier thinking")

    given = [line for p in material.passages for line in (p.fixed if p.is_spent else p.lines)]
    everything = Layout(view, material, temperament, room)
    everything.keep_all_in_place()
    if (
        sum(map(material.sizes.__getitem__, given)) < 1.2 * budget
        and view.size_after([*unthink, *everything.edits(given)]) <= budget
    ):
        layout = everything
    else:
        given = list(layout.given_lines())
    ranking = Ranking(material, names, worth, given)

    def proposal(count: int) -> list[Edit]:
        return [*unthink, *layout.edits(ranking.order[:count])]

    def size(count: int) -> int:
        return view.size_after(proposal(count))

    tokens = float(room)
    while ranking.extend_to(tokens) and size(len(ranking.order)) <= budget:
        tokens *= 1.5
    count = _longest_fit(size, ranking.given, len(ranking.order), budget)
    return deepest if count is None else proposal(count)


def _only_thinking(view: View, budget: int) -> list[Edit]:
    """The oldest signed thinking, if that is enough. Any other edit would invalidate all that follows it."""
    edits = view.unthink("earlier thinking")
    if not edits or view.size_after(edits) > budget:
        return []
    kept = _longest_fit(lambda count: view.size_after(edits[: len(edits) - count]), 0, len(edits), budget)
    return edits[: len(edits) - (kept or 0)]


def _longest_fit(size: Callable[[int], int], low: int, high: int, budget: int) -> int | None:
    """The largest count in the range that fits, or near it. Sizes grow about evenly, so interpolation finds it fast."""
    low_size, high_size = size(low), size(high)
    if high_size <= budget or low_size > budget:
        return high if high_size <= budget else None
    while high - low > 1 and low_size < budget * _CLOSE_ENOUGH:
        share = (budget * (1 + _CLOSE_ENOUGH) / 2 - low_size) / (high_size - low_size)
        middle = low + max(1, int((high - low) * min(max(share, 0.05), 0.95)))
        if (middle_size := size(middle)) <= budget:
            low, low_size = middle, middle_size
        else:
            high, high_size = middle, middle_size
    return low
