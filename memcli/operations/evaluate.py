"""The report behind `eval`: how much each strategy keeps of what the agent went on to use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

from memcli.analysis.replay import MEASURES, replays
from memcli.analysis.tokens import Tokens
from memcli.model import Transcript
from memcli.pruning import engine
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.table import parse_strategy
from memcli.system.quantities import parse_tokens

_DEFAULT_STRATEGIES = ("conservative", "balanced", "aggressive", "mask-observations", "keep-last-n-steps", "summarize")
_DEFAULT_BUDGETS = ("50%", "25%")


class Trial(NamedTuple):
    strategy: str
    budget: str | None


@dataclass
class Score:
    """One trial's results, over any number of replays."""

    trial: Trial
    replays: int = 0
    over_budget: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    shares: dict[str, list[float]] = field(default_factory=lambda: {measure: [] for measure in MEASURES})

    def add(self, other: "Score") -> None:
        self.replays += other.replays
        self.over_budget += other.over_budget
        self.tokens_before += other.tokens_before
        self.tokens_after += other.tokens_after
        for measure, shares in other.shares.items():
            self.shares[measure] += shares

    def kept(self, measure: str) -> float | None:
        return round(fmean(self.shares[measure]), 4) if self.shares[measure] else None

    def to_json(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("replays", "over_budget", "tokens_before", "tokens_after")}
        kept = {measure: self.kept(measure) for measure in MEASURES}
        return {**self.trial._asdict(), **counts, "tokens_saved": self.tokens_before - self.tokens_after, **kept}


class Evaluation(NamedTuple):
    source: str
    scores: list[Score]


def trials(strategies: Sequence[str], budgets: Sequence[str]) -> list[Trial]:
    """Each strategy at each budget. With no budgets named, strategies that follow a rule run by that rule alone."""
    for budget in budgets:
        parse_tokens(budget, 1)
    chosen = []
    for name in strategies or _DEFAULT_STRATEGIES:
        default = _DEFAULT_BUDGETS if parse_strategy(name).meets_budget else (None,)
        chosen += [Trial(name, budget) for budget in budgets or default]
    return list(dict.fromkeys(chosen))


def evaluate(chosen: Sequence[Trial], settings: PruneSettings, transcript: Transcript) -> Evaluation:
    return Evaluation(transcript.source, total(chosen, _scores(chosen, settings, transcript)))


def total(chosen: Sequence[Trial], scores: Iterable[Score]) -> list[Score]:
    sums = {trial: Score(trial) for trial in chosen}
    for score in scores:
        sums[score.trial].add(score)
    return list(sums.values())


def _scores(chosen: Sequence[Trial], settings: PruneSettings, transcript: Transcript) -> Iterator[Score]:
    tokens = Tokens(settings.encoding)
    for replay in replays(transcript):
        view = settings.view_of(replay.past, tokens)
        for trial in chosen:
            pruned = engine.prune(
                view, replace(settings, strategies=[parse_strategy(trial.strategy)], budget=trial.budget)
            )
            kept = {measure: [share] for measure, share in replay.kept(pruned.after.transcript.messages).items()}
            yield Score(trial, 1, not pruned.report.budget_met, pruned.before.total, pruned.after.total, kept)
