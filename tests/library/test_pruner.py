import asyncio
import copy
import json
import logging
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from logging.handlers import BufferingHandler
from pathlib import Path

import pytest
from anthropic.types import TextBlock, ThinkingBlock, ToolUseBlock
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from pydantic import BaseModel

import memcli
from memcli import Pruner
from memcli.loop import histories as remembering
from tests.library.support import REF, count_prunes, faults, histories, size
from tests.pruning import generated
from tests.pruning.support import log
from tests.support import SAMPLES, assistant, corpus, exchange, require, user

IMAGE = {"type": "image", "source": {"type": "url", "url": "https://example.org/a.png"}}


def whole(turns, **options):
    return list(histories(turns, **options))[-1]


def records_of(path):
    document = memcli.load(path).document
    return [document.value(index) for index in range(len(document.starts))]


@pytest.fixture
def prunes(caplog):
    caplog.set_level(logging.INFO, "memcli")
    logging.getLogger("memcli").addHandler(handler := BufferingHandler(10_000))
    yield handler.buffer
    logging.getLogger("memcli").removeHandler(handler)


def test_the_output_grows_until_the_maximum_and_then_drops_to_the_target(prunes):
    pruner = Pruner("4k", "2k")
    requests = [pruner(history) for history in histories(60)]
    assert count_prunes(requests, 4000, 2000, added=400) == len(prunes) > 5
    assert "memcli show" not in json.dumps(requests)


def test_the_history_is_left_alone_and_untouched_messages_are_the_callers_own():
    history = whole(30)
    before = copy.deepcopy(history)
    pruner = Pruner(4000)
    sent = pruner(history)
    assert history == before
    assert (sent[0] is history[0], sent[-1] is history[-1]) == (True, True)
    expected = copy.deepcopy(sent)
    for message in sent:
        if not any(message is own for own in history):
            message["content"] = "scribbled"
    sent.clear()
    assert pruner(history) == expected


def test_a_new_pruner_agrees_however_seldom_the_old_one_was_asked():
    history, rng = whole(30), random.Random(1)
    history[20:20] = [assistant("Half way."), user("Go on."), user("And mind lane 4.")]
    pruner = Pruner(3000)
    for end in sorted(rng.sample(range(1, len(history)), 20)):
        sent = pruner(history[:end])
        assert sent == Pruner(3000)(json.loads(json.dumps(history[:end])))
        assert size(sent) <= 3000


def test_parallel_results_are_pruned_once_they_are_all_in(prunes):
    pruner, history, requests = Pruner(6000, 3000), [user("Run them.")], []
    for n in range(15):
        pairs = [exchange(f"c{n}-{k}", "run", {"n": n, "k": k}, log(f"job{n}x{k}", 25)) for k in range(3)]
        calls = [call["tool_calls"][0] for call, _ in pairs]
        history += [{"role": "assistant", "content": None, "tool_calls": calls}, *(result for _, result in pairs)]
        requests.append(pruner(history))
    assert count_prunes(requests, 6000, 3000, added=1200) == len(prunes) > 2


@pytest.mark.parametrize("at", [1, 3, 41, -1])
def test_an_edit_in_place_is_noticed(at):
    history, pruner = whole(30), Pruner(4000)
    before = copy.deepcopy(pruner(history))
    history[at]["content"] = "Error: " + log("edited", 30)
    assert pruner(history) == Pruner(4000)(history) != before


def test_a_rewound_history_gets_what_it_got_then_at_no_cost(prunes):
    pruner, turns = Pruner(4000), list(histories(30))
    requests = list(map(pruner, turns))
    done = len(prunes)
    assert list(map(pruner, reversed(turns))) == requests[::-1]
    assert len(prunes) == done
    branch = [*turns[14], assistant("Stopping."), user("Try lane 5.")]
    assert pruner(branch) == Pruner(4000)(branch)


