"""The rules that providers and clients hold a history to. Pruning verifies these, and `check` reports them."""

from collections.abc import Callable, Iterable, Iterator

from memcli.formats.table import FORMATS
from memcli.model import ActionStep, Fault, Message, Part, Transcript
from memcli.model.transcript import newest_step

UNKNOWN_BLOCK = "unknown-block"


def structure_faults(transcript: Transcript) -> list[Fault]:
    """The reader's faults and those of the live context, in line order."""
    faults = [*transcript.faults, *_pairs(transcript), *_texts(transcript), *unknown_blocks(transcript.messages)]
    faults += (Fault("unsigned-thinking", m.line, p.flaw) for p, m in unsigned_thinking(transcript).items())
    spec = FORMATS.get(transcript.format)
    if spec and spec.unique_call_ids:
        faults += _repeated_ids(transcript)
    return sorted(faults, key=lambda fault: fault.line)


def unknown_blocks(messages: Iterable[Message]) -> list[Fault]:
    """What the reader could not understand, and so no rule can judge."""
    return [Fault(UNKNOWN_BLOCK, m.line, p.flaw) for m in messages for p in m.parts if p.flaw and p.kind != "thinking"]


def unsigned_thinking(transcript: Transcript) -> dict[Part, Message]:
    """The thinking blocks with no signature, if Claude is the model. Other models that speak its API sign nothing."""
    spec = FORMATS.get(transcript.format)
    if not (spec and spec.checks_signatures) or "claude" not in (transcript.session.model or "claude"):
        return {}
    return {p: m for m in transcript.messages for p in m.parts if p.flaw and p.kind == "thinking"}


def paired_elsewhere(transcript: Transcript) -> Callable[[Part], bool]:
    """A test of whether a call or a result, which lacks its other half, is sound or may be so.

    A result's call may be in the server's state, a program may still be making calls, and a block that we do not
    understand may be the other half of either.
    """
    parts = [part for message in transcript.messages for part in message.parts if part.caller or part.flaw]
    callers = {part.caller for part in parts}
    unknown = "\n".join(part.text for part in parts if part.flaw and part.kind == "opaque")

    def test(part: Part) -> bool:
        is_linked = bool(part.caller) if part.kind == "result" else part.call_id in callers
        return is_linked or f'"{part.call_id}"' in unknown

    return test


def _pairs(transcript: Transcript) -> Iterator[Fault]:
    """Every call is answered straight after its reply, and every result answers a call."""
    position = {message: index for index, message in enumerate(transcript.messages)}
    newest, is_excused = newest_step(transcript), paired_elsewhere(transcript)
    for step in transcript.steps:
        if not isinstance(step, ActionStep):
            continue
        answers = {exchange.result for exchange in step.exchanges}
        for call, message, result, _ in step.exchanges:
            # The newest step may simply still be running.
            if result is None and call.call_id is not None and step is not newest and not is_excused(call):
                yield Fault("unanswered-call", message.line, f"the {call.tool} call {call.call_id} has no result")
        previous: Message | None = None
        for message in step.messages:
            for part in message.parts:
                if part.kind == "result" and part.call_id is not None and part not in answers and not is_excused(part):
                    yield Fault("orphan-result", message.line, f"the result for {part.call_id} has no call")
            if message.kind == "result" and previous and position[message] != position[previous] + 1:
                yield Fault("separated-result", message.line, "other messages lie between this result and its call")
            previous = message


def _texts(transcript: Transcript) -> Iterator[Fault]:
    for message in transcript.messages:
        for part in message.parts:
            if not part.text or part.text.isspace():
                if part.kind == "text":
                    yield Fault("empty-text", message.line, "a text is empty")
                elif part.failed and not part.media_tokens:
                    yield Fault("empty-text", message.line, "an error result is empty")
            elif not part.text.isascii() and _has_lone_surrogate(part.text):
                yield Fault("lone-surrogate", message.line, "a text holds half of a surrogate pair")


def _has_lone_surrogate(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def _repeated_ids(transcript: Transcript) -> Iterator[Fault]:
    seen = set()
    for message in transcript.messages:
        for part in message.parts:
            if part.kind == "call":
                if part.call_id in seen:
                    yield Fault("repeated-call-id", message.line, f"the call id {part.call_id} is used twice")
                seen.add(part.call_id)
