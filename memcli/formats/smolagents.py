"""The steps of a smolagents memory. `model_input_messages` repeats the history, and gives only the system prompt."""

from memcli.formats.common.content import Origin, call_part, messages_of, parts_of, result_part, role_of
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.message_list import calls_of
from memcli.formats.common.text_calls import mark_text_calls
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_list, as_str, as_text
from memcli.model import Message, Part, Request


def detect(sample: Sample) -> bool:
    return any("task_images" in record or _is_action(record) for record in sample.records)


def _is_action(step: Json) -> bool:
    return "model_output" in step and "observations" in step


def read(document: Document, log: Log) -> None:
    system: list[Message] = []
    for index, line, step in document.records():
        origin = Origin(line, index)
        system = system or _system_prompt(step, Origin(line, None))
        if _is_action(step):
            log.messages += _action(step, origin)
        elif "plan" in step:
            log.messages += messages_of("assistant", parts_of(step["plan"], ("plan",)), origin)
        elif "task" in step:
            log.messages += messages_of("user", parts_of(step["task"], ("task",)), origin)
        usage = as_dict(step.get("token_usage"))
        prompt, output = as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens"))
        if prompt or output:  # A plan is made from a prompt of its own.
            log.requests.append(Request(line, prompt, output, measured=_is_action(step)))
    log.messages = system + mark_text_calls(log.messages)


def _system_prompt(step: Json, origin: Origin) -> list[Message]:
    prompt = step.get("system_prompt")
    if _is_action(step):
        sent = map(as_dict, as_list(step.get("model_input_messages"))[:1])
        prompt = next((message.get("content") for message in sent if role_of(message) == "system"), None)
    return messages_of("system", [Part("text", part.text) for part in parts_of(prompt, ())], origin)


def _action(step: Json, origin: Origin) -> list[Message]:
    """A step keeps one observation for all its calls, which goes with the first."""
    # A call that raised is missing from `tool_calls`.
    calls = calls_of(step) or calls_of(as_dict(step.get("model_output_message")), ("model_output_message",))
    calls[1:] = [call_part(None, call.tool, call.text, call.path) for call in calls[1:]]
    messages = messages_of("assistant", parts_of(step["model_output"] or None, ("model_output",)) + calls, origin)
    error = as_str(as_dict(step.get("error")).get("message")) or as_text(step.get("error"))
    if step["observations"] is None and not error:
        return messages
    text = "\n".join(filter(None, [as_text(step["observations"]), error]))
    result = result_part(calls[0].call_id if calls else None, text, ("observations",), bool(error))
    return messages + messages_of("tool", [result], origin)


FORMAT = Format("smolagents", "smolagents steps", detect, read)