def test_a_turn_counts_only_what_is_new_even_between_other_conversations():
    counted = []
    pruner = Pruner(4000, token_counter=lambda text: counted.append(text) or len(text) // 4)
    first, second = whole(22, name="import"), whole(22, name="export")
    pruner(first), pruner(second)
    for history in (first, second):
        counted.clear()
        pruner([*json.loads(json.dumps(history)), assistant("Done."), user("Thanks.")])
        assert counted == ["Done.", "Thanks."]


def test_a_forgotten_conversation_is_worked_out_again(monkeypatch, prunes):
    monkeypatch.setattr(remembering, "_MOST_HISTORIES", 1)
    pruner, history = Pruner(4000), whole(14)
    sent = pruner(history)
    pruner(whole(2, name="other"))
    assert (pruner(history), len(prunes)) == (sent, 2)


def test_threads_share_one_pruner():
    def converse(pruner, number):
        return [pruner(history) for history in histories(20, name=f"lane{number % 3}x")]

    shared = Pruner(3000)
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(converse, [shared] * 6, range(6)))
    assert together == [converse(Pruner(3000), number) for number in range(3)] * 2


def test_the_event_loop_runs_while_acall_works():
    started, released = threading.Event(), threading.Event()

    def counter(text):
        started.set()
        assert released.wait(30)
        return len(text) // 4

    async def main():
        task = asyncio.create_task(Pruner(3000, token_counter=counter).acall(whole(20)))
        while not started.is_set():
            await asyncio.sleep(0.001)
        released.set()
        return await task

    assert asyncio.run(main()) == Pruner(3000, token_counter=counter)(whole(20))


def test_pins_and_kept_steps_outlast_every_prune():
    history = whole(50)
    sent = Pruner(6000, pin="job7 processed batch 3 ", keep_first=3, keep_last=3)(history)
    assert (sent[:4], sent[-6:]) == (history[:4], history[-6:])
    assert (history[17] in sent, history[19] in sent) == (True, False)


def test_a_strategy_of_the_callers_own():
    def only_the_last_two(steps):
        return steps[-2:]

    history = whole(12)
    assert size(history[:-2]) <= 3900 < size(history)
    sent = Pruner(3900, strategy=only_the_last_two)(history)
    noted = sent.pop(3)["content"]
    assert sent == [*history[:2], history[-4], *history[-2:]]
    assert noted.startswith(f"{history[-3]['content']}\n\n[10 steps removed before this call")


def test_the_callers_counter_sets_the_unit():
    sent = Pruner(9000, token_counter=len)(whole(30))
    assert 4000 < sum(len(message["content"] or "") for message in sent) <= 9000


def test_a_summarizer_is_asked_once_for_each_prune_whatever_the_pruner(prunes):
    numbers = count()

    def summarize(prompt):
        return f"Summary number {next(numbers)}."

    sent = Pruner(4000, summarizer=summarize, scope="ada")(whole(30))
    asked = len(prunes)
    assert f"Summary number {asked - 1}." in json.dumps(sent)
    assert Pruner(4000, summarizer=summarize, scope="ada")(whole(30)) == sent
    assert next(numbers) == asked
    assert Pruner(4000, summarizer=summarize, scope="bob")(whole(30)) != sent


def test_an_async_summarizer_runs_on_the_callers_loop():
    loops = []

    async def summarize(prompt):
        loops.append(asyncio.get_running_loop())
        return "All went well."

    async def main():
        pruner = Pruner(4000, summarizer=summarize, archive=False)
        with pytest.raises(memcli.UsageError, match="acall"):
            pruner(whole(14))
        sent = await pruner.acall(whole(14))
        assert loops == [asyncio.get_running_loop()]
        return sent

    assert asyncio.run(main()) == Pruner(4000, summarizer=summarize, archive=False)(whole(14))


@pytest.mark.parametrize("failing", [lambda: 1 / 0, lambda: None, lambda: " "], ids=["raises", "no text", "blank"])
def test_a_failed_summarizer_gives_way_to_balanced_on_every_server(failing, prunes):
    asked = []

    def summarize(prompt):
        asked.append(prompt)
        return failing() if len(asked) == 1 else "All went well."

    assert Pruner(4000, summarizer=summarize)(whole(14)) == Pruner(4000)(whole(14))
    assert [record.levelname for record in prunes].count("WARNING") == 1
    assert Pruner(4000, summarizer=summarize)(whole(14)) == Pruner(4000)(whole(14))
    assert len(asked) == 1
    assert "All went well." in json.dumps(Pruner(4000, summarizer=summarize)(whole(24)))


