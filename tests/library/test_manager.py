"""What a real loop asks of the MemoryManager. Its basics are in test_api.py."""

import asyncio
import copy
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import memcli
from memcli import ActionStep, MemoryManager, ScratchpadStep, TaskStep, ToolCall
from tests.library.support import REF, faults
from tests.library.test_api import action, filled
from tests.pruning.support import log
from tests.support import run


def test_steps_built_by_hand_can_be_shortened():
    memory = filled()
    report = memory.prune("mask-observations")
    observations = [step.tool_calls[0].observation for step in memory.get_steps_by_type(ActionStep)]
    assert (report["messages_shortened"], observations[3:]) == (3, [log(f"job{n}") for n in (3, 4, 5)])
    assert memcli.show(observations[0]) == log("job0")


def test_a_long_user_message_is_shortened_and_not_dropped():
    memory = filled(0, max_tokens=8000, target_tokens=4000)
    memory.add(TaskStep("Here is the log. " + " ".join(f"Lane {n} stalled at gate {n * 7}." for n in range(780))))
    memory.add(ActionStep("I have read it."))
    memory.add(TaskStep("Go on."))
    memory.add(action(1))
    assert (memory.stats.prunes, 3500 < memory.stats.tokens <= 4000) == (1, True)
    assert memory.get_steps_by_type(TaskStep)[1].text.startswith("Here is the log. Lane 0 stalled")


@pytest.mark.parametrize("strategy", ["balanced", "mask-observations", "keep-last-n-steps", "summarize", "trim-turns"])
def test_empty_steps_survive_a_prune(strategy):
    memory = filled(strategy=strategy, max_tokens=5000)
    for n in range(6):
        for step in (ActionStep(""), action(n), ActionStep()):
            memory.add(step)
    memory.prune(budget=2500)
    assert (memory.steps[-1].text, faults(memory.to_messages())) == ("", [])


def test_a_result_over_the_maximum_is_excerpted_and_a_request_over_it_is_reported():
    memory = filled(1, max_tokens=4000)
    memory.add(ActionStep("", [ToolCall("dump", observation=log("huge", 2000))]))
    assert memory.stats.tokens <= 2000
    assert memcli.show(memory.steps[-1].tool_calls[0].observation[-30:]) == log("huge", 2000)
    with pytest.warns(RuntimeWarning, match="latest user message"):
        memory.add(TaskStep(log("pasted", 400)))


def test_threads_lose_no_steps():
    memory, interval = filled(0, max_tokens=6000), sys.getswitchinterval()

    def work(lane):
        for n in range(10):
            memory.add(ScratchpadStep(f"Note {lane}.{n}"))
            memory.add(ActionStep("", [ToolCall("run", {"n": n}, observation=log(f"job{lane}x{n}", 20))]))

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert len({step.text for step in memory.get_steps_by_type(ScratchpadStep)}) == 81
    assert (memory.stats.tokens <= 6000, memory.stats.prunes > 3, faults(memory.to_messages())) == (True, True, [])


def test_async_callbacks_run_with_and_without_a_loop():
    seen, done = [], asyncio.Event()

    async def note(step):
        await asyncio.sleep(0)
        seen.append((step.text, memory.stats.steps))
        done.set()

    async def main():
        await memory.aadd(TaskStep("two"))
        assert len(seen) == 2
        done.clear()
        memory.add(TaskStep("three"))
        await asyncio.wait_for(done.wait(), 30)

    memory = MemoryManager(step_callbacks=[note])
    memory.add(TaskStep("one"))
    asyncio.run(main())
    assert seen == [("one", 1), ("two", 2), ("three", 3)]


def test_aadd_prunes_as_add_does():
    memory = filled(0, max_tokens=4000)
    for n in range(6):
        asyncio.run(memory.aadd(action(n)))
    assert memory.to_messages() == filled(6, max_tokens=4000).to_messages()
    assert memory.stats.prunes > 0


@pytest.mark.parametrize("is_empty", [False, True])
def test_limits_are_saved_and_options_win(is_empty):
    memory = filled(1, max_tokens="8k", target_tokens="3k")
    if is_empty:
        memory.clear()
    memory.save("memory.jsonl")

    def limits(**options):
        loaded = MemoryManager.load("memory.jsonl", **options)
        return loaded.max_tokens, loaded.target_tokens

    assert (limits(), limits(max_tokens=2000), limits(target_tokens=100)) == ((8000, 3000), (2000, 1000), (8000, 100))
    assert limits(max_tokens=None) == (None, None)


def test_the_scope_and_the_tokenizer_hold_after_loading():
    memory = filled(max_tokens=4000, scope="ada", tokenizer="cl100k_base")
    memory.add(TaskStep("\u0928\u092e\u0938\u094d\u0924\u0947 " * 20))
    memory.save("memory.jsonl")
    run("inspect", "memory.jsonl")
    loaded, ref = MemoryManager.load("memory.jsonl"), REF.search(json.dumps(memory.to_messages()))[1]
    assert loaded.stats.tokens > MemoryManager.load("memory.jsonl", model="gpt-4o").stats.tokens + 30
    assert "job0" in loaded.tools[1](ref)
    assert "job0" not in MemoryManager(scope="bob").tools[1](ref) + MemoryManager().tools[0]("batch")


def test_tasks_open_and_completed():
    memory = filled(2)
    memory.add(ActionStep("Both jobs ran."))
    memory.add(TaskStep("Now clean up."))
    assert [(task.request, task.is_completed) for task in memory.tasks] == [
        ("Run the jobs.", True),
        ("Now clean up.", False),
    ]


def test_a_manager_can_still_be_copied_and_pickled():
    memory = filled(2)
    for twin in (copy.deepcopy(memory), pickle.loads(pickle.dumps(memory))):
        twin.add(action(2))
        assert (memory.action_count, twin.action_count) == (2, 3)


def test_notes_are_counted_as_they_are_sent():
    memory = MemoryManager()
    for number in range(40):
        memory.add(ScratchpadStep(f"Berth {number} is free."))
    assert memory.stats.tokens == memcli.inspect(memory.to_messages()).tokens


def test_a_prune_completes_no_task_and_an_answer_does():
    memory = filled()
    for step in (ActionStep("Done."), TaskStep("Go on."), ActionStep("Done too."), TaskStep("Go on."), action(7)):
        memory.add(step)
    memory.add(TaskStep("Check the berths too."))
    memory.add(action(8))
    memory.prune(budget=memory.stats.tokens // 5)
    assert [task.is_completed for task in memory.tasks] == [True, True, False, False]
    memory.add(ActionStep("Both are done."))
    assert all(task.is_completed for task in memory.tasks)


def test_an_async_callback_can_save_from_a_thread():
    memory = MemoryManager()
    memory.step_callbacks.append(lambda step: asyncio.wait_for(asyncio.to_thread(memory.save, "m.jsonl"), 60))
    memory.add(TaskStep("Go."))
    assert len(MemoryManager.load("m.jsonl").steps) == 1
