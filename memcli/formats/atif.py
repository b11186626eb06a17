"""ATIF, the Agent Trajectory Interchange Format: steps that hold a reply together with what it observed."""

from collections.abc import Iterator

from memcli.formats.common.content import Origin, call_part, messages_of, parts_of, result_part, tools_message
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.text_calls import mark_text_calls
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str
from memcli.model import Message, Part, Request, Session


def detect(sample: Sample) -> bool:
    return any("step_id" in record and _source(record) in ("user", "agent") for record in sample.records)


def _source(step: Json) -> str:
    return as_str(step.get("source")).strip().lower()


def read(document: Document, log: Log) -> None:
    agent = as_dict(document.envelope.get("agent"))
    model = as_str(agent.get("model_name") or agent.get("model"))
    steps = [
        (step, Origin(line, index, timestamp=as_str(step.get("timestamp")) or None))
        for index, line, step in document.records()
    ]
    # Some writers put a result in a system step of its own, before or after the step with its call.
    called = {call.call_id for step, _ in steps for call in _calls(step) if call.call_id}
    apart: dict[str | None, list[Message]] = {}
    for step, origin in steps:
        if _source(step) == "system":
            for result in _results(step):
                if result.call_id in called:
                    apart[result.call_id] = messages_of("tool", [result], origin)
    log.messages += tools_message(agent.get("tool_definitions"), Origin(document.first_line, None))
    for step, origin in steps:
        if _source(step) == "agent":
            log.messages += _reply(step, origin, apart)
        elif as_dict(as_dict(step.get("extra")).get("context_management")).get("boundary") == "replace":
            _replace_context(step, origin, log)
        else:
            log.messages += _other(step, origin, called)
        log.requests += _requests(
            as_dict(step.get("metrics")), "", origin.line, as_str(step.get("model_name")) or model
        )
    log.messages, log.history = mark_text_calls(log.messages), mark_text_calls(log.history)
    totals = as_dict(document.envelope.get("final_metrics"))
    log.requests = log.requests or _requests(totals, "total_", document.first_line, model)
    log.session = Session(as_str(document.envelope.get("session_id")), model=model)


def _replace_context(step: Json, origin: Origin, log: Log) -> None:
    """From here on, the context is what this step observed and the steps after it. The agent keeps its tools."""
    tools = [message for message in log.messages if message.kind == "tools"]
    del log.messages[: len(tools)]
    log.compact(origin.line)
    summary = [Part("text", result.text) for result in _results(step) if result.text.strip()]
    log.messages = tools + messages_of("user", summary, origin, "summary")


def _reply(step: Json, origin: Origin, apart: dict[str | None, list[Message]]) -> list[Message]:
    calls, results = _calls(step), list(_results(step))
    if any(result.call_id is None for result in results):  # One screen of output can answer several calls.
        calls = [Part("call", call.text, call.path, call.tool) for call in calls]
        results = [Part("result", result.text, result.path, failed=result.failed) for result in results]
    messages = messages_of("assistant", _said(step) + calls, origin)
    for result in results:
        messages += messages_of("tool", [result], origin)
    for call in calls:
        messages += apart.pop(call.call_id, ())
    return messages


def _other(step: Json, origin: Origin, called: set[str]) -> list[Message]:
    results = list(_results(step))
    if _source(step) == "user":
        return messages_of("user", _said(step), origin)
    if not results:
        return messages_of("system", _said(step), origin)
    events = [Part("text", r.text, r.path) for r in results if r.call_id not in called and r.text.strip()]
    return messages_of("user", _said(step) + events, origin, "notice") if events else []


def _said(step: Json) -> list[Part]:
    return parts_of(step.get("message") or None, ("message",))


def _calls(step: Json) -> list[Part]:
    calls = []
    for position, call in enumerate(map(as_dict, as_list(step.get("tool_calls")))):
        call_id, name = call.get("tool_call_id") or call.get("id"), call.get("function_name") or call.get("name")
        calls.append(call_part(call_id, name, call.get("arguments"), ("tool_calls", position, "arguments")))
    return calls


def _results(step: Json) -> Iterator[Part]:
    observation = as_dict(step.get("observation"))
    for position, result in enumerate(map(as_dict, as_list(observation.get("results")))):
        path = ("observation", "results", position, "content")
        yield result_part(result.get("source_call_id"), result.get("content"), path)
    if "content" in observation:  # Not in the specification. The step's message then ends with the call's id.
        call_id = as_str(step.get("message")).rpartition(" ")[2] if _source(step) == "system" else None
        failed = True if as_dict(observation.get("result")).get("success") is False else None
        yield result_part(call_id, observation["content"], ("observation", "content"), failed)


def _requests(metrics: Json, prefix: str, line: int, model: str) -> list[Request]:
    prompt, output, cached = (as_count(metrics.get(f"{prefix}{k}_tokens")) for k in ("prompt", "completion", "cached"))
    return [Request(line, prompt, output, cached, model=model, measured=not prefix)] if prompt or output else []


FORMAT = Format("atif", "ATIF", detect, read, loose_list_keys=("steps",))
