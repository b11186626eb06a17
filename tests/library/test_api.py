import copy
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import memcli
from memcli import ActionStep, MemoryManager, ScratchpadStep, SystemPromptStep, TaskStep, ToolCall
from memcli.analysis.context import Context
from tests.pruning.support import log, shown, text_of, work
from tests.support import SAMPLES, write


def action(n):
    return ActionStep(f"Trying {n}.", [ToolCall("run", {"n": n}, observation=log(f"job{n}"))])


def filled(actions=6, **options):
    memory = MemoryManager(**options)
    for step in (SystemPromptStep("Be careful."), TaskStep("Run the jobs."), ScratchpadStep("Use lane 4.")):
        memory.add(step)
    for n in range(actions):
        memory.add(action(n))
    return memory


def test_importing_prints_nothing_writes_nothing_and_loads_no_tokenizer():
    code = "import sys, memcli; [getattr(memcli, n) for n in memcli.__all__]; assert 'toktok' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(Path(os.environ["HOME"]).iterdir())


def test_prune_returns_messages_of_the_same_shape_and_leaves_its_input_alone():
    messages = work()
    before = copy.deepcopy(messages)
    result = memcli.prune(messages, budget="2k")
    assert messages == before
    assert (result.messages[0], result.messages[-1]) == (before[0], before[-1])
    assert result.tokens_after == Context(memcli.load(write(result.messages))).total <= 2000


def test_a_function_chooses_the_steps_but_cannot_drop_protected_ones():
    def only_job_three(steps):
        return [step for step in steps if isinstance(step, ActionStep) and "job 3" in str(step.tool_calls)]

    result = memcli.prune(work(), only_job_three)
    assert [type(step) for step in result.transcript.steps] == [TaskStep, ActionStep, ActionStep]
    assert "[3 steps removed before this call" in text_of(result)
    assert "[4 steps removed after this call" in text_of(result)
    assert log("job3") in text_of(result)


@pytest.mark.parametrize(
    "arguments",
    [("session.jsonl",), ([object()],), (work(), lambda steps: None), (work(), lambda steps: [TaskStep("new")])],
)
def test_mistakes_are_usage_errors(arguments):
    with pytest.raises(memcli.UsageError):
        memcli.prune(*arguments)


def test_steps_describe_themselves():
    step = ActionStep("Look.", [ToolCall("ls", {"path": "."}, observation="a"), ToolCall("rm", error="denied")])
    assert [(call.name, call.observation, call.error) for call in step.tool_calls] == [
        ("ls", "a", None),
        ("rm", None, "denied"),
    ]
    assert [message["content"] for message in step.to_messages()] == ["Look.", "a", "Error: denied"]
    assert (step.is_final, ActionStep("Done.").is_final) == (False, True)


def test_the_manager_numbers_steps_and_calls_and_tells_its_callbacks():
    seen = []
    memory = filled(step_callbacks=[seen.append])
    assert [step.step_number for step in seen] == list(range(1, 10))
    assert (memory.action_count, len(memory.get_steps_by_type(TaskStep))) == (6, 1)
    ids = [call["id"] for message in memory.to_messages() for call in message.get("tool_calls", ())]
    assert len(set(ids)) == 6
    assert Context(memcli.load(write(memory.to_messages()))).faults == []


def test_the_manager_prunes_from_the_maximum_down_to_the_target():
    memory = filled(0, max_tokens=8000, target_tokens=4000)
    sizes = []
    for n in range(30):
        memory.add(action(n))
        sizes.append(memory.stats.tokens)
    assert max(sizes) <= 8000
    drops = [after for before, after in zip(sizes, sizes[1:], strict=False) if after < before]  # noqa: RUF007
    assert len(drops) == memory.stats.prunes > 3
    assert all(size <= 4000 for size in drops)
    assert memory.action_count == 30  # What went is the bulk of the results.
    assert memory.get_steps_by_type(ScratchpadStep)[0].text == "Use lane 4."
    assert Context(memcli.load(write(memory.to_messages()))).faults == []


def test_what_the_manager_cuts_can_be_shown_again():
    memory = filled(strategy=memcli.keep_last_n_steps(2))
    report = memory.prune()
    assert memory.action_count == 2
    assert log("job0") in shown(report["edits"][0]["ref"])
    assert memory.stats.tokens_saved == report["tokens_before"] - report["tokens_after"]
    assert memory.prune(memcli.no_pruning())["edits"] == []


@pytest.mark.parametrize("actions", [0, 6])
def test_save_and_load_round_trip(actions):
    memory = filled(actions)
    memory.prune("keep-last-n-steps:n=3")
    memory.save("memory.jsonl")
    loaded = MemoryManager.load("memory.jsonl", max_tokens=50_000)
    assert [(type(step), step.text) for step in loaded.steps] == [(type(step), step.text) for step in memory.steps]
    assert [m["content"] for m in loaded.to_messages()] == [m["content"] for m in memory.to_messages()]


def test_clear_and_an_empty_manager():
    memory = MemoryManager.load(SAMPLES / "openai-chat.jsonl")
    memory.clear(keep_system_prompt=True)
    assert [type(step) for step in memory.steps] == [SystemPromptStep]
    memory.clear()
    assert memory.prune()["edits"] == []
    memory.save("empty.jsonl")
    assert MemoryManager.load("empty.jsonl").stats.tokens == 0


def test_the_manager_takes_what_python_tools_really_return():
    memory = MemoryManager(memcli.no_pruning, max_tokens="4k", target_tokens="50%")
    memory.add(ActionStep("", [ToolCall("get", observation={"a": 1}), ToolCall("put", error=KeyError("a"))]))
    assert [message["content"] for message in memory.to_messages()[1:]] == ['{"a": 1}', "Error: KeyError: 'a'"]
    assert memory.target_tokens == 2000


def test_one_large_result_does_not_make_the_manager_forget_the_rest():
    memory = filled(1, max_tokens=4000)
    memory.add(ActionStep("", [ToolCall("dump", observation=log("big", 210))]))
    assert (memory.stats.prunes, memory.stats.tokens < 4000) == (1, True)
    assert "job0 processed batch" in memory.get_steps_by_type(ActionStep)[0].tool_calls[0].observation


def test_a_pin_can_be_a_compiled_pattern():
    messages = work(4)
    assert messages[2] in memcli.prune(messages, "keep-last-n-steps:n=1", pin=[re.compile("JOB0 ", re.I)]).messages