@pytest.mark.parametrize("keep_last", [0, 1, 3])
@pytest.mark.parametrize("huge", [log("huge", 2000), "x7," * 30_000], ids=["lines", "one line"])
def test_a_result_over_the_maximum_is_excerpted_and_can_be_shown(huge, keep_last):
    pruner = Pruner(4000, keep_last=keep_last, scope="ada")
    history = whole(5) + exchange("big", "dump", {}, huge)
    sent = pruner(history)
    assert size(sent) <= 3000
    assert (sent[-2], sent[-1]["tool_call_id"]) == (history[-2], "big")
    assert memcli.show(REF.search(sent[-1]["content"])[1], scope="ada") == huge
    if keep_last:
        assert sent[-2 * keep_last : -1] == history[-2 * keep_last : -1]
        assert (sent[-1]["content"].startswith(huge[:200]), huge[-200:] in sent[-1]["content"]) == (True, True)
    assert pruner(history + exchange("next", "run", {}, "ok"))[:-2] == sent


def test_what_cannot_be_cut_is_reported_and_does_not_spoil_later_turns():
    pruner, history = Pruner(4000), [*whole(3), assistant("Done."), user(log("pasted", 400))]
    with pytest.raises(memcli.BudgetError, match=r"max_tokens=4,000.*latest user message") as raised:
        pruner(history)
    assert raised.value.budget == 4000 < raised.value.protected["latest user message"] < raised.value.tokens
    assert size(pruner([*history, user("Sorry, wrong paste.")])) <= 2000
    with pytest.warns(RuntimeWarning, match="max_tokens"):
        assert Pruner(4000, best_effort=True)(history)[-1] is history[-1]
    with pytest.raises(memcli.BudgetError, match="no-pruning"):
        Pruner(1000, strategy="no-pruning")(whole(5))


def test_scopes_keep_users_apart():
    ada, bob = Pruner(3000, scope="ada"), Pruner(3000, scope="bob")
    ref = REF.search(json.dumps(ada(whole(20, name="marmalade"))))[1]
    bob(whole(20, name="porridge"))
    memcli.Facts("ada").remember("The safe opens with quince")
    recall, show = ada.tools
    assert ("marmalade0" in recall("marmalade0"), "marmalade0" in show(ref), "quince" in recall("safe")) == (True,) * 3
    for recall, show in (bob.tools, Pruner(3000).tools):
        assert "marmalade" not in recall("marmalade0 processed").replace('"marmalade0"', "") + show(ref)
        assert "quince" not in recall("safe")
    assert memcli.recall("marmalade0") == memcli.recall("marmalade0", scope="bob") == []
    for scope in (None, "bob"):
        with pytest.raises(memcli.NotFoundError):
            memcli.show(ref, scope=scope)


def test_without_an_archive_nothing_is_written_or_promised():
    pruner = Pruner(3000, archive=False, summarizer=lambda prompt: "Fine.")
    assert (REF.search(json.dumps(pruner(whole(20)))), pruner.tools) == (None, [])
    assert not Path(os.environ["MEMCLI_HOME"]).exists()


