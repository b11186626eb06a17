"""Every built-in strategy, by name."""

from dataclasses import Field, fields
from typing import Any

from memcli.errors import UsageError
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.strategies.rules import KeepLastNSteps, MaskObservations, NoPruning, PruneOldObservations, TrimTurns
from memcli.pruning.strategies.summarize import Summarize
from memcli.pruning.strategies.weighted import Aggressive, Balanced, Conservative

STRATEGIES: dict[str, type[Strategy]] = {
    strategy.name: strategy
    for strategy in (
        Conservative,
        Balanced,
        Aggressive,
        KeepLastNSteps,
        PruneOldObservations,
        TrimTurns,
        MaskObservations,
        Summarize,
        NoPruning,
    )
}


def options_of(strategy: type[Strategy]) -> dict[str, Field[Any]]:
    return {declared.name: declared for declared in fields(strategy) if "help" in declared.metadata}


def parse_strategy(text: str) -> Strategy:
    """`NAME` or `NAME:key=value,key=value`. Dashes and underscores are the same."""
    name, _, listed = text.strip().partition(":")
    strategy = STRATEGIES.get(name.lower().replace("_", "-"))
    if strategy is None:
        raise UsageError(f"unknown strategy {name!r}; the strategies are {', '.join(STRATEGIES)}")
    known = options_of(strategy)
    values: dict[str, Any] = {}
    for item in filter(None, map(str.strip, listed.split(","))):
        key, _, value = (word.strip() for word in item.partition("="))
        if (option := key.replace("-", "_")) not in known:
            valid = f"its options are {', '.join(known)}" if known else "it has none"
            raise UsageError(f"{strategy.name} has no option {key!r}; {valid}")
        values[option] = int(value) if value.isdecimal() and len(value) < 20 else value
    return strategy(**values)
