"""The manual's loops run as they are written. The providers' SDKs talk to a stand-in, in this process."""

import json
from functools import partial

import anthropic
import httpx2
import openai
import pytest
from pydantic_ai.models.test import TestModel

import memcli
from memcli import Pruner
from tests.integrations import test_langchain, test_openai_agents
from tests.integrations.contract import calling
from tests.library.support import REF, count_prunes, histories
from tests.pruning.support import log
from tests.support import assistant, user
from tests.test_docs import EXAMPLES, executed


def example(words):
    (code,) = [code for code in EXAMPLES if words in code]
    return code


def test_the_opening():
    history = list(histories(2))[-1]
    assert executed(example("to_send ="), messages=history)["to_send"] == history


def test_the_frameworks():
    memcli.Facts("user-42").remember("The order is in Tromso")
    names, respond = {"tools": [], "pruner": Pruner(4000)}, calling(("recall", {"query": "order"}))
    for words in ("create_agent(", "StateGraph("):
        state = executed(example(words), model=test_langchain.Responding(respond=respond), **names)["state"]
        assert "Tromso" in state["messages"][2].content
    result = executed(example("Runner."), model=test_openai_agents.Responding(respond), **names)["result"]
    assert "Tromso" in test_openai_agents.outputs(result)[0]
    result = executed(example("PruningCapability("), model=TestModel(), **names)["result"]
    assert set(json.loads(result.output)) == {"recall", "show"}


def openai_reply(name, arguments):
    call = {"id": name, "type": "function", "function": {"name": "show", "arguments": json.dumps(arguments)}}
    message = {"role": "assistant", **({"tool_calls": [call]} if arguments else {"content": "Fine."})}
    return {"choices": [{"index": 0, "message": message}]}


def anthropic_reply(name, arguments):
    call = {"type": "tool_use", "id": name, "name": "show", "input": arguments}
    return {"role": "assistant", "content": [call if arguments else {"type": "text", "text": "Fine."}]}


@pytest.mark.parametrize(
    ("sdk", "client", "reply"), [(openai, "OpenAI", openai_reply), (anthropic, "Anthropic", anthropic_reply)]
)
def test_a_plain_loop(sdk, client, reply, monkeypatch):
    requests, refs = [], []

    def respond(request):
        body = json.loads(request.content)
        assert [tool.get("function", tool)["name"] for tool in body["tools"]] == ["recall", "show"]
        requests.append(body["messages"])
        refs.extend(REF.findall(request.content.decode()))
        arguments = {"ref": refs[0], "grep": "answer0 "} if len(requests) < 20 else None
        return httpx2.Response(200, json=reply(f"c{len(requests)}", arguments))

    transport = httpx2.Client(transport=httpx2.MockTransport(respond))
    options = {"api_key": "none", "base_url": "http://localhost", "http_client": transport, "max_retries": 0}
    monkeypatch.setattr(sdk, client, partial(getattr(sdk, client), **options))
    messages = [turn for n in range(12) for turn in (user(f"Question {n}?"), assistant(log(f"answer{n}", 20)))]
    executed(example(f"{client}()"), model="any", messages=[*messages, user("Go on.")], pruner=Pruner(3000))
    assert count_prunes(requests, 3000, 1500, added=400) > 2
    assert "answer0 processed batch 19" in json.dumps(requests[-1][-1])
