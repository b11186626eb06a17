"""The report behind `eval`: how much each strategy keeps of what the agent went on to use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from statistics import fmean
from typing import Any, NamedTuple

from memcli.analysis.replay import MEASURES, replays
from memcli.analysis.tokens import Tokens
from memcli.model import ActionStep, Message, Transcript
from memcli.pruning import engine
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.table import parse_strategy
from memcli.pruning.view import View
from memcli.system.quantities import parse_tokens

_DEFAULT_STRATEGIES = ("conservative", "balanced", "aggressive", "mask-observations", "keep-last-n-steps", "summarize")
_DEFAULT_BUDGETS = ("50%", "25%")
_COUNTS = ("replays", "over_budget", "prunes", "tokens_before", "tokens_after")
_CACHED_PRICE = 0.1
_FRESH_PRICE = 1.25
"""The price of a token in an unchanged prefix, and of any other, with Anthropic's five-minute prompt cache."""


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
    prunes: int = 0
    cost: float = 0
    """What the input of every request costs in repeated replays, measured in uncached tokens."""
    unpruned_cost: float = 0
    shares: dict[str, list[float]] = field(default_factory=lambda: {measure: [] for measure in MEASURES})

    def add(self, other: "Score") -> None:
        for name in (*_COUNTS, "cost", "unpruned_cost"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for measure, shares in other.shares.items():
            self.shares[measure] += shares

    def kept(self, measure: str) -> float | None:
        return round(fmean(self.shares[measure]), 4) if self.shares[measure] else None

    @property
    def cost_share(self) -> float | None:
        return round(self.cost / self.unpruned_cost, 4) if self.unpruned_cost else None

    def to_json(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in _COUNTS}
        kept = {measure: self.kept(measure) for measure in MEASURES}
        return {
            **self.trial._asdict(),
            **counts,
            "tokens_saved": self.tokens_before - self.tokens_after,
            **kept,
            "cost": self.cost_share,
        }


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
            of_trial = replace(settings, strategies=[parse_strategy(trial.strategy)], budget=trial.budget)
            score = Score(trial, replays=1, tokens_before=view.context.total)
            if settings.above is None:
                messages = _prune(view, of_trial, score)
            else:
                messages = _run_again(replay.past, of_trial, tokens, score)
            score.tokens_after = tokens.total(messages)
            score.shares |= {measure: [share] for measure, share in replay.kept(messages).items()}
            yield score


def _prune(view: View, settings: PruneSettings, score: Score) -> list[Message]:
    pruned = engine.prune(view, settings)
    score.prunes += 1
    if not pruned.report.budget_met:
        score.over_budget = 1  # It counts replays, however many of their prunes missed.
    return list(pruned.after.transcript.messages)


def _run_again(past: Transcript, settings: PruneSettings, tokens: Tokens, score: Score) -> list[Message]:
    """Add one step after another, and prune before any request that would pass the limit."""
    messages: list[Message] = []
    size = cached = unpruned = unpruned_cached = 0
    for step in past.steps:
        if isinstance(step, ActionStep):
            if size > (settings.above or 0):
                pruned = _prune(settings.view_of(replace(past, messages=messages), tokens), settings, score)
                same = takewhile(lambda pair: pair[0] is pair[1], zip(messages, pruned, strict=False))
                cached = min(cached, tokens.total(message for message, _ in same))
                messages, size = pruned, tokens.total(pruned)
            score.cost += _CACHED_PRICE * cached + _FRESH_PRICE * (size - cached)
            score.unpruned_cost += _CACHED_PRICE * unpruned_cached + _FRESH_PRICE * (unpruned - unpruned_cached)
            cached, unpruned_cached = size, unpruned
        messages = [*messages, *step.messages]
        added = tokens.total(step.messages)
        size += added
        unpruned += added
    return messages
