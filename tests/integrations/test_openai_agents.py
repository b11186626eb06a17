import asyncio
import json

import pytest
from agents import Agent, RunConfig, Runner, function_tool, handoff
from agents.models.chatcmpl_converter import Converter
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

import memcli
from memcli import Pruner
from memcli.integrations.openai_agents import attach
from tests.integrations.support import MOST, TARGET, assert_run, fetch, next_call

QUIET = RunConfig(tracing_disabled=True)


def scripted(requests):
    def respond(call):
        requests.append(call.input)
        if made := next_call(requests):
            return [function_call(made[0], json.dumps(made[1]), call_id=f"c{len(requests)}")]
        return [assistant_message("Fine.")]

    return ScriptedModel([ModelStep.respond(respond)] * 200)


async def streamed(*arguments, **options):
    result = Runner.run_streamed(*arguments, **options)
    async for _ in result.stream_events():
        pass
    return result


def outputs(result):
    return [item["output"] for item in result.to_input_list() if item.get("type") == "function_call_output"]


@pytest.mark.parametrize("run", [Runner.run_sync, Runner.run, streamed], ids=["sync", "async", "streamed"])
def test_a_long_run(run):
    requests = []
    agent = Agent("checker", model=scripted(requests), tools=[function_tool(fetch)])
    config = attach(Pruner(MOST, TARGET, scope="ada"), agent, QUIET)
    result = run(agent, "Check every page.", run_config=config, max_turns=200)
    assert_run(requests, outputs(asyncio.run(result) if asyncio.iscoroutine(result) else result))
    # The SDK also has to be able to send it to a Chat Completions model.
    assert "show ref" in json.dumps(Converter.items_to_messages(requests[-1]))


def test_one_agent_serves_several_scopes_and_none():
    memcli.Facts("ada").remember("The safe opens with quince")
    steps = [[function_call("recall", '{"query": "safe"}', call_id="c1")], [assistant_message("Fine.")]]
    agent = Agent("butler", model=ScriptedModel(steps * 3))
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

    agent = Agent("butler", instructions="Serve.", model=(model := ScriptedModel([[assistant_message("Fine.")]])))
    config = attach(Pruner(MOST), agent, RunConfig(tracing_disabled=True, call_model_input_filter=sign))
    asyncio.run(Runner.run(agent, "Hello.", run_config=attach(Pruner(MOST), agent, config)))
    assert model.last_call.system_instructions == "Serve. Signed."


def test_another_tool_of_the_same_name_is_an_error():
    with pytest.raises(memcli.UsageError, match="show"):
        attach(Pruner(MOST), Agent("butler", tools=[function_tool(fetch, name_override="show")]))
