"""A setting or an instruction that is given another value while the first is still in the context."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from memcli.checks.rules.claims import claims_in
from memcli.checks.rules.table import CheckInput, Problem
from memcli.model import Message

_SPEAKERS = ("system", "task", "scratchpad", "summary")
"""Tool output and replies describe things, where these decide them."""
_UNIT = re.compile(r"(?<=\d) ?(ms|[smhd]|[kmg]b|[ap]m)(?:ec(?:ond)?s?|in(?:ute)?s?|ours?|ays?)?$")


class _Statement(NamedTuple):
    subject: str
    value: str
    sentence: str
    message: Message


def find(given: CheckInput) -> Iterator[Problem]:
    current: dict[str, _Statement] = {}
    for message in given.context.transcript.messages:
        if message.kind not in _SPEAKERS:
            continue
        reported = set()
        for new in _statements(message):
            old = current.get(new.subject)
            current[new.subject] = new
            # "Use tabs" is both a setting and an order.
            if old and not _agree(old.value, new.value) and (old.sentence, new.sentence) not in reported:
                reported.add((old.sentence, new.sentence))
                yield _problem(old, new, given.context.step_numbers)


def _problem(old: _Statement, new: _Statement, steps: Mapping[Message, int]) -> Problem:
    values = " and ".join(f"{said.value} at step {steps[said.message]}" for said in (old, new))
    evidence = f'line {old.message.line}: "{old.sentence}", then "{new.sentence}"'
    next_step = "Remove the old one, or keep the new one in view with `memcli remember`."
    return Problem(new.message.line, f'"{new.subject}" is {values}', evidence, next_step)


def _agree(first: str, second: str) -> bool:
    """A name agrees with a longer form of it, as Cloudflare does with Cloudflare Pages, and 30s with 30 seconds."""
    return all(one == other for one, other in zip(_words(first), _words(second), strict=False))


def _words(value: str) -> list[str]:
    return _UNIT.sub(r" \1", value.lower().replace(",", "")).split()


def _statements(message: Message) -> list[_Statement]:
    """A subject with several values in one message is being listed or compared, not set."""
    by_subject: dict[str, list[_Statement]] = {}
    for claim in claims_in(message.prose):
        by_subject.setdefault(claim.subject, []).append(_Statement(*claim, message))
    return [first for first, *rest in by_subject.values() if all(_agree(first.value, s.value) for s in rest)]
