"""How much each message matters, with reasons that a person can read. Pruning goes by these same scores."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from memcli.analysis import weights
from memcli.analysis.calls import arguments_of, is_delegation
from memcli.analysis.outcomes import Outcome, Status
from memcli.analysis.sentences import split_sentences
from memcli.analysis.tasks import Task, final_answer, is_question
from memcli.analysis.weights import LEVELS, Level, Purpose
from memcli.analysis.wording import only_announces
from memcli.errors import UsageError
from memcli.jsonfile.values import strings
from memcli.model import ActionStep, Message, Part, Step, SystemPromptStep, Transcript
from memcli.model.markers import FACTS_HEADING, HEADINGS, split_notes, steps_behind
from memcli.model.transcript import exchanges_in
from memcli.system.patterns import searcher

_RECENT_STEPS = 3
_LOWEST_LEVEL = len(LEVELS) - 1
_SHORT_CHARS = 200
_TASKS_IN_FORCE = 3
"""A skill or an approved plan guides the work for this many requests, counting the one that brought it in."""
_REPLY_CHARS = 80
"""An answer to the agent's question that is this short is not a new request."""
_SKILL_OPENINGS = ("Base directory for this skill", "<skill", "The following skills were invoked")
_NOTICE_HEADING = f"{HEADINGS['notice']}\n"
_APPROVED_PLAN = ("User has approved your plan", "User has approved the plan")
_REPORT_OPENINGS = ("<task-notification>", "<subagent_notification>")
_LAUNCHED = "Async agent launched"

_BY_STATUS: dict[Status, Purpose] = {
    "duplicate": weights.DUPLICATE,
    "polled": weights.POLLED,
    "superseded": weights.SUPERSEDED,
    "edited": weights.EDITED,
    "resolved": weights.RESOLVED,
    "unresolved": weights.OPEN_ERROR,
    "refused": weights.REFUSED,
    "answered": weights.USER_WORDS,
    "referenced": weights.REFERENCED,
    "fetched": weights.FETCHED,
}
_ALWAYS_CRITICAL = {
    "system": "system prompt",
    "tools": "tool definitions",
    "scratchpad": "scratchpad note",
    "summary": "the client's summary",
}


class Rating(NamedTuple):
    """How much one part of a message matters."""

    purpose: Purpose
    score: float
    reasons: tuple[str, ...]
    age_steps: int


class Importance(NamedTuple):
    """How much a message matters: as much as its longest part, unless it is protected."""

    level: Level
    score: float
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Protection:
    """What the user makes critical. Counts are in steps, as `inspect` numbers them."""

    pins: Sequence[str] = ()
    keep_first: int = 0
    keep_last: int = 1
    keeps_first_task: bool = True

    def __post_init__(self) -> None:
        if min(self.keep_first, self.keep_last) < 0:
            raise UsageError("the number of steps to keep cannot be negative")
        for pin in self.pins:
            try:
                re.compile(pin)
            except re.error as error:
                raise UsageError(f"the pin {pin!r} is not a regular expression: {error}") from error


def rate_parts(tasks: Sequence[Task], outcomes: Sequence[Outcome]) -> dict[Part, Rating]:
    """A digest counts for the steps that it replaced, so a second prune sees the same ages as a single one."""
    outcome_of = {part: outcome for outcome in outcomes for part in (outcome.exchange.call, outcome.exchange.result)}
    ratings: dict[Part, Rating] = {}
    said_later: dict[str, int] = {}
    age = 0
    first_in_force = _first_in_force(tasks)
    for number, task in reversed(list(enumerate(tasks))):
        in_force = number >= first_in_force
        for step in reversed(task.steps):
            answer = final_answer(step)
            for message in reversed(step.messages):
                for part in message.parts:
                    outcome = outcome_of.get(part)
                    if outcome is not None:
                        purpose, by_step = _of_call(outcome, in_force), outcome.by_step
                    else:
                        purpose, by_step = _of_text(part, message, step, task, answer, in_force), 0
                        if message.kind in ("reply", "notice") and message is not answer and part.text:
                            by_step = said_later.get(part.text, 0)
                            said_later[part.text] = step.step_number
                            if by_step:
                                purpose = weights.DUPLICATE
                    score = purpose.score(age, task.is_completed)
                    reasons: tuple[str, ...] = (purpose.reason.format(by_step) if by_step else purpose.reason,)
                    if age < _RECENT_STEPS and message.kind != "notice" and weights.RECENT.score(age, False) > score:
                        score, reasons = weights.RECENT.score(age, False), (weights.RECENT.reason, *reasons)
                    ratings[part] = Rating(purpose, score, reasons, age)
            age += steps_counted(step)
    return ratings


