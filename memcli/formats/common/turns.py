"""Steps reduced to what every format can hold: who said what, and each call with its result."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from memcli.formats.common.text_calls import split_call
from memcli.jsonfile.values import Json, try_parse
from memcli.model import ActionStep, Kind, Message, Part, Role, Step
from memcli.model.markers import cut_marker

_OF_ACTION = ("reply", "call", "result", "thinking")
_NO_MEDIA = cut_marker("media", None)


class TurnCall(NamedTuple):
    id: str | None
    tool: str
    arguments: Json | str
    result: str | None = None
    failed: bool = False
    refused: bool = False
    user_words: str = ""


class Turn(NamedTuple):
    """One message, or one whole reply with its calls. No text is blank."""

    role: Role
    kind: Kind
    texts: list[str]
    calls: Sequence[TurnCall] = ()
    timestamp: str | None = None
    name: str = ""
    scripted: bool = False
    interrupted: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


def turns_of(steps: Iterable[Step], lost: Counter[str]) -> Iterator[Turn]:
    """`lost` counts what is left out, by a description of it."""
    for step in steps:
        action = step if isinstance(step, ActionStep) else None
        for message in step.messages:
            if action and message.kind in _OF_ACTION:  # The whole action is one turn, where its first message is.
                yield from _action(action, message, lost)
                action = None
            if message.role != "tool" and message.kind in (*_OF_ACTION, "tools"):
                continue
            role: Role = "user" if message.role == "tool" else message.role
            for kind, parts in _by_writer(message):
                if texts := _texts(parts, lost):
                    scripted = message.scripted and kind == message.kind
                    yield Turn(role, kind, texts, (), message.timestamp, message.name, scripted, message.interrupted)


def _by_writer(message: Message) -> Iterator[tuple[Kind, Sequence[Part]]]:
    """What the client put into a request, or beside a result, becomes a notice: no target could tell it otherwise."""
    if message.kind != "task":
        yield "notice" if message.role == "tool" else message.kind, message.parts
        return
    pieces: list[tuple[Kind, Part]] = []
    for part in message.parts:
        if part.injected and part.user_words:
            before, words, after = part.text.rpartition(part.user_words)
            pieces += [("notice", Part("text", before)), ("task", Part("text", words)), ("notice", Part("text", after))]
        else:
            is_attached_text = part.kind == "media" and bool(part.text)
            pieces.append(("notice" if part.injected or part.kind == "reminder" or is_attached_text else "task", part))
    for kind, run in groupby(pieces, itemgetter(0)):
        yield kind, [part for _, part in run]


def _action(step: ActionStep, first: Message, lost: Counter[str]) -> Iterator[Turn]:
    said = [part for message in step.messages if message.role == "assistant" for part in message.parts]
    written = {part: split_call(part.text) for part in said if part.kind == "text" and part.tool}
    texts = _texts((Part("text", written[part][0]) if part in written else part for part in said), lost)
    calls = []
    for call, _, result, _ in step.exchanges:
        arguments = written[call][1] if call in written else try_parse(call.text or "{}")
        made = TurnCall(call.call_id, call.tool, arguments if isinstance(arguments, dict) else call.text)
        calls.append(_answered(made, result, lost) if result else made)
    paired = {exchange.result for exchange in step.exchanges}
    for part in (part for message in step.messages for part in message.parts):
        if part.kind == "result" and part not in paired:
            lost["results with no call, now under a call named unknown"] += 1
            calls.append(_answered(TurnCall(None, "unknown", {}), part, lost))
    if texts or calls:
        name = first.name if first.role == "assistant" else ""
        interrupted = any(message.interrupted for message in step.messages if message.kind in _OF_ACTION)
        kind: Kind = "call" if calls else "reply"
        yield Turn("assistant", kind, texts, calls, first.timestamp, name, interrupted=interrupted)


def _answered(call: TurnCall, result: Part, lost: Counter[str]) -> TurnCall:
    text = result.text
    if result.media_tokens:
        lost["images and documents, left out"] += 1
        text = f"{text}\n{_NO_MEDIA}" if text else _NO_MEDIA
    return call._replace(result=text, failed=result.failed, refused=result.refused, user_words=result.user_words)


def _texts(parts: Iterable[Part], lost: Counter[str]) -> list[str]:
    texts = []
    for part in parts:
        if part.kind == "thinking":
            lost["thinking blocks, left out"] += 1
        elif part.kind == "media" and not part.text:
            lost["images and documents, left out"] += 1
            texts.append(_NO_MEDIA)
        elif part.kind == "opaque" and not part.text.isspace():
            lost["encrypted or provider-specific blocks, left out"] += 1
        elif part.kind not in ("call", "result") and part.text.strip():
            texts.append(part.text)
    return texts
