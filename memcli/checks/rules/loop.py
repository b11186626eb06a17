"""The same call failing in the same way, again and again."""

import re
from collections.abc import Iterator

from memcli.analysis.context import Context
from memcli.analysis.outcomes import Outcome
from memcli.analysis.previews import unwrapped
from memcli.checks.rules.table import CheckInput, Problem

_FAILURES = 3
_EDGE_CHARS = 300
_VARYING = re.compile(r"\d+(?:[.:]\d+)+|\b(?:0x)?[0-9a-f]{6,}\b|\d+ ?m?s\b")
"""Times, durations and ids. Plain numbers stay, since "3 failed" after "5 failed" is progress."""


def find(given: CheckInput) -> Iterator[Problem]:
    outcomes = given.context.outcomes
    failing = {o.call.signature for o in outcomes if o.exchange.result and o.exchange.result.failed}
    attempts: dict[str, list[int]] = {}
    for index, outcome in enumerate(outcomes):
        if outcome.call.signature in failing and outcome.exchange.result:
            attempts.setdefault(outcome.call.signature, []).append(index)
    for indexes in attempts.values():
        if len(indexes) < _FAILURES:
            continue
        for streak in _streaks(outcomes, indexes):
            if len({outcome.step for outcome in streak}) >= _FAILURES:
                yield _problem(given.context, streak)


def _streaks(outcomes: list[Outcome], indexes: list[int]) -> Iterator[list[Outcome]]:
    """A streak ends with a success, or when something else was tried and the error changed."""
    streak: list[Outcome] = []
    previous, previous_error = -1, None
    for index in indexes:
        result = outcomes[index].exchange.result
        error = _error_key(result.text) if result and result.failed else None
        if error is None or (error != previous_error and index != previous + 1):
            yield streak
            streak = []
        if error is not None:
            streak.append(outcomes[index])
        previous, previous_error = index, error
    yield streak


def _error_key(error: str) -> str:
    lines = error.splitlines() if len(error) <= 2 * _EDGE_CHARS else error[-_EDGE_CHARS:].splitlines()[1:]
    return _VARYING.sub("", "\n".join(lines) or error[:_EDGE_CHARS])


def _problem(context: Context, streak: list[Outcome]) -> Problem:
    first, last = streak[0], streak[-1]
    parts = [part for outcome in streak[1:] for part in (outcome.exchange.call, outcome.exchange.result) if part]
    call, message, result, _ = first.exchange
    assert result
    return Problem(
        message.line,
        f"the same {call.tool} call failed {len(streak):,} times in steps {first.step} to {last.step}",
        f"{first.call.target or call.text} -> {unwrapped(result.text)}",
        "Have the agent stop and change its approach after a second failure.",
        sum(map(context.tokens.of_part, parts)),
    )
