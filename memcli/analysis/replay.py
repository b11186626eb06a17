"""Stopping a transcript part-way, to learn from its own next replies what had to be kept."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from memcli.analysis.calls import arguments_of
from memcli.analysis.sentences import split_sentences
from memcli.formats.common.text_calls import split_call
from memcli.jsonfile.values import strings
from memcli.model import ActionStep, Message, Part, Transcript

MEASURES = ("names", "quoted_lines", "user_lines", "prose")
LEAST_ACTIONS = 6

_STOPS = (0.5, 0.65, 0.8)
_ACTIONS_AHEAD = 20
_NAME = re.compile(r"(?<![\w./-])(?=[\w./-]{0,200}?(?:[_/\d]|\w\.\w|[a-z][A-Z]))\w[\w./-]{4,200}\w")
_QUOTED_CHARS = 25
_TYPED_LINE_CHARS = 15


class Replay(NamedTuple):
    past: Transcript
    needs: dict[str, set[str]]
    """By measure: the texts that should survive word for word."""

    def kept(self, messages: Iterable[Message]) -> dict[str, float]:
        """The share of each kind of need that `messages` still hold. A kind with no needs is left out."""
        text = _visible(messages)
        return {
            measure: sum(need in text for need in needs) / len(needs) for measure, needs in self.needs.items() if needs
        }


def replays(transcript: Transcript) -> Iterator[Replay]:
    """Three for each stretch between compactions that is long enough."""
    earlier = groupby(transcript.history, lambda message: bisect_right(transcript.compactions, message.line))
    stretches = [list(group) for index, group in earlier if index < len(transcript.compactions)]
    for messages in (*stretches, transcript.messages):
        steps = Transcript(messages).steps
        actions = [index for index, step in enumerate(steps) if isinstance(step, ActionStep)]
        if len(actions) < LEAST_ACTIONS:
            continue
        for first in sorted({int(len(actions) * stop) for stop in _STOPS}):
            last = first + _ACTIONS_AHEAD
            end = actions[last] if last < len(actions) else len(steps)
            past = [message for step in steps[: actions[first]] for message in step.messages]
            future = [message for step in steps[actions[first] : end] for message in step.messages]
            yield Replay(Transcript(past, source=transcript.source, session=transcript.session), _needs(past, future))


def _needs(past: Sequence[Message], future: Sequence[Message]) -> dict[str, set[str]]:
    """What the agent used that only the past could have told it."""
    known, shown_since = _visible(past), ""
    names: set[str] = set()
    quoted: set[str] = set()
    for message in future:
        if message.role != "assistant":
            shown_since += _visible([message])
            continue
        lines = _lines_of_calls(message)
        for needs, used in ((names, set(_NAME.findall(_visible([message])))), (quoted, lines)):
            needs.update(item for item in used - needs if item in known and item not in shown_since)
    typed = {line.strip() for message in past if message.kind == "task" for line in message.prose.split("\n")}
    typed = {line for line in typed if len(line) >= _TYPED_LINE_CHARS}
    said = (line for text in _said(past) for line in text.split("\n"))
    sentences = {sentence.strip() for line in said for sentence in split_sentences(line)}
    prose = {sentence for sentence in sentences if len(sentence) >= _QUOTED_CHARS}
    return dict(zip(MEASURES, (names, quoted, typed, prose), strict=True))


def _lines_of_calls(reply: Message) -> set[str]:
    """The longer lines in the arguments of its calls, without the signs that a patch puts before them."""
    lines = {line.lstrip("+-").strip() for part in reply.parts if part.tool for line in _text(part).split("\n")}
    return {line for line in lines if len(line) >= _QUOTED_CHARS}


def _said(messages: Iterable[Message]) -> Iterator[str]:
    """The agent's prose, without any call that it wrote as text."""
    for message in messages:
        if message.kind in ("reply", "call"):
            for part in message.parts:
                if part.kind == "text":
                    yield split_call(part.text)[0] if part.tool else part.text


def _visible(messages: Iterable[Message]) -> str:
    """Thinking is left out: providers do not let it survive an edit, whatever the strategy."""
    return "\n".join(_text(part) for message in messages for part in message.parts if part.kind != "thinking")


def _text(part: Part) -> str:
    return "\n".join(text for _, text in strings(arguments_of(part))) if part.kind == "call" else part.text
