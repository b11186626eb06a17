import gzip
import json
import subprocess
import sys

import pytest

from memcli.errors import InputError
from memcli.jsonfile import limits
from memcli.reading import load
from tests.formats.reading import kinds
from tests.support import MEMCLI, assistant, exchange, jsonl, run, user, write


def nested_call(depth):
    block = '{"type": "tool_use", "id": "a", "name": "f", "input": {"x": ' + "[" * depth + '"y"' + "]" * depth + "}}"
    result = user([{"type": "tool_result", "tool_use_id": "a", "content": "word " * 500}])
    reply = f'{{"role": "assistant", "content": [{block}]}}\n'.encode()
    return jsonl([user("go")]) + reply + jsonl([result, assistant("done")])


@pytest.mark.parametrize(
    ("limit", "data"),
    [
        ("MAX_FILE_BYTES", jsonl([user("x" * 100)] * 3000)),
        ("MAX_LINE_BYTES", jsonl([user("a"), assistant("x" * 300_000), user("b")])),
        ("MAX_DOCUMENT_BYTES", json.dumps([user("x" * 100)] * 3000, indent=1).encode()),
        ("FREE_EXPANSION_BYTES", gzip.compress(jsonl([user("x" * 3_000_000)]))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_limit_refuses_what_is_read_below_it(limit, data, monkeypatch):
    assert "task" in kinds(load(write(data)))
    monkeypatch.setattr(limits, limit, 200_000)
    with pytest.raises(InputError, match="limit of"):
        load("t.jsonl")


def test_nesting_up_to_the_limit_is_pruned():
    assert run("prune", write(nested_call(limits.MAX_NESTING - 5)), "--to", "anthropic").json["messages"]


@pytest.mark.parametrize("depth", [limits.MAX_NESTING + 1, 990, 1010, 100_000])
def test_deeper_nesting_is_read_or_refused_but_never_a_crash(depth):
    done = run("prune", write(nested_call(depth)), "--to", "openai-chat", status=None)
    assert done.status == 0 or (done.status == 2 and "nested deeper" in done.err)


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux resource limits")
def test_a_decompression_bomb_is_refused_under_a_cap_on_memory_and_time():
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (400 * limits.MEGABYTE,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    megabyte = gzip.compress(jsonl(exchange("a", "f", {}, "0" * limits.MEGABYTE)))
    done = subprocess.run([*MEMCLI, "inspect", write(megabyte * 1000)], capture_output=True, preexec_fn=cap)
    assert done.returncode == 2
    assert b"decompresses past the limit" in done.stderr
