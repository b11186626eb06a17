"""How much each message matters, with reasons that a person can read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from memcli.analysis.calls import arguments_of
from memcli.analysis.outcomes import Outcome, Status
from memcli.errors import UsageError
from memcli.jsonfile.values import strings
from memcli.model import ActionStep, Message, Step, SystemPromptStep, Transcript

Level = Literal["critical", "high", "medium", "low", "temp"]
LEVELS: tuple[Level, ...] = ("critical", "high", "medium", "low", "temp")

_RANK = {level: rank for rank, level in enumerate(reversed(LEVELS))}
_RECENT_STEPS = 3
_CHATTER_CHARS = 200

_Verdict = tuple[Level, str]
_Rating = tuple[Level, tuple[str, ...]]

_BY_STATUS: dict[Status, _Verdict] = {
    "ordinary": ("medium", "ordinary result"),
    "duplicate": ("temp", "repeated exactly at step {}"),
    "polled": ("temp", "polled again at step {}"),
    "superseded": ("low", "superseded at step {}"),
    "edited": ("low", "superseded by a write at step {}"),
    "resolved": ("low", "error resolved at step {}"),
    "unresolved": ("high", "unresolved error"),
    "fetched": ("high", "fetched back from the archive"),
}
_ALWAYS_CRITICAL = {
    "system": "system prompt",
    "tools": "tool definitions",
    "scratchpad": "scratchpad note",
    "summary": "the client's summary",
}


class Importance(NamedTuple):
    level: Level
    score: float
    """From 0 to 1. Each level has a fifth of the range, within which newer messages score higher."""
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Protection:
    """What the user makes critical. Counts are in steps, as `inspect` numbers them."""

    pins: Sequence[str] = ()
    keep_first: int = 0
    keep_last: int = 1

    def __post_init__(self) -> None:
        if min(self.keep_first, self.keep_last) < 0:
            raise UsageError("the number of steps to keep cannot be negative")
        for pin in self.pins:
            try:
                re.compile(pin)
            except re.error as error:
                raise UsageError(f"the pin {pin!r} is not a regular expression: {error}") from error


def explain(outcome: Outcome) -> str:
    return _BY_STATUS[outcome.status][1].format(outcome.by_step)


def rate(transcript: Transcript, outcomes: Sequence[Outcome], protection: Protection) -> dict[Message, Importance]:
    steps = transcript.steps
    verdicts: dict[Message, list[_Verdict]] = {message: [] for message in transcript.messages}
    for message, verdict in (*_critical(transcript, protection), *_by_content(steps, outcomes)):
        verdicts[message].append(verdict)
    for step in _conversation(steps)[-_RECENT_STEPS:]:
        for message in step.messages:
            if message.kind != "notice":
                verdicts[message].append(("high", "one of the last three steps"))
    # Most messages have one of a few sets of verdicts, so each set is judged once.
    judge = cache(_judge)
    own = {message: judge(tuple(found)) for message, found in verdicts.items()}

    ratings = {}
    for step in steps:
        shared = _shared_levels(step, own)
        recency = 0.19 * step.step_number / len(steps)
        for message in step.messages:
            level, reasons = own[message]
            if (raised := shared.get(message, level)) != level:
                level, reasons = (
                    raised,
                    (f"in one reply with a {raised} message", *(reasons if level != "medium" else ())),
                )
            ratings[message] = Importance(level, round(_RANK[level] / 5 + recency, 3), reasons)
    return ratings


def _judge(verdicts: tuple[_Verdict, ...]) -> _Rating:
    """The highest level, and the reasons worth reading beside it."""
    ranked = sorted(verdicts, key=lambda verdict: -_RANK[verdict[0]])
    level = ranked[0][0]
    telling = (reason for own, reason in ranked if own == level or (own != "medium" and level != "critical"))
    return level, tuple(dict.fromkeys(telling))


def _conversation(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if not isinstance(step, SystemPromptStep)]


def _critical(transcript: Transcript, protection: Protection) -> Iterator[tuple[Message, _Verdict]]:
    def each(messages: Iterable[Message], reason: str) -> Iterator[tuple[Message, _Verdict]]:
        return ((message, ("critical", reason)) for message in messages)

    messages, steps = transcript.messages, transcript.steps
    yield from ((m, ("critical", _ALWAYS_CRITICAL[m.kind])) for m in messages if m.kind in _ALWAYS_CRITICAL)
    tasks = [message for message in messages if message.kind == "task"]
    yield from each(_opening_request(messages, tasks), "first task")
    yield from each(tasks[-1:], "latest user message")
    for age, step in enumerate(_conversation(steps)[::-1][: protection.keep_last]):
        yield from each(step.messages, "--keep-last" if age else "newest step")
    for step in steps[: protection.keep_first]:
        yield from each(step.messages, "--keep-first")
    for pin in protection.pins:
        search = re.compile(pin).search
        yield from each((message for message in messages if any(map(search, _pinnable(message)))), f"pinned by {pin}")


def _pinnable(message: Message) -> Iterator[str]:
    """A call's JSON may spell its strings with escapes, which no one would write in a pin."""
    yield message.text
    for part in message.parts:
        if part.kind == "call" and "\\" in part.text:
            yield from (text for _, text in strings(arguments_of(part)))


