"""The importance-driven strategies: one method, and three temperaments."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from memcli.pruning.edits import Edit
from memcli.pruning.selection.fitting import fit
from memcli.pruning.selection.temperament import Temperament
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.view import View

_GIST = 0.3


@dataclass(frozen=True)
class _Weighted(Strategy):
    meets_budget = True
    default_share: ClassVar[float]
    temperament: ClassVar[Temperament]

    def propose(self, view: View, budget: int | None) -> Iterable[Edit]:
        if budget is None:
            total, least = view.context.total, view.least_tokens
            budget = int(total * self.default_share)
            if budget <= least:  # Protected text already exceeds the target. Keep a short digest anyway.
                budget = least + int((total - least) * self.default_share * _GIST)
        return fit(view, budget, self.temperament)


@dataclass(frozen=True)
class Conservative(_Weighted):
    """Keep old material and errors longest, and fold steps last. Aims for 75% with no budget."""

    name = "conservative"
    default_share = 0.75
    temperament = Temperament(half_life_steps=12, error_weight=3, skeleton_share=0.6, standalone_tokens=100)


@dataclass(frozen=True)
class Balanced(_Weighted):
    """Keep the lines that the agent is most likely to need next. Aims for 50% with no budget."""

    name = "balanced"
    default_share = 0.5
    temperament = Temperament(half_life_steps=5, error_weight=1, skeleton_share=0.05, standalone_tokens=400)


@dataclass(frozen=True)
class Aggressive(_Weighted):
    """Favour the newest work, and fold older steps early. Aims for 25% with no budget."""

    name = "aggressive"
    default_share = 0.25
    temperament = Temperament(half_life_steps=2, error_weight=0.5, skeleton_share=0.02, standalone_tokens=800)
