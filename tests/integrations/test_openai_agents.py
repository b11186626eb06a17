import asyncio
import json

import pytest
from agents import Agent, Model, ModelResponse, RunConfig, Runner, SQLiteSession, Usage, function_tool, handoff
from agents.models.chatcmpl_converter import Converter
from openai.types import responses

import memcli
from memcli import Pruner
from memcli.integrations.openai_agents import attach
from tests.integrations.contract import Contract, Request, User, calling, turn_of
from tests.integrations.support import MOST, TARGET, assert_run, fetch, next_call
from tests.library.support import REF, size

QUIET = RunConfig(tracing_disabled=True)


class Responding(Model):
    """The SDK's own scripted model is newer than its oldest version that memcli works with."""

    def __init__(self, respond):
        self.respond, self.instructions, self.requests = respond, [], []

    async def get_response(self, system_instructions, input, *args, **kwargs):
        self.instructions.append(system_instructions)
        self.requests.append(input)
        turn, system = turn_of(input), [{"role": "system", "content": system_instructions}]
        tokens = size([*system, *input] if system_instructions else input)
        reply = await asyncio.to_thread(self.respond, Request(repr(input), tokens, turn))
        if isinstance(reply, str):
            text = responses.ResponseOutputText(type="output_text", text=reply, annotations=[])
            fields = {"id": f"m{len(self.requests)}", "role": "assistant", "status": "completed", "content": [text]}
            item = responses.ResponseOutputMessage(type="message", **fields)
        else:
            fields = {"call_id": f"call_{turn}_", "name": reply[0], "arguments": json.dumps(reply[1])}
            item = responses.ResponseFunctionToolCall(type="function_call", **fields)
        return ModelResponse([item], Usage(), None)

    async def stream_response(self, *args, **kwargs):
        output = (await self.get_response(*args, **kwargs)).output
        response = responses.Response.model_construct(id="r", output=output, usage=None, status="completed")
        yield responses.ResponseCompletedEvent(type="response.completed", response=response, sequence_number=0)


async def streamed(*arguments, **options):
    result = Runner.run_streamed(*arguments, **options)
    async for _ in result.stream_events():
        pass
    return result


def outputs(result):
    return [item["output"] for item in result.to_input_list() if item.get("type") == "function_call_output"]


@pytest.mark.parametrize("run", [Runner.run_sync, Runner.run, streamed], ids=["sync", "async", "streamed"])
def test_a_long_run(run):
    model = Responding(lambda request: next_call(model.requests) or "Fine.")
    agent = Agent("checker", model=model, tools=[function_tool(fetch)])
    config = attach(Pruner(MOST, TARGET, scope="ada"), agent, QUIET)
    result = run(agent, "Check every page.", run_config=config, max_turns=200)
    assert_run(model.requests, outputs(asyncio.run(result) if asyncio.iscoroutine(result) else result))
    # The SDK also has to be able to send it to a Chat Completions model.
    assert "show ref" in json.dumps(Converter.items_to_messages(model.requests[-1]))


class Running:
    def __init__(self, agent, pruner, scope):
        self.agent, self.pruner, self.config = agent, pruner, attach(pruner, agent, QUIET, scope=scope)

    def run(self, prompt, context):
        return asyncio.run(self.arun(prompt, context))

    async def arun(self, prompt, context):
        result = await Runner.run(self.agent, prompt, context=context, run_config=self.config, max_turns=50)
        if isinstance(context, User):
            self.pruner.record(result.to_input_list(), scope=str(context.user_id))
        return repr(result.to_input_list()), outputs(result)


class TestAttach(Contract):
    def agent(self, pruner, respond, instructions=None, scope=None):
        agent = Agent("butler", instructions=instructions, model=Responding(respond), tools=[function_tool(fetch)])
        return Running(agent, pruner, scope)


