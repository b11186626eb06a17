"""The strategies that go by importance: one method, with three sets of weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from memcli.analysis.weights import Weights
from memcli.pruning.edits import Edit
from memcli.pruning.selection.choice import fit
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.view import View

_DIGEST_SHARE = 0.3


@dataclass(frozen=True)
class _Weighted(Strategy):
    meets_budget = True
    ranks = True
    default_share: ClassVar[float]
    weights: ClassVar[Weights]

    def propose(self, view: View, budget: int | None) -> Iterable[Edit]:
        if budget is None:
            total, least = view.context.total, view.least_tokens
            budget = int(total * self.default_share)
            if budget <= least:  # Protected text already exceeds the target. Keep a short digest anyway.
                budget = least + int((total - least) * self.default_share * _DIGEST_SHARE)
        return fit(view, budget, self.weights)


@dataclass(frozen=True)
class Conservative(_Weighted):
    """Like balanced, but keep more steps intact and more of their errors. Aims for 75% with no budget."""

    name = "conservative"
    default_share = 0.75
    weights = Weights(error=0.12, distance=-0.02, least_intact=0.6)


@dataclass(frozen=True)
class Balanced(_Weighted):
    """Keep what was asked, found and done, and the newest steps intact. Aims for 50% with no budget."""

    name = "balanced"
    default_share = 0.5
    weights = Weights()


@dataclass(frozen=True)
class Aggressive(_Weighted):
    """Like balanced, but fold all except the very newest steps. Aims for 25% with no budget."""

    name = "aggressive"
    default_share = 0.25
    weights = Weights(error=0.04, distance=-0.18, least_intact=0.2)
