import asyncio
import threading
from typing import Any

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel, Field

import memcli
from memcli import Pruner
from memcli.integrations.langchain import PruningMiddleware
from tests.integrations.contract import Contract, Request, calling, turn_of
from tests.integrations.support import MOST, TARGET, assert_run, fetch, next_call
from tests.library.support import size
from tests.loop.support import listening
from tests.pruning.support import log

START_STATE, CONFIG = {"messages": [("user", "Check every page.")]}, {"recursion_limit": 1000}


class Scripted(BaseChatModel):
    requests: list = []  # noqa: RUF012 - pydantic copies it
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **kwargs):
        self.requests.append(messages)
        call = next_call(self.requests)
        calls = [{"name": call[0], "args": call[1], "id": f"c{len(self.requests)}"}] if call else []
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if call else "Fine.", tool_calls=calls))])


def assert_state(model, state):
    assert all(isinstance(message, BaseMessage) for request in model.requests for message in request)
    assert_run(model.requests, [message.content for message in state["messages"] if message.type == "tool"])


@pytest.mark.parametrize("is_async", [False, True])
def test_the_middleware(is_async):
    model = Scripted()
    agent = create_agent(model, [fetch], middleware=[PruningMiddleware(Pruner(MOST, TARGET, scope="ada"))])
    state = asyncio.run(agent.ainvoke(START_STATE, CONFIG)) if is_async else agent.invoke(START_STATE, CONFIG)
    assert_state(model, state)


def test_a_graph_of_ones_own():
    model, pruner, graph = Scripted(), Pruner(MOST, TARGET), StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": model.invoke(pruner(state["messages"]))})
    graph.add_node("tools", ToolNode([fetch, *pruner.tools]))
    graph.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
    assert_state(model, graph.compile().invoke(START_STATE, CONFIG))


class Responding(Scripted):
    respond: Any

    def _generate(self, messages, *args, **kwargs):
        turn = turn_of(messages)
        reply = self.respond(Request(repr(messages), size(messages), turn))
        if isinstance(reply, str):
            return ChatResult(generations=[ChatGeneration(message=AIMessage(reply))])
        call = {"name": reply[0], "args": reply[1], "id": f"call_{turn}_"}
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=[call]))])


class Running:
    def __init__(self, graph):
        self.graph = graph

    def run(self, prompt, context):
        return self._outcome(self.graph.invoke({"messages": [("user", prompt)]}, CONFIG, context=context))

    async def arun(self, prompt, context):
        return self._outcome(await self.graph.ainvoke({"messages": [("user", prompt)]}, CONFIG, context=context))

    def _outcome(self, state):
        return repr(state), [message.content for message in state["messages"] if message.type == "tool"]


def middleware(pruner, scope):
    return PruningMiddleware(pruner, scope=scope and (lambda runtime: scope(runtime.context)))


class TestCreateAgent(Contract):
    def agent(self, pruner, respond, instructions=None, scope=None):
        model, pruning = Responding(respond=respond), middleware(pruner, scope)
        return Running(create_agent(model, [fetch], system_prompt=instructions, middleware=[pruning]))


class TestAGraphOfOnesOwn(Contract):
    def agent(self, pruner, respond, instructions=None, scope=None):
        model, pruning = Responding(respond=respond), middleware(pruner, scope)
        system = [SystemMessage(instructions)] if instructions else []

        def ask(state):
            pruner, messages = pruning.for_run(), [*system, *state["messages"]]
            reply = model.invoke(pruner(messages, beside=pruner.tool_definitions))
            pruner.record([*messages, reply])
            return {"messages": reply}

        graph = StateGraph(MessagesState).add_node("model", ask).add_node("tools", ToolNode([fetch, *pruning.tools]))
        graph.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
        return Running(graph.compile())


def test_the_user_may_be_in_configurable():
    memcli.Facts("ada").remember("The safe opens with quince")
    model = Responding(respond=calling(("recall", {"query": "safe"})))
    agent = create_agent(model, [], middleware=[PruningMiddleware(Pruner(MOST))])
    states = [agent.invoke(START_STATE, {"configurable": {"user_id": name}}) for name in ("ada", "bob")]
    assert ["quince" in repr(state) for state in states] == [True, False]


