"""Gemini CLI sessions: one object with `messages`, or in newer versions a log of messages and changes to them."""

from dataclasses import replace
from typing import Any

from memcli.formats.common.content import Origin, call_part, mark_interrupted, messages_of, result_part, unknown_part
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.media import media_part
from memcli.formats.common.results import refusal
from memcli.formats.common.user_role import injected
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_id, as_list, as_str, as_text
from memcli.model import Message, Part, Request, Session

_KNOWN_KEYS = frozenset({"text", "thought", "thoughtSignature", "functionCall", "functionResponse"})
_FILES_HEADING = "--- Content from referenced files ---"
_CANCELLED = ("Request cancelled.", "User cancelled the request.")


def detect(sample: Sample) -> bool:
    has_header = any("projectHash" in record and "sessionId" in record for record in (sample.envelope, *sample.records))
    return has_header or any(record.get("type") == "gemini" for record in sample.records)


def read(document: Document, log: Log) -> None:
    header = dict(document.envelope)
    # A message is written again whenever it changes, and the last copy counts.
    said: dict[str, list[Message]] = {}
    requests: dict[str, Request] = {}
    for index, line, record in document.records():
        update = as_dict(record.get("$set"))
        header |= record if "projectHash" in record else update
        unsent = _unsent(record, said)
        if log.wants_history:
            log.history += (message for messages in unsent for message in messages)
        for position, entry in enumerate(map(as_dict, as_list(update.get("messages")) or [record])):
            key = as_id(entry.get("id")) or f"{index}.{position}"
            said[key] = _messages(entry, Origin(line, index, timestamp=as_str(entry.get("timestamp")) or None))
            if entry.get("type") == "info" and entry.get("content") in _CANCELLED:
                mark_interrupted(next(filter(None, reversed(said.values())), []))
            if request := _request(entry, line):
                requests[key] = request
    log.messages = [message for messages in said.values() for message in messages]
    log.requests = list(requests.values())
    model = log.requests[-1].model if log.requests else ""
    log.session = Session(as_str(header.get("sessionId")), title=as_str(header.get("summary")), model=model)


def _unsent(record: Json, said: dict[str, list[Message]]) -> list[list[Message]]:
    """Take out the messages that this record rewinds or replaces."""
    target, gone = as_id(record.get("$rewindTo")), []
    while target in said:
        gone.append(said.popitem()[1])
    if kept := {as_id(as_dict(entry).get("id")) for entry in as_list(as_dict(record.get("$set")).get("messages"))}:
        gone += (messages for key, messages in reversed(said.items()) if key not in kept)
        said.clear()
    return gone[::-1]


def _messages(entry: Json, origin: Origin) -> list[Message]:
    """`thoughts` are summaries for the screen, as are messages of the other types."""
    speaker, parts = as_str(entry.get("type")).lower(), _parts(entry.get("content"))
    if speaker == "user":
        # Text beside a result is more of that result.
        is_result = any("functionResponse" in as_dict(item) for item in as_list(entry.get("content")))
        return [] if is_result else messages_of("user", _before_files(parts), origin)
    if speaker != "gemini":
        return []
    results: list[Message] = []
    for position, call in enumerate(map(as_dict, as_list(entry.get("toolCalls")))):
        parts.append(call_part(call.get("id"), call.get("name"), call.get("args"), ("toolCalls", position, "args")))
        if call.get("result") is not None:
            results += messages_of("tool", [_result(call, position)], origin)
    return messages_of("assistant", parts, origin) + results


def _before_files(parts: list[Part]) -> list[Part]:
    """The files that a prompt names with @ follow it, in its last text or in texts of their own."""
    for position, part in enumerate(parts):
        prompt, heading, _ = part.text.partition(_FILES_HEADING)
        if heading:
            files = (injected(later) if later.kind == "text" else later for later in parts[position + 1 :])
            return [*parts[:position], injected(part, prompt), *files]
    return parts


def _parts(content: Any) -> list[Part]:
    """Calls and results among the parts repeat those of `toolCalls`."""
    items = content if isinstance(content, list) else [content]
    parts = []
    for item in items:
        block = {"text": item} if isinstance(item, str) else as_dict(item)
        text = as_str(block.get("text"))
        if text.strip() and not block.get("thought"):
            parts.append(Part("text", text))
        elif "inlineData" in block or "fileData" in block:
            parts.append(media_part(block))
        elif block and _KNOWN_KEYS.isdisjoint(block):
            parts.append(unknown_part(block))
    return parts


def _result(call: Json, position: int) -> Part:
    items = _items_for(as_list(call["result"]), call.get("id"))
    answers = [as_dict(as_dict(item).get("functionResponse")).get("response") for item in items]
    responses = [as_dict(answer).get("error") or as_dict(answer).get("output", answer) for answer in answers if answer]
    others = _parts(items or call["result"])
    text = "\n".join([*map(as_text, responses), *(part.text for part in others if part.text)])
    # A command that exits with an error still counts as a success of the tool, so then the text decides.
    failed = True if call.get("status") in ("error", "cancelled") else None
    result = result_part(call.get("id"), text, ("toolCalls", position, "result"), failed)
    result = refusal(result) if call.get("status") == "cancelled" else result
    return replace(result, media_tokens=sum(part.media_tokens for part in others))


def _items_for(items: list[Any], call_id: Any) -> list[Any]:
    """Each of several parallel calls may list the results of all. Other parts belong to the response before them."""
    found, is_for_call = [], True
    for item in items:
        if response := as_dict(as_dict(item).get("functionResponse")):
            is_for_call = response.get("id") in (call_id, None)
        if is_for_call:
            found.append(item)
    return found or items


def _request(entry: Json, line: int) -> Request | None:
    tokens = {key: as_count(value) for key, value in as_dict(entry.get("tokens")).items()}
    prompt, output = tokens.get("input", 0), tokens.get("output", 0) + tokens.get("thoughts", 0)
    model = as_str(entry.get("model"))
    return Request(line, prompt, output, tokens.get("cached", 0), model=model) if prompt or output else None


FORMAT = Format("gemini-cli", "Gemini CLI", detect, read, list_keys=("messages",))
