"""The commands as functions, and the types that the public signatures name."""

import asyncio
import inspect
import json
import typing
from functools import cached_property
from pathlib import Path

import pytest

import memcli
from tests.library.support import REF
from tests.pruning.support import log, work
from tests.support import SAMPLES, assistant, exchange, run, user, write

SESSION = SAMPLES / "session.jsonl"


def test_every_type_in_a_public_signature_is_exported():
    def classes_in(hint):
        inner = hint if isinstance(hint, list) else typing.get_args(hint)
        return {hint} if inspect.isclass(hint) and not inner else set().union(*map(classes_in, inner))

    def annotated(value):
        yield value
        # Only memcli makes the results, and a strategy's own methods are for the engine.
        is_made_by_us = value in (memcli.PruneResult, memcli.RestoreResult)
        for name, member in (
            inspect.getmembers(value) if inspect.isclass(value) and value is not memcli.Strategy else ()
        ):
            member = member.func if isinstance(member, cached_property) else getattr(member, "fget", member)
            is_public = not name.startswith("_") or name == "__call__" or (name == "__init__" and not is_made_by_us)
            if is_public and (inspect.isfunction(member) or inspect.ismethod(member)):
                yield member

    exported = [getattr(memcli, name) for name in memcli.__all__]
    names = {"Transcript": memcli.Transcript}  # `brief` starts faster without importing it.
    hints = [
        hint
        for value in exported
        for own in annotated(value)
        for hint in typing.get_type_hints(own, localns=names).values()
    ]
    named = {cls for cls in classes_in(hints) if cls.__module__.startswith("memcli")}
    assert memcli.Finding in named
    assert named - set(exported) == set()


def test_show_gives_all_of_a_cut_or_some_lines():
    marker = memcli.prune(work(), "mask-observations").messages[2]["content"]
    assert memcli.show(marker) == log("job0")
    assert memcli.show(marker, lines="2:3") == "\n".join(log("job0").split("\n")[1:3])
    assert memcli.show(marker, grep="BATCH 7 ").startswith("8: job0")


def test_a_scoped_prune_is_found_only_in_its_scope():
    ref = REF.search(memcli.prune(work(), "mask-observations", scope="ada").messages[2]["content"])[1]
    assert memcli.show(ref, scope="ada") == log("job0")
    assert (bool(memcli.recall("job0", scope="ada")), memcli.recall("job0")) == (True, [])
    with pytest.raises(memcli.NotFoundError):
        memcli.show(ref)


def test_inspect_and_check_say_what_the_commands_say():
    def said(command, *flags):
        report = run(command, SESSION, *flags, "--json", status=None).json
        return {key: value for key, value in report.items() if not key.startswith(("skipped", "schema"))}

    inspection = memcli.inspect(SESSION, window="100k", cost=True)
    assert json.loads(json.dumps(inspection.to_json())) == said("inspect", "--window", "100k", "--cost")
    for given in (SESSION, memcli.load(SESSION)):
        assert memcli.check(given, budget="1k").to_json() == said("check", "--budget", "1k")


def test_inspect_and_check_take_messages():
    messages = [user("Tidy up."), *exchange("c1", "Bash", {"command": "rm -rf build"}, "ok"), assistant("Tidied.")]
    assert memcli.inspect(messages).tasks[0].status == "completed"
    report = memcli.check(messages, policy={"blocked": ["Bash(rm *)"]}, select="permission")
    assert (report.passed, [finding.line for finding in report.findings]) == (False, [2])
    assert memcli.check(messages).passed
    for options in ({"fail_on": "never"}, {"select": "absent"}, {"policy": ["Bash"]}):
        with pytest.raises(memcli.UsageError):
            memcli.check(messages, **options)


def test_restore_undoes_all_prunes_or_the_last():
    original = write(work())
    memcli.prune(memcli.load(original), budget="6k").save("once.jsonl")
    memcli.prune(memcli.load("once.jsonl"), budget="2k").save("twice.jsonl")
    assert memcli.restore("twice.jsonl", steps=1).data == Path("once.jsonl").read_bytes()
    restored = memcli.restore("twice.jsonl")
    restored.save("back.jsonl")
    assert (restored.prunes, len(restored.transcript.steps)) == (2, 10)
    assert Path("back.jsonl").read_bytes() == original.read_bytes()
    with pytest.raises(memcli.UsageError):
        restored.save("twice.jsonl")
    with pytest.raises(memcli.NotFoundError):
        memcli.restore(original)


def test_a_budget_error_has_its_figures():
    with pytest.raises(memcli.BudgetError) as raised:
        memcli.prune(work(), budget=10)
    assert raised.value.budget == 10 < raised.value.tokens
    assert raised.value.protected["first task"] > 0


@pytest.mark.parametrize("target", ["steps", "openai-chat", "anthropic", "markdown"])
def test_prune_converts_a_read_only_format(target):
    transcript = memcli.load(path := SAMPLES / "atif.json")
    with pytest.raises(memcli.UsageError, match="to="):
        memcli.prune(transcript)
    result = memcli.prune(transcript, budget=600, to=target)
    result.save("out")
    assert result.data == Path("out").read_bytes() == run("prune", path, "--budget", 600, "--to", target).data
    assert memcli.restore("out").data == path.read_bytes()


def test_a_checkpoint_takes_messages():
    facts = memcli.Facts("ada")
    assert facts.checkpoint([user("Never push to main."), assistant("Understood.")])
    assert "Never push to main" in facts.brief()
    with pytest.raises(memcli.UsageError):
        facts.checkpoint(42)


@pytest.mark.parametrize("answer", [True, False, "no"])
def test_an_async_approver_decides(answer):
    sent = []

    async def approve(name, arguments):
        await asyncio.sleep(0)
        return answer

    async def post(to):
        sent.append(to)

    async def in_a_loop():
        boundary.execute("send", {"to": "never"})

    boundary = memcli.PermissionBoundary(approve=approve)
    boundary.register("send", lambda to: sent.append(to))
    boundary.register("post", post)
    for attempt in (
        lambda: boundary.execute("send", {"to": "a"}),
        lambda: asyncio.run(boundary.aexecute("post", {"to": "b"})),
    ):
        if answer is True:
            attempt()
        else:
            with pytest.raises(memcli.ActionRefusedError):
                attempt()
    with pytest.raises(memcli.ActionRefusedError, match="aexecute"):
        asyncio.run(in_a_loop())
    assert sent == (["a", "b"] if answer is True else [])