def steps_counted(step: Step) -> int:
    """How many original steps this one stands for: itself and those its notes count, or those a digest replaced."""
    if step.messages[0].kind == "digest":
        return steps_behind(step.messages[0].text)
    count = 1
    if isinstance(step, ActionStep):
        for exchange in step.exchanges:
            if exchange.result:
                _, notes = split_notes(exchange.result.text)
                for note in notes:
                    count += note.steps
    return count


def _first_in_force(tasks: Sequence[Task]) -> int:
    """The place of the oldest task whose skills and plans still hold."""
    requests = 0
    for number in range(len(tasks) - 1, 0, -1):
        before = final_answer(tasks[number - 1].steps[-1])
        is_reply = before and is_question(before.prose) and len(tasks[number].request) <= _REPLY_CHARS
        if not is_reply:
            requests += 1
        if requests == _TASKS_IN_FORCE:
            return number
    return 0


def rate_messages(
    transcript: Transcript, ratings: dict[Part, Rating], protection: Protection
) -> dict[Message, Importance]:
    protected: dict[Message, tuple[str, ...]] = {}
    for message, reason in _protected(transcript, protection):
        protected[message] = (*protected.get(message, ()), reason)
    if protection.pins:
        for _, call, _, result in exchanges_in(transcript.steps):
            if result and (call in protected) != (result in protected):
                protected.setdefault(result if call in protected else call, ("goes with a pinned message",))
    found = {}
    for message in transcript.messages:
        rating = ratings.get(_longest(message.parts)) if message.parts else None
        if message in protected:
            found[message] = Importance("critical", 1.0, protected[message])
        elif rating:
            level = LEVELS[_LOWEST_LEVEL - int(rating.score * len(LEVELS))]
            found[message] = Importance(level, int(rating.score * 1000) / 1000, rating.reasons)
        else:
            found[message] = Importance("temp", 0.0, ("empty",))
    return found


def _longest(parts: Sequence[Part]) -> Part:
    return parts[0] if len(parts) == 1 else max(parts, key=_length)


def _length(part: Part) -> int:
    """Thinking and reminders rank below every other part, even an empty one."""
    return 0 if part.kind in ("thinking", "reminder") else len(part.text) + 1


def _of_call(outcome: Outcome, in_force: bool) -> Purpose:
    call, _, result, _ = outcome.exchange
    if outcome.status != "ordinary":
        return _BY_STATUS[outcome.status]
    if in_force and result and result.text.startswith(_APPROVED_PLAN + _SKILL_OPENINGS):
        return weights.INSTRUCTIONS
    if outcome.call.effect == "write":
        return weights.CHANGE
    if outcome.call.files:
        return weights.FILE
    has_report = result and len(result.text) > _SHORT_CHARS and not result.text.startswith(_LAUNCHED)
    return weights.REPORT if has_report and is_delegation(call.tool) else weights.RESULT


