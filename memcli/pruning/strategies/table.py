"""Every built-in strategy, and the ways of choosing one: by its name, or as a Python value."""

from collections.abc import Sequence
from dataclasses import Field, fields, replace
from typing import Any, cast

from memcli.errors import UsageError
from memcli.jsonfile.values import try_parse
from memcli.pruning.strategies.base import Strategy
from memcli.pruning.strategies.rules import (
    Custom,
    KeepLastNSteps,
    MaskObservations,
    NoPruning,
    PruneOldObservations,
    StepFilter,
    TrimTurns,
)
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


AnyStrategy = str | Strategy | StepFilter
"""A name as `--strategy` takes it, one of this module's strategies, or a function that returns the steps to keep."""


def keep_last_n_steps(n: int = 5) -> Strategy:
    """Keep system, task and scratchpad steps, and the last `n` actions."""
    return KeepLastNSteps(n)


def prune_old_observations(keep_last_n: int = 3, max_length: int = 100) -> Strategy:
    """Cut the results of all but the last actions to `max_length` characters. Errors stay."""
    return PruneOldObservations(keep_last_n, max_length)


def no_pruning() -> Strategy:
    """Change nothing."""
    return NoPruning()


def choose_strategies(given: AnyStrategy | Sequence[AnyStrategy] | None, **extras: object) -> list[Strategy]:
    """Each of `extras` goes to the strategies with a field of its name, and with none `given` it chooses one.

    Extras are what `NAME:key=value` must not set, such as a command: a cloned repository can name strategies.
    """
    extras = {key: value for key, value in extras.items() if value is not None}
    takers = {key: next(name for name, kind in STRATEGIES.items() if _has_field(kind, key)) for key in extras}
    chosen = _listed(list(takers.values()) or "balanced" if given is None else given)
    for key, value in extras.items():
        if not any(_has_field(type(strategy), key) for strategy in chosen):
            raise UsageError(f"--{key} needs --strategy {takers[key]}")
        chosen = [replace(one, **{key: value}) if _has_field(type(one), key) else one for one in chosen]
    return chosen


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
        option = key.replace("-", "_")
        if option not in known:
            valid = f"its options are {', '.join(known)}" if known else "it has none"
            raise UsageError(f"{strategy.name} has no option {key!r}; {valid}")
        values[option] = value if isinstance(known[option].default, str) else _literal(value)
    return strategy(**values)


def _listed(given: AnyStrategy | Sequence[AnyStrategy]) -> list[Strategy]:
    if isinstance(given, str):
        return [parse_strategy(given)]
    if isinstance(given, Strategy):
        return [given]
    for factory in (keep_last_n_steps, prune_old_observations, no_pruning):
        if given is cast(object, factory):  # Named without being called.
            return [factory()]
    if callable(given):
        return [Custom(given)]
    if not isinstance(given, Sequence):
        raise UsageError(f"a strategy is a name, a function or a list of them, not {given!r}")
    return [strategy for item in given for strategy in _listed(item)]


def _has_field(strategy: type[Strategy], name: str) -> bool:
    return any(declared.name == name for declared in fields(strategy))


def _literal(text: str) -> object:
    """Text that is no number or truth value stays as it is, for the strategy to refuse."""
    value = int(text) if text.isdecimal() and len(text) < 20 else try_parse(text.lower())
    return value if isinstance(value, int | float) else text
