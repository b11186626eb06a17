import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from memcli.cli.app import COMMANDS
from memcli.pruning.strategies.table import STRATEGIES
from tests.pruning.support import log, work
from tests.released.surface import JSON_COMMANDS
from tests.support import MEMCLI, SAMPLES, run, write


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_examples(command):
    assert f"memcli {command}" in run(command, "--help").out.partition("Examples:")[2]


@pytest.mark.slow
def test_every_command_works_in_a_new_interpreter():
    """Other tests run forks that have every module loaded, where a circle of imports would not show."""
    shutil.copy(SAMPLES / "session.jsonl", ".")
    write([{"text": "Ship on Mondays"}], "facts.jsonl")
    for command in JSON_COMMANDS:
        assert run(*command.split(), "--json", status=None, fresh=True).status in (0, 1), command


def test_the_output_does_not_depend_on_the_order_of_sets(monkeypatch):
    """Forks of one server share its seed for hashing."""
    outputs = set()
    for seed in ("1", "2"):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        outputs.add(run("prune", SAMPLES / "session.jsonl", "--budget", "3k", fresh=True).data)
    assert len(outputs) == 1


def test_version():
    assert run("--version").out == f"memcli {version('memcli')}\n"


def test_a_misspelt_command_gets_a_suggestion():
    assert "Did you mean 'prune'?" in run("prnue", status=2).err


@pytest.mark.parametrize(("typed", "offered"), [("memcli ins", "inspect"), ("memcli prune --bud", "--budget")])
def test_shell_completion(typed, offered):
    asked = {"_MEMCLI_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert subprocess.run(MEMCLI, env=os.environ | asked, capture_output=True, text=True).stdout.split() == [offered]


@pytest.mark.parametrize("arguments", [["--help"], ["show", "1"], ["brief"], ["strategies"]])
def test_commands_that_count_nothing_load_no_tokenizer(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "memcli", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"toktok", "tiktoken", "rich.console"}


def test_strategies_lists_each_with_its_options():
    assert [strategy["name"] for strategy in run("strategies", "--json").json["strategies"]] == list(STRATEGIES)
    assert "max_length=100" in run("strategies").out


def test_show_prints_a_step_whole():
    path = write(work())
    assert log("job1") in run("show", path, 3).out
    assert [part["kind"] for part in run("show", path, 3, "--json").json["parts"]] == ["call", "result"]
    assert "steps 1 to 10" in run("show", path, 11, status=2).err


def test_eval_tells_a_careful_strategy_from_a_blind_one():
    tried = ("--strategy", "no-pruning", "--strategy", "balanced", "--strategy", "keep-last-n-steps:n=1")
    whole, half, _, blind = run("eval", SAMPLES / "session.jsonl", *tried, "--json").json["results"]
    assert (whole["names"], whole["tokens_saved"]) == (1, 0)
    assert 0.45 < half["tokens_after"] / half["tokens_before"] <= 0.5
    assert half["names"] > blind["names"] + 0.2
    assert not os.listdir(os.environ["HOME"])  # noqa: PTH208


def test_eval_says_what_it_measures_and_when_it_cannot():
    assert "not whether a task would succeed" in run("eval", SAMPLES / "session.jsonl", "--strategy", "balanced").out
    assert "nothing to replay" in run("eval", write(work(1)), status=1).err


def test_many_inputs_keep_their_order_past_a_bad_one():
    names = [write(work(2, 6000 + n), f"{n}.jsonl").name for n in range(8)]
    done = run("inspect", *names[:4], "missing.jsonl", *names[4:], "--json", "--jobs", 2, status=2)
    assert [json.loads(line)["source"] for line in done.out.splitlines()] == names
    assert "missing.jsonl" in done.err
