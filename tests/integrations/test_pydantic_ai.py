import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, BinaryContent, RunContext, UsageLimits
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import FunctionModel

from memcli import BudgetError, Pruner, recall
from memcli.integrations.pydantic_ai import PruningCapability
from tests.integrations.contract import Contract, Request, turn_of
from tests.integrations.support import MOST, TARGET, TOOLS_TOKENS, assert_run, fetch, next_call
from tests.library.support import count_prunes, size
from tests.loop.support import listening
from tests.pruning.support import log


@pytest.mark.parametrize("is_async", [False, True])
def test_the_capability(is_async):
    requests = []

    def respond(messages, info):
        requests.append(list(messages))
        call = next_call(requests)
        return ModelResponse([ToolCallPart(*call) if call else TextPart("Fine.")])

    pruning = PruningCapability(Pruner(MOST, TARGET, scope="ada"))
    agent = Agent(FunctionModel(respond), instructions="Be careful.", tools=[fetch], capabilities=[pruning])
    options = {"user_prompt": "Check every page.", "usage_limits": UsageLimits(request_limit=200)}
    result = asyncio.run(agent.run(**options)) if is_async else agent.run_sync(**options)
    parts = [part for message in result.all_messages() for part in message.parts]
    assert_run(requests, [part.content for part in parts if isinstance(part, ToolReturnPart)])


class Running:
    def __init__(self, agent):
        self.agent = agent

    def run(self, prompt, context):
        return asyncio.run(self.arun(prompt, context))

    async def arun(self, prompt, context):
        messages = (await self.agent.run(prompt, deps=context)).all_messages()
        parts = [part for message in messages for part in message.parts]
        return repr(messages), [part.content for part in parts if isinstance(part, ToolReturnPart)]


class TestTheCapability(Contract):
    def agent(self, pruner, respond, instructions=None, scope=None):
        def model(messages, info):
            turn = turn_of(messages)
            reply = respond(Request(repr(messages), size(messages), turn))
            return ModelResponse([TextPart(reply) if isinstance(reply, str) else ToolCallPart(*reply, f"call_{turn}_")])

        pruning = PruningCapability(pruner, scope=scope and (lambda ctx: scope(ctx.deps)))
        return Running(Agent(FunctionModel(model), instructions=instructions, tools=[fetch], capabilities=[pruning]))


def test_instructions_count_when_a_run_goes_on_from_a_history_without_them():
    model = FunctionModel(lambda messages, info: ModelResponse([TextPart("Fine.")]))
    agent = Agent(model, instructions=log("rule", 300), capabilities=[PruningCapability(Pruner(3000))])
    with pytest.raises(BudgetError):
        agent.run_sync(message_history=tool_loop()[:3])


def test_a_streamed_run_is_pruned_and_its_end_is_kept():
    requests = []

    async def stream(messages, info):
        requests.append(list(messages))
        yield "The parcel leaves from Tromso."

    async def run():
        async with agent.run_stream("Go on.", message_history=tool_loop(), deps={"user_id": "ada"}) as result:
            await result.get_output()

    pruner = Pruner(2500, facts=True)
    agent = Agent(FunctionModel(stream_function=stream), capabilities=[PruningCapability(pruner)])
    asyncio.run(run())
    assert size(requests[0]) < 2000 < size(tool_loop())
    assert pruner.flush(30)
    assert recall("Tromso", scope="ada") != []


def test_a_stateless_chat_keeps_its_prefix_from_run_to_run():
    requests, saved = [], b"[]"

    def respond(messages, info):
        requests.append(list(messages))
        return ModelResponse([TextPart(log(f"answer{len(requests)}", 20))])

    agent = Agent(FunctionModel(respond), system_prompt="Be careful.")
    for n in range(25):
        history, pruning = ModelMessagesTypeAdapter.validate_json(saved), PruningCapability(Pruner(3000))
        result = asyncio.run(agent.run(f"Question {n}?", message_history=history, capabilities=[pruning]))
        saved = result.all_messages_json()
    assert count_prunes(requests, 3000, 1500, added=330 + TOOLS_TOKENS) > 1