def claude_turns(turns):
    history = [{"role": "user", "content": [IMAGE, {"type": "text", "text": "Fix what the picture shows."}]}]
    for n in range(turns):
        blocks = [
            ThinkingBlock(type="thinking", thinking=f"Step {n} comes next.", signature=f"sig{n}"),
            TextBlock(type="text", text=f"Job {n} depends on the one before."),
            ToolUseBlock(type="tool_use", id=f"t{n}", name="run", input={"n": n}),
        ]
        content = [{"type": "text", "text": log(f"job{n}", 25)}]
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": content}
        history = [*history, {"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]
        yield history


def test_anthropics_blocks_keep_their_types_with_thinking_and_media_intact():
    pruner, turns = Pruner(8000, 5000), list(claude_turns(40))
    requests = list(map(pruner, turns))
    assert count_prunes(requests, 8000, 5000, added=450) > 2
    assert all(sent[0] is turn[0] and sent[-2] is turn[-2] for sent, turn in zip(requests, turns, strict=True))
    replies = [m["content"] for m in requests[-1] if m["role"] == "assistant" and isinstance(m["content"], list)]
    assert {tuple(map(type, blocks)) for blocks in replies} == {
        (TextBlock, ToolUseBlock),
        (ThinkingBlock, TextBlock, ToolUseBlock),
    }


def test_a_model_that_binds_thinking_to_its_prefix_gets_none_from_before_a_prune():
    pruner = Pruner(9000, 7000, model="claude-opus-5-5")
    sent = next(sent for turn in claude_turns(40) if (sent := pruner(turn)) != turn)
    assert "ThinkingBlock" not in repr(sent)


def test_a_moving_cache_breakpoint_changes_nothing_else():
    pruner, plain = Pruner(8000, 5000), Pruner(8000, 5000)
    for history in claude_turns(25):
        newest = history[-1]["content"][0]
        newest["cache_control"] = {"type": "ephemeral"}
        sent = pruner(history)
        assert sent[-1]["content"][0].pop("cache_control")
        assert sent == plain(history)


def test_openais_objects_come_back_as_they_went_in():
    history = [ChatCompletionMessage(**m) if m["role"] == "assistant" else m for m in whole(30)]
    sent = Pruner(4000)(history)
    assert (sent[-2] is history[-2], size(sent) <= 4000, faults(sent)) == (True, True, [])
    assert {type(message) for message in sent} == {dict, ChatCompletionMessage}


def test_bedrocks_bytes_stay_bytes():
    image = {"image": {"format": "png", "source": {"bytes": b"\x89PNG\xff"}}}
    history = [{"role": "user", "content": [{"text": "Look."}, image]}]
    for n in range(20):
        result = {"toolUseId": f"t{n}", "content": [{"text": log(f"job{n}", 25)}]}
        history.append(
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": f"t{n}", "name": "run", "input": {}}}]}
        )
        history.append({"role": "user", "content": [{"toolResult": result}]})
    sent = Pruner(6000)(history)
    assert (sent[0] is history[0], size(sent) <= 6000 < size(history), faults(sent)) == (True, True, [])


def test_a_responses_item_counts_before_the_format_is_plain_to_see():
    tools = [{"name": f"tool{n}", "description": log("tool", 3)} for n in range(50)]
    reply = assistant([{"type": "output_text", "text": "Hi."}])
    with pytest.raises(memcli.BudgetError):
        Pruner(1000)([user("Hello."), {"type": "mcp_list_tools", "id": "m1", "tools": tools}, reply])


def assert_replays(history, most):
    pruner, messages, pruned = Pruner(most), memcli.prune(history, "no-pruning").transcript.messages, 0
    for end in {*(message.record for message in messages[1:] if message.role == "assistant"), len(history)} - {0}:
        sent = pruner(history[:end])
        assert size(sent) <= most
        assert {fault.code for fault in faults(sent)} <= {fault.code for fault in faults(history[:end])}
        assert "memcli_place" not in json.dumps(sent)
        pruned += sent != history[:end]
    assert pruned
    assert pruner(history) == Pruner(most)(history)


@pytest.mark.parametrize(
    "name",
    """anthropic.json bedrock.json google-genai.json haystack.json langchain.json llamaindex.json openai-chat.jsonl
    openai-responses.jsonl pydantic-ai.json semantic-kernel.json vercel-ai.json""".split(),  # noqa: SIM905
)
def test_every_format_of_messages(name):
    assert_replays(records_of(SAMPLES / name), 400)


@pytest.mark.parametrize(
    "writer",
    """chat_messages anthropic_messages response_items langchain_records pydantic_messages bedrock_messages
    google_contents vercel_messages kernel_messages llamaindex_messages haystack_messages""".split(),  # noqa: SIM905
)
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6), most=st.integers(1200, 3000), keep_last=st.integers(0, 3))
def test_any_history_is_sent_within_the_maximum_with_no_new_fault_or_is_reported(writer, seed, most, keep_last):
    history = list(getattr(generated, writer)(generated.conversation(seed, 12)))
    pruner = Pruner(most, keep_last=keep_last)
    for end in [*sorted(random.Random(seed).sample(range(2, len(history)), 3)), len(history)]:
        try:
            sent = pruner(history[:end])
        except memcli.BudgetError as error:
            assert error.tokens > most
            continue
        assert size(sent) <= most
        assert {fault.code for fault in faults(sent)} <= {fault.code for fault in faults(history[:end])}
        assert end < len(history) or sent == Pruner(most, keep_last=keep_last)(history)


