"""Putting results into a file, straight after the reply whose calls they answer."""

from collections.abc import Callable
from typing import NamedTuple

from memcli.formats.changes import Changes
from memcli.formats.langchain import record_like
from memcli.formats.reading import FileTranscript
from memcli.formats.values import Json, at
from memcli.model import Exchange, Message, Part


class Answer(NamedTuple):
    exchange: Exchange
    text: str
    original: Json | None = None
    """The block, item or message of a result that is being moved, to be written as it was."""


class Gap(NamedTuple):
    """Where a step's results end."""

    after: Message
    before: Message


def holder_of(transcript: FileTranscript, message: Message, result: Part) -> Json | None:
    """The `original` for a result."""
    if result.path is None or message.record is None:
        return None
    holder: Json = at(Changes(transcript.document).edit(message.record), result.path[:-1])
    return holder


def add_answers(transcript: FileTranscript, changes: Changes, answers: list[Answer], gap: Gap) -> None:
    """Call this for the last gap first, since a new item moves those after it in the same list."""
    assert gap.before.record is not None
    if transcript.format == "steps":
        for (call, message, _, _), text, _ in answers:
            calls = [part for part in message.parts if part.kind == "call"]
            _record(changes, message)["calls"][calls.index(call)]["observation"] = text
    elif transcript.format == "langchain":
        neighbour = changes.document.value(gap.before.record)
        fields = ({**(answer.original or _chat_result(answer, {})), "type": "tool"} for answer in answers)
        changes.inserted[gap.before.record] += (record_like(neighbour, each) for each in fields)
    elif transcript.format in _CLIENTS:
        for answer in answers[::-1] if gap.before.path else answers:
            _CLIENTS[transcript.format](_new_record(transcript, changes, answer, gap.before), answer)
    elif transcript.format == "openai-responses":
        changes.inserted[gap.before.record] += map(_output_item, answers)
    elif (answers[0].exchange.call.path or ("",))[0] != "content":
        changes.inserted[gap.before.record] += (answer.original or _chat_message(answer) for answer in answers)
    elif gap.after.kind == "result":  # Anthropic wants all the results of a reply in one message.
        _record(changes, gap.after)["content"][:0] = map(_result_block, answers)
    else:
        changes.inserted[gap.before.record].append({"role": "user", "content": list(map(_result_block, answers))})


def _record(changes: Changes, message: Message) -> Json:
    assert message.record is not None
    return changes.edit(message.record)


def _new_record(transcript: FileTranscript, changes: Changes, answer: Answer, before: Message) -> Json:
    """A note, with the ids and links that the client needs around it, for the result to take the place of."""
    assert transcript.spec.insert
    assert before.record is not None
    note = Message("user", "notice", (Part("text", f"{answer.exchange.call.call_id} {answer.text}"),))
    transcript.spec.insert(changes, note, before)
    record: Json = at(changes.edit(before.record), before.path) if before.path else changes.inserted[before.record][-1]
    return record


def _fill_claude_code(record: Json, answer: Answer) -> None:
    record.pop("isMeta", None)
    record["message"] = {"role": "user", "content": [_result_block(answer)]}


def _fill_codex(record: Json, answer: Answer) -> None:
    item = record.get("payload", record)
    item.clear()
    item.update(_output_item(answer))


def _fill_pi(record: Json, answer: Answer) -> None:
    call = answer.exchange.call
    content = [{"type": "text", "text": answer.text}]
    made = {"role": "toolResult", "toolCallId": call.call_id, "toolName": call.tool, "content": content}
    record["message"] = answer.original or {**record["message"], **made, "isError": False}


_CLIENTS: dict[str, Callable[[Json, Answer], None]] = {
    "claude-code": _fill_claude_code,
    "codex": _fill_codex,
    "pi": _fill_pi,
}


def _chat_message(answer: Answer) -> Json:
    call = answer.exchange.call
    if call.path and call.path[0] == "function_call":
        return {"role": "function", "name": call.tool, "content": answer.text}
    return _chat_result(answer, {"role": "tool"})


def _chat_result(answer: Answer, start: Json) -> Json:
    return {**start, "tool_call_id": answer.exchange.call.call_id, "content": answer.text}


def _result_block(answer: Answer) -> Json:
    return answer.original or {
        "type": "tool_result",
        "tool_use_id": answer.exchange.call.call_id,
        "content": answer.text,
    }


def _output_item(answer: Answer) -> Json:
    call = answer.exchange.call
    item_type = "custom_tool_call_output" if call.path and call.path[-1] == "input" else "function_call_output"
    return answer.original or {"type": item_type, "call_id": call.call_id, "output": answer.text}
