"""Items that the Agents SDK and the provider's own tools add to a history. They are invented, in the SDKs' shapes."""

import pytest
from agents.models.chatcmpl_converter import Converter

from memcli import Pruner
from tests.library.support import faults
from tests.pruning.support import log
from tests.support import user


def test_claudes_thinking_in_a_reasoning_item_goes_once_a_prune_has_made_it_invalid():
    def signed_replies(model):
        source = {"model": model, "thinking_blocks": [{"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"}]}
        history = [user("Check every page.")]
        for n in range(8):
            history += [
                {"type": "reasoning", "id": "fake", "summary": [], "provider_data": source},
                {"type": "function_call", "call_id": f"c{n}", "name": "fetch", "arguments": "{}"},
                {"type": "function_call_output", "call_id": f"c{n}", "output": log(f"page{n}", 25)},
            ]
        sent = Pruner(2600, 2000, strategy="mask-observations", model=model)(history)
        request = Converter.items_to_messages(sent, model=model, preserve_thinking_blocks=True)
        return [n for n, message in enumerate(request[1::2]) if "SIGNED" in repr(message)]

    assert signed_replies("anthropic/claude-opus-5-5") == [0]
    assert signed_replies("anthropic/claude-opus-4-6") == [7]


def hosted_items(n):
    ids, search = {"id": f"h{n}", "call_id": f"c{n}"}, {"execution": "server", "status": "completed"}
    return {
        "clock": [{"type": "clock_call", **ids}, {"type": "clock_call_output", "call_id": f"c{n}", "output": "noon"}],
        "video": [
            {"type": "video_metadata_call", **ids},
            {"type": "video_metadata_call_output", "call_id": f"c{n}", "output": "1 min"},
        ],
        "time": [{"type": "current_time_reminder", "id": f"h{n}", "current_time": "noon"}],
        "deadline": [{"type": "reasoning_deadline", "id": f"h{n}", "deadline": "noon", "reason": "updated"}],
        "tool search": [
            {"type": "tool_search_call", "id": f"h{n}", "arguments": {"paths": ["crm"]}, **search},
            {"type": "tool_search_output", "id": f"o{n}", "tools": [{"name": "crm"}], **search},
        ],
    }


@pytest.mark.parametrize("name", hosted_items(0))
def test_what_the_provider_ran_is_understood_and_can_go(name):
    history = []
    for n in range(12):
        answer = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": log(n, 20)}]}
        history += [user(f"Question {n}?"), *hosted_items(n)[name], answer]
    sent = Pruner(1200, 600)(history)
    assert faults(history) == faults(sent) == []
    assert sum(item.get("id", "").startswith("h") for item in sent) < 12
