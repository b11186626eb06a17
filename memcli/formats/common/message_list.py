"""Lists of `{role, content}` messages. Proxies mix the OpenAI and Anthropic dialects, so one reader takes both."""

from collections.abc import Callable

from memcli.formats.common.billing import envelope_requests, wrapped_request
from memcli.formats.common.content import (
    Origin,
    call_part,
    envelope_messages,
    messages_of,
    parts_of,
    result_part,
    role_of,
)
from memcli.formats.common.format import Log
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.formats.common.text_calls import mark_text_calls
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document, unreadable
from memcli.jsonfile.values import Json, as_dict, as_list, as_str, as_text
from memcli.model import Fault, JsonPath, Message, Part, Session

_UNSENT_ROLES = ("exit",)
"""mini-swe-agent closes a run with one."""


def chat_record(record: Json, line: int, index: int) -> list[Message]:
    role, content = role_of(record), record.get("content")
    if role is None:
        return []
    name = as_str(record.get("name"))
    origin = Origin(line, index, (), None, as_str(record.get("timestamp")) or None, name)
    if role == "tool":
        # The older function calling has no ids: a result names its function.
        call_id = name if record["role"].lower() == "function" else record.get("tool_call_id")
        failed = True if record.get("is_error") is True else None
        return messages_of(role, [result_part(call_id, content, ("content",), failed)], origin)
    parts = parts_of(content, ("content",))
    if role == "assistant":
        parts = with_calls(parts, calls_of(record))
        if refusal := as_str(record.get("refusal")):
            parts.append(Part("text", refusal, ("refusal",)))
    return messages_of(role, parts, origin)


def with_calls(content: list[Part], calls: list[Part]) -> list[Part]:
    """A reply whose calls lie beside its content, which may then be blank or may repeat them."""
    if not calls:
        return content
    ids = {call.call_id for call in calls}
    if len(content) == 1 and content[0].kind == "text" and not content[0].text.strip():
        return calls
    return [*(part for part in content if part.kind != "call" or part.call_id not in ids), *calls]


def calls_of(record: Json, path: JsonPath = (), list_key: str = "tool_calls") -> list[Part]:
    """The calls of the message at `path`. Their fields lie under `function`, or else in the call itself."""
    calls = []
    for index, call in enumerate(map(as_dict, as_list(record.get(list_key)))):
        holder = "function" if call.get("function") else "custom" if call.get("custom") else None
        function = as_dict(call[holder]) if holder else call
        key = "input" if holder == "custom" else "args" if "args" in function else "arguments"
        place = (*path, list_key, index, holder, key) if holder else (*path, list_key, index, key)
        calls.append(call_part(call.get("id"), function.get("name"), function.get(key), place))
    if function := as_dict(record.get("function_call")):
        name = function.get("name")
        calls.append(call_part(name, name, function.get("arguments"), (*path, "function_call", "arguments")))
    return calls


def read_message_list(
    document: Document,
    log: Log,
    read_record: Callable[[Json, int, int], list[Message]] = chat_record,
    results_as_user: bool = False,
) -> None:
    log.messages += envelope_messages(document.envelope, document.first_line)
    for index, line, record in document.records():
        messages = read_record(record, line, index)
        log.messages += messages
        if not messages and "content" in record and not role_of(record) and record.get("role") not in _UNSENT_ROLES:
            log.faults.append(unreadable(line, f"a message with the unknown role {as_text(record.get('role'))[:40]!r}"))
        if record.get("tool_calls") == []:
            log.faults.append(Fault("empty-tool-calls", line, "`tool_calls` is an empty list"))
        if len(record) > 2 and (request := wrapped_request(record, line)):
            log.requests.append(request)
    log.messages = mark_text_calls(log.messages, results_as_user)
    log.requests = log.requests or envelope_requests(document.envelope, document.first_line)
    model = as_str(document.envelope.get("model")) or (log.requests[-1].model if log.requests else "")
    log.session = Session(model=model)


def insert_message(changes: Changes, note: Message, before: Message) -> None:
    assert before.record is not None
    changes.inserted[before.record].append({"role": note.role, "content": note.text})


def add_results(changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
    if (results[0].exchange.call.path or ("",))[0] != "content":
        changes.inserted[end.record] += (result.original or _tool_message(result) for result in results)
    elif end.after.kind == "result" and end.after.record is not None:
        # Anthropic wants all the results of a reply in one message.
        changes.edit(end.after.record)["content"][:0] = map(NewResult.as_block, results)
    else:
        changes.inserted[end.record].append({"role": "user", "content": list(map(NewResult.as_block, results))})


def _tool_message(result: NewResult) -> Json:
    call = result.exchange.call
    if call.path and call.path[0] == "function_call":
        return {"role": "function", "name": call.tool, "content": result.text}
    return {"role": "tool", "tool_call_id": call.call_id, "content": result.text}
