import asyncio
import threading

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from memcli import Pruner
from memcli.integrations.langchain import PruningMiddleware
from tests.integrations.support import MOST, TARGET, assert_run, fetch, next_call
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
