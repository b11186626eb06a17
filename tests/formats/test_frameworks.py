"""Files that the real LangChain, LangGraph and smolagents write, driven by scripted models."""

import json

import pytest
from langchain_core import load as serialization
from langchain_core import messages as lc

from memcli.operations.prune import prune_conversation
from tests.formats.reading import bytes_of, calls, faults, kinds, transcript_of
from tests.pruning.support import settings_for

DUMPS = {
    "messages_to_dict": (lc.messages_to_dict, lc.messages_from_dict),
    "dumpd": (serialization.dumpd, lambda value: serialization.load(value, allowed_objects="messages")),
    "model_dump": (lambda messages: [message.model_dump() for message in messages], lc.convert_to_messages),
}


def page(number: int) -> str:
    """Read a page of the book.

    Args:
        number: Which page.
    """
    if number == 2:
        raise ValueError("the page is torn")
    return "".join(f"page {number}, line {row}\n" for row in range(60))


def file_of(value):
    return json.dumps(value, indent=2).encode()


@pytest.fixture(scope="module")
def history():
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    usage = {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105, "input_token_details": {"cache_read": 60}}
    asks = [[{"name": "page", "args": {"number": n}, "id": f"c{n}"}] for n in range(1, 7)]
    script = iter([*(lc.AIMessage("", tool_calls=ask, usage_metadata=usage) for ask in asks), lc.AIMessage("Read.")])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [next(script)]})
    graph.add_node("tools", ToolNode([page], handle_tool_errors=True))
    graph.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
    return graph.compile().invoke({"messages": [lc.SystemMessage("Read."), lc.HumanMessage("Go.")]})["messages"]


@pytest.mark.parametrize("dump", DUMPS)
@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: {"messages": m}, lambda m: {"values": {"messages": m}}])
def test_a_langgraph_run_is_read(history, dump, wrap):
    transcript = transcript_of(file_of(wrap(DUMPS[dump][0](history))))
    assert (transcript.format, faults(transcript)) == ("langchain", [])
    assert kinds(transcript) == ["system", "task", *["call", "result"] * 6, "reply"]
    assert [call.id for call in calls(transcript) if call.error] == ["c2"]
    assert [(request.input, request.cache_read) for request in transcript.requests] == [(100, 60)] * 6


@pytest.mark.filterwarnings("ignore:The function `load` is in beta")
@pytest.mark.parametrize("dump", DUMPS)
@pytest.mark.parametrize("strategy", ["balanced", "keep-last-n-steps:n=2", "summarize:keep_last_n=1"])
def test_langchain_loads_what_was_pruned(history, dump, strategy):
    to_json, from_json = DUMPS[dump]
    pruned = prune_conversation(transcript_of(file_of(to_json(history))), settings_for(strategy))
    loaded = from_json(json.loads(bytes_of(pruned.after.transcript)))
    assert pruned.report.tokens_after < pruned.report.tokens_before
    texts = [m.text if m.kind in ("result", "notice") else m.prose for m in pruned.after.transcript.messages]
    assert [message.content for message in loaded] == texts
    asked = [call["id"] for message in loaded for call in getattr(message, "tool_calls", ())]
    assert asked == [message.tool_call_id for message in loaded if message.type == "tool"]


def test_a_call_that_langchain_holds_twice_counts_once():
    use = {"type": "tool_use", "id": "a", "name": "page", "input": {"number": 1}}
    reply = lc.AIMessage([{"type": "text", "text": "hm"}, use], tool_calls=[{"name": "page", "args": {}, "id": "a"}])
    transcript = transcript_of(file_of(lc.messages_to_dict([reply])))
    assert [part.kind for part in transcript.messages[0].parts] == ["text", "call"]


def smolagent(agent_type, replies, **options):
    import smolagents

    class Scripted(smolagents.Model):
        def generate(self, messages, **_):
            reply = replies.pop(0)
            asks = [] if isinstance(reply, str) else reply
            wanted = [{"id": f"{len(replies)}-{n}", "type": "function", "function": f} for n, f in enumerate(asks)]
            fields = {"role": "assistant", "content": None if asks else reply, "tool_calls": wanted or None}
            return smolagents.ChatMessage.from_dict(fields, token_usage=smolagents.TokenUsage(100, 5))

    return getattr(smolagents, agent_type)([smolagents.tool(page)], Scripted(), verbosity_level=-1, **options)


def test_a_smolagents_tool_calling_run_is_read():
    one, two, three = ({"name": "page", "arguments": {"number": number}} for number in (1, 2, 3))
    replies = ["Read on.", [one, three], [two], [{"name": "final_answer", "arguments": {"answer": "Read."}}]]
    result = smolagent("ToolCallingAgent", replies, planning_interval=9).run("Go.", return_full_result=True)
    transcript = transcript_of(file_of(result.dict()))
    assert (transcript.format, faults(transcript)) == ("smolagents", [])
    assert kinds(transcript) == ["system", "task", "reply", *["call", "result"] * 3]
    assert [call.name for call in calls(transcript)] == ["page", "page", "page", "final_answer"]
    assert "the page is torn" in calls(transcript)[2].error
    assert sum(request.input for request in transcript.requests) == result.token_usage.input_tokens


def test_a_smolagents_code_run_is_read():
    agent = smolagent("CodeAgent", ["<code>print(page(1))</code>", "no code!", "<code>final_answer(1)</code>"])
    agent.run("Go.")
    transcript = transcript_of(file_of(agent.memory.get_succinct_steps()))
    assert kinds(transcript) == ["task", *["call", "result"] * 3]
    first, second, _ = calls(transcript)
    assert (first.name, first.arguments) == ("python_interpreter", "print(page(1))")
    assert "page 1, line 59" in first.observation
    assert "code parsing" in second.error