def test_models_of_one_class_get_digests_of_that_class():
    class Turn(BaseModel):
        role: str
        content: str

    history = [Turn(role=("user", "assistant")[n % 2], content=log(f"turn{n}", 20)) for n in range(21)]
    sent = Pruner(3000)(history)
    assert ({type(message) for message in sent}, size(sent) <= 3000) == ({Turn}, True)


def test_a_system_prompt_over_the_maximum_is_reported_without_a_replay():
    counted, history = [], [{"role": "system", "content": log("rule", 400)}, *whole(20)[1:]]
    with pytest.raises(memcli.BudgetError, match="system prompt"):
        Pruner(4000, token_counter=lambda text: counted.append(text) or len(text) // 4)(history)
    assert history[-1]["content"] not in counted


@pytest.mark.slow
@pytest.mark.parametrize("path", corpus("openai-chat/swe*.jsonl", "openai-chat/tau-airline-33.jsonl"))
def test_real_histories(path):
    require(path.exists(), "the corpus")
    history = records_of(path)
    assert_replays(history, size(history) // 2)


@pytest.mark.parametrize(
    "options",
    [
        {"max_tokens": "many"},
        {"max_tokens": None},
        {"target_tokens": 5000},
        {"scope": 42},
        {"scope": " "},
        {"pin": "("},
        {"strategy": "absent"},
        {"summarizer": "llm"},
        {"token_counter": 4},
        {"token_counter": str.split},
        {"token_counter": len, "tokenizer": "cl100k_base"},
    ],
    ids=str,
)
def test_wrong_options_are_usage_errors(options):
    with pytest.raises(memcli.UsageError):
        Pruner(**{"max_tokens": 4000, **options})([user("Hello.")])


@pytest.mark.parametrize(
    "messages",
    ["Hello", None, user("Hello"), ["Hello"], [object()], [{"a": 1}], [user("Hi"), {"role": "x", "content": "y"}]],
    ids=range(7),
)
def test_what_is_no_history_is_refused_at_once(messages):
    with pytest.raises((memcli.UsageError, memcli.InputError)):
        Pruner(4000)(messages)
    assert Pruner(4000)([]) == []


def test_agents_that_take_turns_with_no_user_between_keep_their_prefix():
    pruner, history, sent = Pruner(3000), [user("Draft the audit.")], []
    for turn in range(30):
        sent.append(pruner(history))
        history.append(assistant(log(f"draft{turn}", 20)))
    changes = sum(now[: len(before)] != before for before, now in pairwise(sent))
    assert 0 < changes <= 6
    assert Pruner(3000)(history) == pruner(history)


def test_a_huge_shell_output_is_excerpted_inside_its_outcome():
    outcome = {"stdout": log("job", 2000), "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
    call = {"type": "shell_call", "call_id": "c", "action": {"commands": ["cat log"]}}
    sent = Pruner(3000)([user("Go."), call, {"type": "shell_call_output", "call_id": "c", "output": [outcome]}])
    (kept,) = sent[-1]["output"]
    assert (memcli.show(kept["stdout"][-40:]), kept["outcome"]) == (outcome["stdout"], outcome["outcome"])


def test_an_earlier_search_ranks_below_what_it_found_and_odd_arguments_are_no_crash():
    found = exchange("a", "run", {"command": "audit"}, log("job", 300) + "\ninvoice 217 is overdue by a week")
    echo = exchange("b", "recall", {"query": "invoice 217"}, "invoice 217 is overdue\n" + log("other", 300))
    recall, show = (pruner := Pruner(1500)).tools
    pruner([user("Go."), *found, *echo, assistant("Done."), user("Next.")])
    assert recall("invoice 217", page="1").startswith("[run result")
    assert recall("invoice", page="two").startswith("Error: a page is a number")
    assert show(7, grep=131, page=None).startswith("Error: nothing is archived")


def test_a_check_for_secrets_leaves_the_programs_warnings_alone():
    program = "import memcli, warnings; memcli.check([{'role': 'user', 'content': 'Hi'}]); warnings.warn('heard')"
    assert "heard" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
