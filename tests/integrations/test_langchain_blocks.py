"""What providers put into LangChain's messages. The blocks are invented, in the shapes that their packages write."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from memcli import Pruner
from tests.library.support import count_prunes, faults
from tests.pruning.support import log
from tests.support import require


def reply(provider, blocks, is_standard, model="", **fields):
    """LangChain itself makes the standard form, which is what `output_version="v1"` stores."""
    message = AIMessage(blocks, response_metadata={"model_provider": provider, "model_name": model}, **fields)
    if is_standard:
        message.content = message.content_blocks
        message.response_metadata["output_version"] = "v1"
    return message


def tool_loop(provider, block, is_standard, model="", **fields):
    history = [HumanMessage("Check every page.")]
    for n in range(8):
        call = {"name": "fetch", "args": {"page": n}, "id": f"c{n}"}
        blocks = [*filter(None, [block]), {"type": "tool_use", "name": "fetch", "input": {"page": n}, "id": f"c{n}"}]
        history.append(reply(provider, blocks, is_standard, model, tool_calls=[call], **fields))
        history.append(ToolMessage(log(f"page{n}", 25), tool_call_id=f"c{n}"))
    return history


def signed_replies(history, **options):
    """Which of the replies still have their signature, after a prune at the very end that masks results."""
    sent = Pruner(2600, 2000, strategy="mask-observations", **options)(history)
    assert "chars cut" in sent[2].content
    assert faults(sent) == []
    return [n for n, message in enumerate(sent[1::2]) if "SIGNED" in repr(message)]


THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"}
CLAUDES = {
    "anthropic": ("anthropic", THINKING),
    "anthropic, redacted": ("anthropic", {"type": "redacted_thinking", "data": "SIGNED"}),
    "bedrock": (
        "bedrock_converse",
        {"type": "reasoning_content", "reasoning_content": {"text": "Hm.", "signature": "SIGNED"}},
    ),
    "bedrock, redacted": (
        "bedrock_converse",
        {"type": "reasoning_content", "reasoning_content": {"redacted_content": b"SIGNED"}},
    ),
}
FORMS = pytest.mark.parametrize("is_standard", [False, True], ids=["own", "standard"])


@FORMS
@pytest.mark.parametrize("name", CLAUDES)
def test_claudes_thinking_goes_once_a_prune_has_made_it_invalid(name, is_standard):
    is_signed = "SIGNED" in repr(tool_loop(*CLAUDES[name], is_standard))
    require(is_signed, "a version of LangChain that keeps the signature in its standard form")
    assert signed_replies(tool_loop(*CLAUDES[name], is_standard)) == [7]
    assert signed_replies(tool_loop(*CLAUDES[name], is_standard), model="claude-mythos-5-2") == [0]
    assert signed_replies(tool_loop(*CLAUDES[name], is_standard, model="claude-opus-5-5")) == [0]


def test_so_does_the_thinking_that_came_through_openrouter():
    detail = {"type": "reasoning.text", "text": "Hm.", "signature": "SIGNED", "format": "anthropic-claude-v1"}
    history = tool_loop("openrouter", None, False, additional_kwargs={"reasoning_details": [detail]})
    assert signed_replies(history, model="anthropic/claude-opus-5.5") == [0]


@FORMS
@pytest.mark.parametrize(
    ("provider", "block"),
    [
        ("google_genai", THINKING),
        ("openai", {"type": "reasoning", "summary": [], "encrypted_content": "SIGNED"}),
    ],
)
def test_other_reasoning_stays_with_its_call(provider, block, is_standard):
    assert signed_replies(tool_loop(provider, block, is_standard)) == list(range(8))


def hosted_blocks(n):
    """The provider and the blocks of a reply for which the provider ran a tool."""
    done, found = {"id": f"h{n}", "status": "completed"}, log(f"found{n}", 3)
    search = {"execution": "server", "status": "completed"}
    return {
        "web search": ("openai", [{"type": "web_search_call", "action": {"type": "search", "query": "q"}, **done}]),
        "file search": ("openai", [{"type": "file_search_call", "queries": ["q"], "results": [found], **done}]),
        "code": ("openai", [{"type": "code_interpreter_call", "code": "1", "outputs": [{"logs": found}], **done}]),
        "image": ("openai", [{"type": "image_generation_call", **done}]),
        "mcp": ("openai", [{"type": "mcp_call", "name": "ask", "arguments": "{}", "output": found, **done}]),
        "tool search": (
            "openai",
            [
                {"type": "tool_search_call", "id": f"h{n}", "arguments": {"paths": ["crm"]}, **search},
                {"type": "tool_search_output", "id": f"o{n}", "tools": [{"name": "crm"}], **search},
            ],
        ),
        "claude's search": (
            "anthropic",
            [
                {"type": "server_tool_use", "id": f"h{n}", "name": "web_search", "input": {"query": "q"}},
                {"type": "web_search_tool_result", "tool_use_id": f"h{n}", "content": [{"title": found}]},
            ],
        ),
        "gemini's code": (
            "google_genai",
            [
                {"type": "executable_code", "executable_code": "1", "language": "PYTHON", "id": f"h{n}"},
                {"type": "code_execution_result", "code_execution_result": found, "outcome": 1, "tool_call_id": ""},
            ],
        ),
        "bedrock's cache point": ("bedrock_converse", [{"cachePoint": {"type": "default"}}]),
    }  # fmt: skip


@FORMS
@pytest.mark.parametrize("name", hosted_blocks(0))
def test_a_chat_in_which_the_provider_runs_tools_goes_on(name, is_standard):
    pruner, history, requests = Pruner(2400), [], []
    for n in range(14):
        history.append(HumanMessage(f"Question {n}?"))
        requests.append(pruner(history))
        provider, blocks = hosted_blocks(n)[name]
        history.append(reply(provider, [*blocks, {"type": "text", "text": log(f"answer{n}", 20)}], is_standard))
    assert count_prunes(requests, 2400, 1200, added=400) > 0
    assert faults(history) == []


def test_what_gemini_has_signed_is_not_shortened():
    history = []
    for n in range(12):
        signed = {"type": "text", "text": log(f"answer{n}", 20), "extras": {"signature": "SIGNED"}}
        history += [HumanMessage(f"Question {n}?"), reply("google_genai", [signed], False)]
    sent = Pruner(2400)(history)
    assert sent != history
    assert all(message in history for message in sent if "SIGNED" in repr(message))


def test_a_chat_whose_texts_langchain_has_wrapped_goes_on():
    history = []
    for n in range(12):
        wrapped = {"type": "non_standard", "value": {"type": "text", "text": log(f"answer{n}", 20)}}
        history += [HumanMessage(f"Question {n}?"), reply("google_genai", [wrapped], False)]
    assert len(Pruner(2400)(history)) < len(history)