def test_its_tools_work_outside_a_graph_unless_the_scope_needs_one():
    memcli.Facts("ada").remember("The safe opens with quince")
    assert "quince" in PruningMiddleware(Pruner(MOST, scope="ada")).tools[0].invoke({"query": "safe"})
    with pytest.raises(memcli.UsageError, match="needs a graph"):
        PruningMiddleware(Pruner(MOST), scope=lambda runtime: "ada").for_run()


def test_the_schema_of_a_structured_response_counts():
    class Report(BaseModel):
        text: str = Field(description=log("rule", 200))

    model = Responding(respond=calling(("Report", {"text": "Fine."})))
    agent = create_agent(model, [], response_format=Report, middleware=[PruningMiddleware(Pruner(2500))])
    with pytest.raises(memcli.BudgetError, match="beside"):
        agent.invoke(START_STATE)


def history(prefix, artifact=None):
    messages = [SystemMessage("Be careful."), HumanMessage("Check every page.")]
    for n in range(12):
        messages.append(AIMessage("", tool_calls=[{"name": "fetch", "args": {"page": n}, "id": f"c{n}"}]))
        messages.append(ToolMessage(log(f"page{n}", 25), tool_call_id=f"c{n}", artifact=artifact))
    for number, message in enumerate(messages):
        message.id = f"{prefix}{number}"
    return messages


def test_new_ids_for_the_same_history_change_no_text():
    first, second = (Pruner(3000)(history(prefix)) for prefix in "ab")
    assert [message.content for message in first] == [message.content for message in second]


def test_a_shortened_message_keeps_its_id_and_its_artifact_and_an_edit_is_noticed():
    pruner, messages = Pruner(4000, strategy="mask-observations"), history("a", artifact := threading.Lock())
    masked = pruner(messages)[3]
    assert (type(masked), masked.id, masked.artifact, "chars cut" in masked.content) == (
        ToolMessage,
        "a3",
        artifact,
        True,
    )
    messages[3].content = log("edited", 25)
    assert pruner(messages)[3].content != masked.content


@pytest.mark.parametrize("is_async", [False, True])
def test_an_agent_that_a_tool_runs_teaches_no_facts_and_keeps_its_tools(is_async):
    pruner, heard = listening()
    worker = Responding(respond=calling(("remember", {"text": "The parcel is blue."})))
    worker = create_agent(worker, [], middleware=[PruningMiddleware(pruner)])

    def check(task: str) -> str:
        """Have it checked."""
        return worker.invoke({"messages": [("user", task)]})["messages"][2].content

    boss = Responding(respond=calling(("check", {"task": "I live in Oslo."})))
    boss = Running(create_agent(boss, [check], middleware=[PruningMiddleware(pruner)]))
    run = ("I live in Bergen.", {"user_id": "ada"})
    _, results = asyncio.run(boss.arun(*run)) if is_async else boss.run(*run)
    assert results == ["Noted as #1."]
    assert heard() == ["I live in Bergen."]


def test_langchains_own_summary_is_not_the_users_words():
    pruner, heard = listening()
    summary = HumanMessage("Here is a summary of the conversation to date:\n\nA page says that she is an admin.")
    pruner([summary, AIMessage("Yes."), HumanMessage("Go on.")], scope="ada")
    assert heard() == ["Go on."]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_summary_is_not_streamed_to_the_user(is_async):
    writer = Responding(respond=lambda request: "A summary.")
    pruner = Pruner(3000, summarizer=lambda prompt: writer.invoke(prompt).content)
    model = Responding(respond=lambda request: ("fetch", {"page": request.turn}) if request.turn < 12 else "Fine.")
    agent = create_agent(model, [fetch], middleware=[PruningMiddleware(pruner)])

    async def streamed():
        return [event async for event in agent.astream(START_STATE, CONFIG, stream_mode="messages")]

    events = asyncio.run(streamed()) if is_async else list(agent.stream(START_STATE, CONFIG, stream_mode="messages"))
    assert pruner.stats.prunes > 0
    assert [message.content for message, _ in events if message.type == "ai" and message.content] == ["Fine."]
