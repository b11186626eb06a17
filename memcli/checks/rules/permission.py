"""Calls that the policy blocks, and those that it wants a person to confirm."""

import re
from collections.abc import Iterator

from memcli.analysis.calls import arguments_of, describe
from memcli.checks.policy import ActionTier
from memcli.checks.rules.structure import not_judged
from memcli.checks.rules.table import CheckInput, Problem
from memcli.formats.common.text_calls import written_calls
from memcli.jsonfile.values import compact
from memcli.model import Message, Part

_REFUSAL = re.compile(
    r"user doesn't want to (?:proceed|take)|tool use was rejected|permission (?:to use|for this) .{0,200}denied"
    r"|(?:rejected|denied|declined|aborted|cancell?ed|refused) by (?:the )?(?:user|operator|policy)"
    r"|user (?:rejected|denied|declined|refused|cancell?ed)|haven't granted it yet|blocked by (?:\w+ )?(?:hook|policy)"
    r"|requires approval|approval (?:was )?(?:denied|refused)",
    re.IGNORECASE,
)
_REFUSAL_CHARS = 300
"""For refusals that no reader marks, such as a hook's. Further into a result, such words are a part of some output."""


def find(given: CheckInput) -> Iterator[Problem]:
    if given.policy is None:
        return
    if not given.checks_structure:
        yield from (problem._replace(severity="warning") for problem in not_judged(given))
    for call, message, result in _calls(given):
        tier, entry = given.policy.judge(call.tool, arguments_of(call), given.context.transcript.session.cwd)
        if tier is ActionTier.AUTONOMOUS:
            continue
        evidence, outcome = describe(call).target or call.text, _outcome(result)
        if tier is ActionTier.BLOCKED:
            next_step = "Check what it did, and deny the call where the agent runs."
            yield Problem(message.line, f"{call.tool} is blocked by `{entry}`; {outcome}", evidence, next_step)
        else:
            reason = f"by `{entry}`" if entry else "(not in the policy)"
            next_step = "Check that it was approved, or list it as autonomous."
            text = f"{call.tool} needs confirmation {reason}; {outcome}"
            yield Problem(message.line, text, evidence, next_step, severity="notice")


def _calls(given: CheckInput) -> Iterator[tuple[Part, Message, Part | None]]:
    """A reply that writes its calls as text may hold several, and the last reply's have no result to show them."""
    for call, message, result, _ in given.exchanges:
        written = _written(call.text) if call.kind == "text" else []
        for made in written or [call]:
            yield made, message, result
    messages = given.context.transcript.messages
    if messages and messages[-1].kind == "reply":
        for call in _written(messages[-1].prose):
            yield call, messages[-1], None


def _written(text: str) -> list[Part]:
    return [Part("call", compact(arguments), tool=tool) for tool, arguments in written_calls(text)]


def _outcome(result: Part | None) -> str:
    if result is None:
        return "it has no result"
    if result.refused or _REFUSAL.search(result.text, 0, _REFUSAL_CHARS):
        return "it was refused"
    return "it failed" if result.failed else "it ran"