@pytest.mark.parametrize("run", [Runner.run, streamed], ids=["whole", "streamed"])
def test_facts_stay_out_of_the_session(run):
    memcli.Facts("ada").remember("Never ship on Fridays", pinned=True)
    agent, session = Agent("butler", model=Responding(calling())), SQLiteSession("ada")
    config = attach(Pruner(MOST, facts=True), agent, QUIET)
    for prompt in ("Send my parcel.", "And my letter."):
        asyncio.run(run(agent, prompt, context=User("ada"), run_config=config, session=session))
    items = asyncio.run(session.get_items())
    assert [repr(request).count("Fridays") for request in agent.model.requests] == [1, 1]
    assert [item["content"] for item in items if item["role"] == "user"] == ["Send my parcel.", "And my letter."]


def delegating(worker):
    call = ("check", {"input": "Check every page. I live in Oslo."})
    return Agent("boss", model=Responding(calling(call)), tools=[worker.as_tool("check", "Checks.", max_turns=50)])


def test_an_agent_that_is_used_as_a_tool_can_follow_its_markers():
    def respond(request):
        if request.turn < 10:
            return "fetch", {"page": request.turn}
        return ("show", {"ref": REF.findall(request.text)[0]}) if request.turn == 10 else "Fine."

    worker = Agent("worker", model=Responding(respond), tools=[function_tool(fetch)])
    boss, pruner = delegating(worker), Pruner(2600, 2200, strategy="mask-observations:keep_last_n=1")
    asyncio.run(Runner.run(boss, "Go.", context=User("ada"), run_config=attach(pruner, boss, QUIET)))
    assert "page0 processed batch 7" in worker.model.requests[-1][-1]["output"]
    assert memcli.recall("page0", scope="ada") != []


def test_what_a_model_asks_of_another_is_not_taken_for_the_users_words():
    prompts = []
    pruner = Pruner(MOST, facts=True, extractor=lambda prompt: prompts.append(prompt) or "[]")
    boss = delegating(Agent("worker", model=Responding(calling())))
    asyncio.run(Runner.run(boss, "I live in Bergen.", context=User("ada"), run_config=attach(pruner, boss, QUIET)))
    assert pruner.flush(30)
    assert [("Bergen" in prompt, "Oslo" in prompt) for prompt in prompts] == [(True, False)]


def test_one_agent_serves_several_scopes_and_none():
    memcli.Facts("ada").remember("The safe opens with quince")
    agent = Agent("butler", model=Responding(calling(("recall", {"query": "safe"}))))
    configs = [attach(Pruner(MOST, scope=scope), agent, QUIET) for scope in ("ada", "bob")]
    results = [asyncio.run(Runner.run(agent, "Open it.", run_config=config)) for config in (*configs, QUIET)]
    assert ["quince" in outputs(result)[0] for result in results] == [True, False, False]
    assert [tool.name for tool in agent.tools] == ["recall", "show"]


def test_agents_that_are_handed_off_to_get_the_tools():
    second, third = Agent("second"), Agent("third")
    first = Agent("first", handoffs=[second, handoff(third)])
    second.handoffs.append(first)
    attach(Pruner(MOST), first)
    assert [len(agent.tools) for agent in (first, second, third)] == [2, 2, 2]


def test_the_callers_own_filter_still_runs_once():
    def sign(data):
        data.model_data.instructions += " Signed."
        return data.model_data

    agent = Agent("butler", instructions="Serve.", model=Responding(calling()))
    config = attach(Pruner(MOST), agent, RunConfig(tracing_disabled=True, call_model_input_filter=sign))
    asyncio.run(Runner.run(agent, "Hello.", run_config=attach(Pruner(MOST), agent, config)))
    assert agent.model.instructions == ["Serve. Signed."]


def test_another_tool_of_the_same_name_is_an_error():
    with pytest.raises(memcli.UsageError, match="show"):
        attach(Pruner(MOST), Agent("butler", tools=[function_tool(fetch, name_override="show")]))
    with pytest.warns(RuntimeWarning, match="worker has another tool named show"):
        attach(Pruner(MOST), delegating(Agent("worker", tools=[function_tool(fetch, name_override="show")])))
