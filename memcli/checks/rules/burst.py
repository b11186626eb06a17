"""One step that makes the context jump."""

from collections.abc import Iterator
from statistics import median_low

from memcli.analysis.calls import describe
from memcli.analysis.context import Context
from memcli.checks.rules.table import CheckInput, Problem
from memcli.model import ActionStep, Step, TaskStep

_JUMPS = ((2_000, 0.5), (5_000, 0.2), (15_000, 0.0))
"""A step is a jump if, for one of these pairs, it has that many tokens and makes up that share of the context."""
_TIMES_USUAL = 5


def find(given: CheckInput) -> Iterator[Problem]:
    context = given.context
    size_of = context.sizes.__getitem__
    steps = [step for step in context.transcript.steps if isinstance(step, ActionStep | TaskStep)]
    sizes = [sum(map(size_of, step.messages)) for step in steps]
    usual = median_low(sizes or [0])
    for step, size in zip(steps, sizes, strict=True):
        if size < _TIMES_USUAL * usual or (step is steps[0] and isinstance(step, TaskStep)):
            continue
        if any(size >= tokens and size >= share * context.total for tokens, share in _JUMPS):
            yield _problem(context, step, size)


def _problem(context: Context, step: Step, size: int) -> Problem:
    heaviest = max(step.messages, key=context.sizes.__getitem__)
    exchanges = step.exchanges if isinstance(step, ActionStep) else []
    results = [(context.tokens.of_part(e.result), e.call) for e in exchanges if e.result]
    if heaviest.kind == "result" and results:
        tokens, call = max(results, key=lambda result: result[0])
        evidence = f"{call.tool} {describe(call).target}"
        if len(results) > 1:
            evidence = f"{len(results)} results, the largest {tokens:,} tokens from {evidence}"
        next_step = "Ask the tool for less (a range, a filter), or cut it with `memcli prune`."
    else:
        evidence = f"{heaviest.kind}: {heaviest.text or 'an image or a document'}"
        next_step = "Keep long material in a file that the agent can read in parts."
    message = f"step {step.step_number} adds {size:,} tokens, {size / context.total:.0%} of the context"
    return Problem(heaviest.line, message, evidence, next_step, size)