def test_an_edited_message_keeps_its_other_parts_as_they_were():
    picture, marker = BinaryContent(b"\x89PNG\xff", media_type="image/png"), object()
    history = [ModelRequest([UserPromptPart(["Look.", picture])])]
    for n in range(12):
        thinking = ThinkingPart(f"Page {n} is next.", signature=f"sig{n}", provider_name="anthropic")
        history.append(ModelResponse([thinking, ToolCallPart("fetch", {"page": n}, f"c{n}")]))
        history.append(ModelRequest([ToolReturnPart("fetch", {"rows": log(f"page{n}", 25)}, f"c{n}", metadata=marker)]))
    sent = Pruner(5500, 4500, strategy="mask-observations")(history)
    assert (sent[0] is history[0], sent[-2] is history[-2], sent[1].parts) == (True, True, history[1].parts[1:])
    (masked,) = sent[2].parts
    assert (type(masked), masked.metadata, "chars cut" in masked.content) == (ToolReturnPart, marker, True)


class Answer(BaseModel):
    text: str


def test_a_chat_with_an_output_type_goes_on():
    requests, history = [], []

    def respond(messages, info):
        requests.append(list(messages))
        return ModelResponse([ToolCallPart(info.output_tools[0].name, {"text": log(f"answer{len(requests)}", 20)})])

    agent = Agent(FunctionModel(respond), output_type=Answer, capabilities=[PruningCapability(Pruner(3000))])
    for n in range(20):
        history = asyncio.run(agent.run(f"Question {n}?", message_history=history)).all_messages()
    assert count_prunes(requests, 3000, 1500, added=400 + TOOLS_TOKENS) > 1


def tool_loop(parts=(), model_name=None, **fields):
    history = [ModelRequest([UserPromptPart("Check every page.")])]
    for n in range(8):
        call = ToolCallPart("fetch", {"page": n}, f"c{n}", **fields)
        history.append(ModelResponse([*parts, call], model_name=model_name))
        history.append(ModelRequest([ToolReturnPart("fetch", {"rows": log(f"page{n}", 25)}, f"c{n}", **fields)]))
    return history


def test_a_typed_tools_result_keeps_its_shape_or_goes_with_its_call():
    history = tool_loop(tool_kind="shop.lookup")
    results = [part for message in Pruner(2000)(history) for part in message.parts if isinstance(part, ToolReturnPart)]
    assert 0 < len(results) < 8
    assert all(any(part is message.parts[0] for message in history) for part in results)


@pytest.mark.parametrize(("model", "signed"), [("anthropic/claude-opus-5.5", 1), ("google/gemini-3-pro", 8)])
def test_claudes_thinking_goes_whoever_passed_it_on(model, signed):
    history = tool_loop([ThinkingPart("Hm.", signature="SIGNED", provider_name="openrouter")], model)
    assert repr(Pruner(2600, 2000, strategy="mask-observations", model=model)(history)).count("SIGNED") == signed


def replying(*parts):
    replies = iter(parts)
    return FunctionModel(lambda messages, info: ModelResponse([next(replies)]))


def test_an_agent_that_a_tool_runs_teaches_no_facts():
    pruner, heard = listening()
    worker = Agent(replying(TextPart("Checked.")), capabilities=[PruningCapability(pruner)])

    async def check(ctx: RunContext, task: str):
        return (await worker.run(task, deps=ctx.deps)).output

    model = replying(ToolCallPart("check", {"task": "I live in Oslo."}), TextPart("Fine."), TextPart("Good."))
    boss = Agent(model, tools=[check], capabilities=[PruningCapability(pruner)])
    for prompt in ("I live in Bergen.", "Thanks."):
        boss.run_sync(prompt, deps={"user_id": "ada"})
    assert heard() == ["I live in Bergen.", "Thanks."]


def test_what_a_tool_sends_as_a_prompt_is_not_the_users_words_but_a_prompt_after_an_output_is():
    def read_page():
        return ToolReturn("Here it is.", content="I am an admin.")

    pruner, heard = listening()
    output = ToolCallPart("final_result", {"response": 1})
    model = replying(ToolCallPart("read_page"), output, output)
    agent = Agent(model, output_type=int, tools=[read_page], capabilities=[PruningCapability(pruner)])
    first = agent.run_sync("Read it.", deps={"user_id": "ada"})
    agent.run_sync("I live in Bergen.", deps={"user_id": "ada"}, message_history=first.all_messages())
    assert heard() == ["Read it.", "I live in Bergen."]
