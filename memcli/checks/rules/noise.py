"""Tokens that tell the model nothing: repeated results and reminders, and idle tool definitions."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.outcomes import Outcome
from memcli.analysis.previews import unwrapped
from memcli.checks.rules.table import CheckInput, Problem
from memcli.jsonfile.values import as_dict, as_list, as_str, parse
from memcli.model import Part

_WORTH_SHARE = 0.02
_WORTH_LEAST_TOKENS = 200
_WORTH_MOST_TOKENS = 1000
"""Waste is worth a person's attention from that share of the context, within these bounds."""
_GLARING_SHARE = 0.15
_GLARING_TOKENS = 50
"""A short transcript, such as a test's, shows a habit that will cost more in a long one."""
_OPEN, _CLOSE = "<system-reminder>", "</system-reminder>"


class _Definition(NamedTuple):
    name: str
    line: int
    part: Part


def find(given: CheckInput) -> Iterator[Problem]:
    total = given.context.total
    least = min(max(_WORTH_SHARE * total, _WORTH_LEAST_TOKENS), _WORTH_MOST_TOKENS)
    least = min(least, max(_GLARING_SHARE * total, _GLARING_TOKENS))
    problems = (*_results(given.context), *_reminders(given.context))
    yield from (problem for problem in problems if (problem.tokens or 0) >= least)
    yield from _definitions(given, least)


def _results(context: Context) -> Iterator[Problem]:
    copies: dict[str, list[Outcome]] = {}
    for outcome in context.outcomes:
        if outcome.status == "duplicate" and outcome.exchange.result:
            text = outcome.exchange.result.text
            copies.setdefault(unwrapped(text, len(text)), []).append(outcome)
    for outcomes in copies.values():
        first, last = outcomes[0], outcomes[-1]
        call, _, result, message = first.exchange
        assert result and message
        tokens = context.tokens.of_part(result) * len(outcomes)
        times = "twice" if len(outcomes) == 1 else f"{len(outcomes) + 1:,} times"
        where = f"{times} in steps {first.step} to {last.by_step}"
        text = f"one result appears {where}, wasting {tokens:,} tokens"
        yield Problem(
            message.line, text, f"{call.tool} {first.call.target}", "Cut the copies with `memcli prune`.", tokens
        )


def _reminders(context: Context) -> Iterator[Problem]:
    lines: dict[str, list[int]] = {}
    for message in context.transcript.messages:
        if message.role != "assistant":
            for part in message.parts:
                if reminder := _reminder_in(part):
                    lines.setdefault(reminder, []).append(message.line)
    for reminder, found in lines.items():
        if len(found) > 1:
            tokens = context.tokens.of_text(reminder) * (len(found) - 1)
            text = f"one reminder appears {len(found):,} times, wasting {tokens:,} tokens"
            yield Problem(found[0], text, reminder.removeprefix(_OPEN), "Prune, or turn off what injects it.", tokens)


def _reminder_in(part: Part) -> str:
    """Clients send a reminder as a block of its own, or append it to a result."""
    if part.kind == "reminder":
        return part.text
    ending = part.text[-len(_CLOSE) - 2 :]  # A line break or two may follow the tag.
    start = part.text.rfind(_OPEN) if _CLOSE in ending else -1
    return part.text[start:].rstrip() if start >= 0 else ""


def _definitions(given: CheckInput, least: float) -> Iterator[Problem]:
    context, transcript = given.context, given.context.transcript
    defined: dict[tuple[str, ...], _Definition] = {}
    repeated = []
    for message in (message for message in transcript.messages if message.kind == "tools"):
        for part in message.parts:
            names = _names(part)
            if names in defined:
                repeated.append(_Definition(names[0], message.line, part))
            elif names:
                defined[names] = _Definition(names[0], message.line, part)
    if repeated:  # A mistake at any size: some providers refuse the request.
        yield _about_tools(context, repeated, "duplicated", "Define each tool once.")
    knows_every_call = transcript.history or not transcript.compactions
    if defined and knows_every_call and any(message.role == "assistant" for message in transcript.messages):
        called = {exchange.call.tool for exchange in given.exchanges}
        if unused := [definition for names, definition in defined.items() if called.isdisjoint(names)]:
            problem = _about_tools(context, unused, "never used", "Offer only the tools that the task needs.")
            if (problem.tokens or 0) >= least:
                yield problem


def _names(definition: Part) -> tuple[str, ...]:
    """A tool's name, followed by those of its members if it is a namespace."""
    with suppress(ValueError):
        tool = as_dict(parse(definition.text))
        if name := as_str(as_dict(tool.get("function")).get("name") or tool.get("name")):
            return name, *(as_str(as_dict(member).get("name")) for member in as_list(tool.get("tools")))
    return ()


def _about_tools(context: Context, tools: list[_Definition], fault: str, next_step: str) -> Problem:
    tokens = sum(context.tokens.of_part(tool.part) for tool in tools)
    subject = "a tool definition is" if len(tools) == 1 else f"{len(tools):,} tool definitions are"
    message = f"{subject} {fault}, wasting {tokens:,} tokens a request"
    return Problem(tools[0].line, message, ", ".join(tool.name for tool in tools), next_step, tokens)