def _of_text(part: Part, message: Message, step: Step, task: Task, answer: Message | None, in_force: bool) -> Purpose:
    if message.interrupted and message.kind == "notice":
        return weights.INTERRUPTION
    if part.kind in ("thinking", "reminder", "result"):
        return {"thinking": weights.THINKING, "reminder": weights.REMINDER, "result": weights.ORPHAN}[part.kind]
    if message.kind == "digest":
        return weights.DIGEST
    if message is answer:
        return weights.QUESTION if is_question(part.text) else weights.ANSWER
    if message.role == "assistant":
        return weights.ANNOUNCEMENT if _is_announcement(part.text.strip()) else weights.FINDING
    if part.text.removeprefix(_NOTICE_HEADING).startswith(_SKILL_OPENINGS):
        return weights.INSTRUCTIONS if in_force else weights.NOTICE
    if message.kind == "task":
        return weights.USER_IMAGE if part.kind == "media" else weights.REQUEST
    if part.text.startswith(_REPORT_OPENINGS):
        return weights.REPORT
    if message is _template(step):
        return weights.OLD_TEMPLATE if task.is_completed else weights.TEMPLATE
    return weights.NOTICE if len(part.text) > _SHORT_CHARS or part.media_tokens else weights.SHORT_NOTICE


def _is_announcement(remark: str) -> bool:
    if len(remark) > _SHORT_CHARS or "\n" in remark:
        return False
    sentences = split_sentences(remark)
    return all(only_announces(sentence, is_last=sentence is sentences[-1]) for sentence in sentences)


def _template(step: Step) -> Message | None:
    """The text that a slash command stands for, which the client sends after the command itself."""
    for message, following in pairwise(step.messages):
        if message.kind == "task" and _is_markup(message):
            return following
    return None


def _is_markup(message: Message) -> bool:
    text = message.prose.strip()
    return text.startswith("<") and text.endswith(">")


def _protected(transcript: Transcript, protection: Protection) -> Iterator[tuple[Message, str]]:
    def each(messages: Iterable[Message], reason: str) -> Iterator[tuple[Message, str]]:
        return ((message, reason) for message in messages)

    messages, steps = transcript.messages, transcript.steps
    yield from ((m, _ALWAYS_CRITICAL[m.kind]) for m in messages if m.kind in _ALWAYS_CRITICAL)
    typed = [message for message in messages if message.kind == "task"]
    first = typed[:1] if protection.keeps_first_task else []
    yield from each(first, "first task")
    # A message that is all markup is a slash command or some client's preamble, and the request follows it.
    if first and _is_markup(first[0]):
        after_first = messages.index(first[0]) + 1
        following = messages[after_first : after_first + 1]
        yield from each((message for message in following if message.kind == "task"), "first task")
    yield from each(typed[-1:], "latest user message")
    with_facts = [m for m in messages if m.role == "user" and any(p.text.startswith(FACTS_HEADING) for p in m.parts)]
    yield from each(with_facts[-weights.PROTECTED_FACT_NOTICES :], "remembered facts")
    # A scheduled session may have no other request.
    prompts = [message for message in messages if message.kind == "task" or message.scripted]
    yield from each((m for m in prompts[-1:] if m.kind == "notice"), "latest scheduled prompt")
    conversation = [step for step in steps if not isinstance(step, SystemPromptStep)]
    for age, step in enumerate(conversation[::-1][: protection.keep_last]):
        yield from each(step.messages, "--keep-last" if age else "newest step")
    for step in steps[: protection.keep_first]:
        yield from each(step.messages, "--keep-first")
    for pin in protection.pins:
        search = searcher(pin, "pin")
        yield from each((message for message in messages if any(map(search, _pinnable(message)))), f"pinned by {pin}")


def _pinnable(message: Message) -> Iterator[str]:
    """A call's JSON may spell its strings with escapes, which no one would write in a pin."""
    yield message.text
    for part in message.parts:
        if part.kind == "call" and "\\" in part.text:
            yield from (text for _, text in strings(arguments_of(part)))