def _opening_request(messages: Sequence[Message], tasks: Sequence[Message]) -> list[Message]:
    """A message that is all markup is a slash command or some client's preamble, and the request follows it."""
    for first in tasks[:1]:
        text = first.prose.strip()
        if text.startswith("<") and text.endswith(">"):
            following = messages[messages.index(first) + 1 :][:1]
            return [first, *(message for message in following if message.role == "user")]
    return list(tasks[:1])


def _by_content(steps: Sequence[Step], outcomes: Sequence[Outcome]) -> Iterator[tuple[Message, _Verdict]]:
    paired = set()
    for outcome in outcomes:
        _, call_message, _, result_message = outcome.exchange
        reason = explain(outcome) if result_message else "call with no result"
        for message in (call_message, result_message or call_message):
            paired.add(message)
            yield message, (_BY_STATUS[outcome.status][0], reason)
    said_later: dict[str, int] = {}
    for step in reversed(steps):
        answer = final_answer(step)
        for message in reversed(step.messages):
            if message in paired or message.kind in _ALWAYS_CRITICAL:
                continue
            text = message.text
            if message.kind in ("reply", "notice") and message is not answer and text in said_later:
                yield message, ("temp", f"repeated exactly at step {said_later[text]}")
            else:
                yield message, _verdict(message, text, message is answer)
            said_later[text] = step.step_number


def final_answer(step: Step) -> Message | None:
    """The message with which the agent ended its turn, if this step did."""
    if isinstance(step, ActionStep) and step.is_final:
        return next((m for m in reversed(step.messages) if m.role == "assistant" and m.prose.strip()), None)
    return None


def _verdict(message: Message, text: str, is_answer: bool) -> _Verdict:
    if message.kind == "task":
        return "high", "typed by the user"
    if is_answer:
        return "high", "question to the user" if text.rstrip(" \n*_").endswith(("?", "\uff1f")) else "final answer"
    if message.kind == "notice":
        if all(part.kind == "reminder" for part in message.parts):
            return "temp", "injected reminder"
        return "medium" if len(text) > _CHATTER_CHARS else "low", "added by the client, not typed"
    if message.kind == "digest":
        return "medium", "digest of earlier steps"
    if message.kind == "thinking":
        return "low", "earlier thinking"
    if message.kind == "result":
        return "low", "result with no call"
    return ("medium", "substantial reply") if len(text) > _CHATTER_CHARS else ("low", "short chatter")


def _shared_levels(step: Step, own: dict[Message, _Rating]) -> dict[Message, Level]:
    """Calls in one message, and the results of any of them, all take the highest of their levels."""
    if not isinstance(step, ActionStep) or all(
        result is None or own[call][0] == own[result][0] for _, call, _, result in step.exchanges
    ):
        return {}
    groups: dict[Message, list[Message]] = {}
    for _, call_message, _, result_message in step.exchanges:
        group = groups.setdefault(call_message, [call_message])
        if result_message and (other := groups.get(result_message, [result_message])) is not group:
            group += other
            groups.update(dict.fromkeys(other, group))
    shared: dict[Message, Level] = {}
    for message, group in groups.items():
        if message not in shared:
            shared.update(dict.fromkeys(group, max((own[m][0] for m in group), key=_RANK.__getitem__)))
    return shared
