"""Lists of `{role, content}` messages. Proxies mix the OpenAI and Anthropic dialects, so one reader takes both."""

from memcli.formats.base import Log
from memcli.formats.billing import envelope_requests, wrapped_request
from memcli.formats.changes import Changes
from memcli.formats.content import Origin, call_part, envelope_messages, messages_of, parts_of, result_part, role_of
from memcli.formats.document import Document
from memcli.formats.text_calls import mark_text_calls
from memcli.formats.values import Json, as_dict, as_list, as_str
from memcli.model import Fault, Message, Part, Session


def read_message_list(document: Document, log: Log, results_as_user: bool = False) -> None:
    log.messages += envelope_messages(document.envelope, document.first_line)
    for index, line, record in document.records():
        log.messages += _messages(record, line, index)
        if record.get("tool_calls") == []:
            log.faults.append(Fault("empty-tool-calls", line, "`tool_calls` is an empty list"))
        if request := wrapped_request(record, line):
            log.requests.append(request)
    log.messages = mark_text_calls(log.messages, results_as_user)
    log.requests = log.requests or envelope_requests(document.envelope, document.first_line)
    model = as_str(document.envelope.get("model")) or (log.requests[-1].model if log.requests else "")
    log.session = Session(model=model)


def _messages(record: Json, line: int, index: int) -> list[Message]:
    role, content = role_of(record), record.get("content")
    if role is None:
        return []
    name = as_str(record.get("name"))
    origin = Origin(line, index, timestamp=as_str(record.get("timestamp")) or None, name=name)
    if role == "tool":
        failed = True if record.get("is_error") is True else None
        # The older function calling has no ids: a result names its function.
        return messages_of(role, [result_part(record.get("tool_call_id", name), content, ("content",), failed)], origin)
    calls = _calls(record)
    is_filler = role == "assistant" and isinstance(content, str) and not content.strip() and calls
    return messages_of(role, [*([] if is_filler else parts_of(content, ("content",))), *calls], origin)


def _calls(record: Json) -> list[Part]:
    calls = []
    for index, call in enumerate(map(as_dict, as_list(record.get("tool_calls")))):
        holder, key = ("custom", "input") if "custom" in call else ("function", "arguments")
        function = as_dict(call.get(holder))
        path = ("tool_calls", index, holder, key)
        calls.append(call_part(call.get("id"), function.get("name"), function.get(key), path))
    if function := as_dict(record.get("function_call")):
        name = function.get("name")
        calls.append(call_part(name, name, function.get("arguments"), ("function_call", "arguments")))
    return calls


def insert_message(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    changes.inserted[before.record].append({"role": note.role, "content": note.text})
