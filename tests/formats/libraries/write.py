"""Writes the samples of the Python frameworks, each with the real library. Run it in `.cache/libraries`.

Usage: write.py FOLDER. The story is that of the step file's sample, cut to four calls.
"""

import json
import sys
from pathlib import Path

STEPS = [json.loads(line) for line in (Path(__file__).parents[3] / "sample_transcripts/steps.jsonl").open()]
SYSTEM, TASK, ANSWER = STEPS[1]["text"], STEPS[2]["text"], STEPS[-1]["thought"]
ACTIONS = [STEPS[index] for index in (3, 4, 5, 8)]
CALLS = [
    (
        f"call_{n}",
        step["thought"],
        call["arguments"],
        call.get("error") or call["observation"] or "Done.",
        "error" in call,
    )
    for n, step in enumerate(ACTIONS, 1)
    for call in step["calls"]
]
"""Each with its id, the words before it, its arguments, its output, and whether it failed."""
OUTPUTS = {arguments["command"]: (output, failed) for _, _, arguments, output, failed in CALLS}


def pydantic_ai():
    from pydantic_ai import Agent, ModelResponse, ModelRetry, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    replies = [[TextPart(said), ToolCallPart("bash", arguments, id)] for id, said, arguments, _, _ in CALLS]
    script = iter([*replies, [TextPart(ANSWER)]])
    agent = Agent(FunctionModel(lambda *_: ModelResponse(next(script)), model_name="scripted"), instructions=SYSTEM)

    @agent.tool_plain
    def bash(command: str) -> str:
        output, failed = OUTPUTS[command]
        if failed:
            raise ModelRetry(output)
        return output

    return json.loads(agent.run_sync(TASK).all_messages_json())


def bedrock():
    from strands import Agent, tool
    from strands.models import Model

    script = iter([*CALLS, (None, ANSWER, None)])

    class Scripted(Model):
        update_config = structured_output = None

        def get_config(self):
            return {}

        async def stream(self, *arguments, **options):
            id, said, arguments, *_ = next(script)
            yield {"messageStart": {"role": "assistant"}}
            yield {"contentBlockDelta": {"delta": {"text": said}}}
            yield {"contentBlockStop": {}}
            if id:
                yield {"contentBlockStart": {"start": {"toolUse": {"toolUseId": id, "name": "bash"}}}}
                yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(arguments)}}}}
                yield {"contentBlockStop": {}}
            yield {"messageStop": {"stopReason": "tool_use" if id else "end_turn"}}

    @tool
    def bash(command: str) -> dict:
        """Run a command."""
        output, failed = OUTPUTS[command]
        return {"status": "error" if failed else "success", "content": [{"text": output}]}

    agent = Agent(Scripted(), tools=[bash], callback_handler=None)
    agent(TASK)
    return {"system": [{"text": SYSTEM}], "messages": agent.messages}


def google_genai():
    from google.genai.types import ModelContent, Part, UserContent

    contents = [UserContent(TASK)]
    for _, said, arguments, output, failed in CALLS:
        call = Part.from_function_call(name="bash", args=arguments)
        call.thought_signature = b"invented"
        response = Part.from_function_response(name="bash", response={"error" if failed else "output": output})
        contents += [ModelContent([said, call]), UserContent([response])]
    return [content.model_dump(mode="json", exclude_none=True) for content in (*contents, ModelContent(ANSWER))]


def semantic_kernel():
    from semantic_kernel.contents import ChatHistory, FunctionCallContent, FunctionResultContent, TextContent

    history = ChatHistory(system_message=SYSTEM)
    history.add_user_message(TASK)
    for id, said, arguments, output, _ in CALLS:
        call = FunctionCallContent(id=id, name="bash", arguments=json.dumps(arguments))
        history.add_assistant_message([TextContent(text=said), call])
        history.add_tool_message([FunctionResultContent.from_function_call_content_and_result(call, output)])
    history.add_assistant_message(ANSWER)
    return json.loads(history.serialize())


def llamaindex():
    from llama_index.core.base.llms.types import ChatMessage, TextBlock, ToolCallBlock

    messages = [ChatMessage(SYSTEM, role="system"), ChatMessage(TASK)]
    for id, said, arguments, output, _ in CALLS:
        call = ToolCallBlock(tool_call_id=id, tool_name="bash", tool_kwargs=arguments)
        messages.append(ChatMessage(role="assistant", blocks=[TextBlock(text=said), call]))
        messages.append(ChatMessage(output, role="tool", additional_kwargs={"tool_call_id": id}))
    return [message.model_dump(mode="json") for message in (*messages, ChatMessage(ANSWER, role="assistant"))]


def haystack():
    from haystack.dataclasses import ChatMessage, ToolCall

    messages = [ChatMessage.from_system(SYSTEM), ChatMessage.from_user(TASK)]
    for id, said, arguments, output, failed in CALLS:
        call = ToolCall("bash", arguments, id)
        messages += [ChatMessage.from_assistant(said, tool_calls=[call]), ChatMessage.from_tool(output, call, failed)]
    return [message.to_dict() for message in (*messages, ChatMessage.from_assistant(ANSWER))]


def letta():
    from letta_client.types import ToolReturnMessage
    from letta_client.types.agents import AssistantMessage, ReasoningMessage, ToolCallMessage, UserMessage

    def made(kind, name, number, **fields):
        date = f"2026-01-01T00:00:{number:02}Z"
        return kind(id=f"message-{number}", date=date, message_type=f"{name}_message", **fields).to_dict(mode="json")

    messages = [made(UserMessage, "user", 0, content=TASK)]
    for number, (id, said, arguments, output, failed) in enumerate(CALLS, 1):
        call = {"tool_call_id": id, "name": "bash", "arguments": json.dumps(arguments)}
        result = {"tool_call_id": id, "tool_return": output, "status": "error" if failed else "success"}
        messages += [
            made(ReasoningMessage, "reasoning", 2 * number, reasoning=said),
            made(ToolCallMessage, "tool_call", 2 * number, tool_call=call, tool_calls=[call]),
            made(ToolReturnMessage, "tool_return", 2 * number + 1, **result),
        ]
    return [*messages, made(AssistantMessage, "assistant", 20, content=ANSWER)]


def otel():
    """pydantic-ai's own instrumentation, exported as OTLP. Only the last request's span and the tools' are kept."""
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from pydantic_ai import Agent, InstrumentationSettings

    provider, exporter = TracerProvider(resource=Resource({"service.name": "splitbill"})), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    pydantic_ai()
    Agent.instrument_all(False)
    spans = exporter.get_finished_spans()
    # The span of a failed tool holds a traceback, with the paths of whoever ran this.
    tools = [span for span in spans if "gen_ai.tool.name" in span.attributes and not span.events]
    return MessageToDict(encode_spans([*tools[:1], [span for span in spans if span.name.startswith("chat")][-1]]))


if __name__ == "__main__":
    for write in (pydantic_ai, bedrock, google_genai, semantic_kernel, llamaindex, haystack, letta, otel):
        path = Path(sys.argv[1], write.__name__.replace("_", "-") + ".json")
        path.write_text(json.dumps(write(), indent=2) + "\n")
