"""`memcli.cached` asks each prompt once, and never serves one function's reply for another."""

import asyncio
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import pytest

import memcli
from memcli.memory import asking, memos
from memcli.memory.store import Store


class Model:
    def __init__(self, label="model", seconds=0):
        self.label, self.seconds, self.calls = label, seconds, count(1)

    def __call__(self, prompt):
        time.sleep(self.seconds)
        return f"{self.label} {next(self.calls)}: {prompt}"

    async def later(self, prompt):
        await asyncio.sleep(self.seconds)
        return f"{self.label} {next(self.calls)}: {prompt}"


def test_each_scope_asks_a_prompt_once(any_store):
    model, odd = Model(), "nul \0, half \ud800"
    asked = [("ada", odd), ("ada", "other"), ("ada", odd), ("bob", odd)]
    replies = [memcli.cached(model, scope=scope)(prompt) for scope, prompt in asked]
    assert replies == [f"model 1: {odd}", "model 2: other", f"model 1: {odd}", f"model 3: {odd}"]


def test_a_reply_expires(any_store, monkeypatch):
    ask = memcli.cached(Model(), expires="1d")
    assert ask("a") == ask("a") == "model 1: a"
    monkeypatch.setattr(memos, "now", lambda: "2999-01-01T00:00:00+00:00")
    assert ask("a") == "model 2: a"


def labelled(prompt, label="default"):
    return label


def closure(label):
    return lambda prompt: label


def test_different_functions_share_nothing():
    functions = [
        lambda prompt: "one",
        lambda prompt: "two",
        *(closure(label) for label in "ab"),
        *(lambda prompt, label=label: label for label in "cd"),
        *(partial(labelled, label=label) for label in "ef"),
        *((lambda options: lambda prompt: options["label"])({"label": label}) for label in "gh"),
        labelled,
        Model("x"),
        Model("y"),
        Model("z").__call__,
        str.upper,
        str.title,
        "<{}>".format,
        "[{}]".format,
    ]
    assert len({memcli.cached(function)("a prompt") for function in functions}) == len(functions)


def test_a_variable_of_the_module_counts_as_part_of_the_function():
    names = {"memcli": memcli, "Model": Model, "replies": []}
    script = """
def ask(prompt):
    return NAME
for NAME, model in (("a", Model("c")), ("b", Model("d"))):
    replies += [memcli.cached(ask)("x"), memcli.cached(lambda prompt: model(prompt))("x")]
"""
    exec(script, names)
    assert names["replies"] == ["a", "c 1: x", "b", "d 1: x"]


def test_a_name_joins_functions_and_without_one_an_object_gets_a_warning(caplog):
    assert [memcli.cached(Model(label), name="m")("a") for label in "xy"] == ["x 1: a", "x 1: a"]
    assert caplog.text == ""

    def unnamed(prompt, model=Model()):  # noqa: B008
        return model(prompt)

    memcli.cached(unnamed)("a")
    assert "name=" in caplog.text


SCRIPT = """
import os, memcli
client, calls = object(), 0
def ask(prompt):
    global calls
    calls += 1
    return f"{os.getpid()} {calls} {prompt in {'a', 'b', 'c'}} {bool(client)}"
print(memcli.cached(ask)("a"), memcli.cached(ask)("a"), memcli.cached(lambda prompt: ask(prompt))("a"), sep="\\n")
"""


@pytest.mark.slow
def test_another_process_finds_the_replies_of_the_same_function(any_store):
    first, second = (subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).splitlines() for _ in range(2))
    assert first == second and first[0] == first[1] != first[2]


def test_many_threads_ask_once(any_store):
    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(memcli.cached(model := Model(seconds=0.1)), ["a"] * 12)) == {"model 1: a"}
    assert next(model.calls) == 2


def test_threads_that_meet_an_object_at_once_give_it_one_name(monkeypatch):
    urandom = os.urandom
    monkeypatch.setattr(os, "urandom", lambda size: time.sleep(0.02) or urandom(size))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(memcli.cached(Model()), ["a"] * 4)) == {"model 1: a"}


def test_many_tasks_ask_an_async_function_once(any_store):
    ask = memcli.cached((model := Model(seconds=0.1)).later)

    async def main():
        return await asyncio.gather(*(ask("a") for _ in range(40)))

    assert set(asyncio.run(main())) == {"model 1: a"}
    assert next(model.calls) == 2


def test_a_failed_or_cancelled_call_keeps_nobody_waiting():
    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(memcli.cached(Model(seconds=60).later, name="m")("a"), 0.2)

    asyncio.run(main())
    with pytest.raises(ZeroDivisionError):
        memcli.cached(lambda prompt: 1 / 0, name="m")("b")
    with Store.default().open() as db:
        assert memos.all_of(db, Store.default().scope) == []


def test_the_claim_of_a_killed_process_lapses(monkeypatch):
    monkeypatch.setattr(asking, "CLAIM_SECONDS", 0)
    assert asking.Question(Store.default(), "key", "reply").is_settled()
    assert asking.Question(Store.default(), "key", "reply").answer(lambda: "mine") == "mine"


def test_a_store_that_fails_only_costs_the_saving(scratch):
    (scratch / "file").touch()
    ask = memcli.cached(Model(), store=scratch / "file/store")
    assert [ask("a"), ask("a")] == ["model 1: a", "model 2: a"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: memcli.cached("model"), "takes a function"),
        (lambda: memcli.cached(Model(), expires="soon"), "not a time"),
        (lambda: memcli.cached(Model())(["a list"]), "prompt as text"),
        (lambda: memcli.cached(lambda prompt: {})("a"), "reply as text"),
        (lambda: memcli.cached(lambda prompt: Model().later(prompt))("a"), "async def"),
    ],
)
def test_misuse_is_named(action, message):
    with pytest.raises(memcli.UsageError, match=message):
        action()
