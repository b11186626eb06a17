"""Compaction without the clients, from events that they sent."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memcli.errors import InputError
from memcli.live import events
from memcli.memory import activity
from memcli.memory.activity import Activity, activities, record, sum_of_prunes
from memcli.memory.store import Store
from tests.support import ROOT

both = pytest.mark.parametrize("client", ["claude-code", "pi"])
CUT_ROW = "row 50 of the log of kiln 1"
RULE = "Never touch generated code."


def recorded(client):
    return json.loads((ROOT / f"tests/live/recorded/{client}.json").read_bytes())


def ask(client, name="Compact", **fields):
    return json.loads(events.serve(json.dumps(recorded(client) | {"hook_event_name": name} | fields)))


def sent(client, answer, history=None):
    """The history that the client goes on with, as one text."""
    history, pruned = history or recorded(client)["history"], answer["history"]
    if client == "claude-code":
        return json.dumps([history[row] if isinstance(row, int) else row for row in pruned])
    ids = [entry["id"] for entry in history]
    start = ids.index(pruned["firstKeptEntryId"]) if pruned["firstKeptEntryId"] in ids else len(ids)
    return json.dumps([pruned["details"]["memcli"], history[start:]])


def shown(client, text, grep):
    refs = re.findall(r"ref (\d{15})", text)
    return "".join(ask(client, "CallTool", tool="show", input={"ref": ref, "grep": grep})["text"] for ref in refs)


def with_result(client, kiln, text):
    """The recorded event up to that kiln's result, which is `text`."""
    history = recorded(client)["history"]
    end = next(n for n, entry in enumerate(history) if f"row 1 of the log of kiln {kiln}" in json.dumps(entry))
    (history[end].get("toolResults") or history[end]["message"]["content"])[0]["text"] = text
    return {"history": history[: end + 1], "request": []}


def project(toml):
    Path("memcli.toml").write_text(toml)


@both
def test_a_prune_says_what_it_did_and_archives_what_it_cut(client):
    answer = ask(client)
    text = sent(client, answer)
    assert answer["message"] == "memcli pruned 8k to 2k"
    assert CUT_ROW not in text
    assert ("mcp__plugin_memcli_memcli__show" in text) == (client == "claude-code")
    assert CUT_ROW in shown(client, text, CUT_ROW)
    assert all(f"The gauge of kiln {n} drifts" in text for n in range(6))


@both
def test_before_a_summary_all_is_archived_and_the_screen_says_why(client):
    answer = ask(client, instructions="keep the glazes")
    assert answer["message"] == "memcli left this to a summary: the user gave instructions for the summary"
    assert CUT_ROW in shown(client, answer["note"], CUT_ROW)


@both
def test_a_huge_newest_result_is_excerpted(client):
    fields = with_result(client, 5, "".join(f"shard {n} is whole\n" for n in range(20_000)))
    answer = ask(client, **fields)
    text = sent(client, answer, fields["history"])
    assert ("shard 0 is" in text, "shard 9000 is" in text, "shard 19999 is" in text) == (True, False, True)
    assert activities(Store.default())[-1].tokens_after < 4000
    assert "shard 9000 is whole" in shown(client, text, "shard 9000 ")


def test_a_folders_rules_outlast_prune_after_prune_and_stand_once():
    rows = recorded("claude-code")["history"]
    once = json.loads(sent("claude-code", ask("claude-code", budget="1000")))
    assert [row["role"] for row in once if RULE in json.dumps(row)] == ["user"]
    again = ask("claude-code", history=once, request=[], budget="700")
    assert sent("claude-code", again, once).count(RULE) == 1
    Path("other").mkdir()
    Path("other/memcli.toml").write_text("pin = 'GLAZE_7 '")  # Now the row that brings them along is kept whole.
    assert RULE not in sent("claude-code", ask("claude-code", cwd="other"), rows)


def test_the_command_that_is_running_is_no_turn_of_the_users():
    request = [*recorded("claude-code")["request"], {"role": "user", "content": [{"type": "text", "text": "/compact"}]}]
    assert "/compact" not in sent("claude-code", ask("claude-code", request=request))


def test_pi_edits_of_the_context_hold_before_and_after_a_prune():
    history = recorded("pi")["history"]
    request = next(entry for entry in history if entry.get("message", {}).get("role") == "user")
    answer = next(entry for entry in history if "All are checked." in json.dumps(entry))

    def edit(target, replacement):
        return {"type": "context_edit", "id": f"e{len(history)}", "targetId": target["id"], "replacement": replacement}

    history.append(edit(request, {"content": "Check the ovens."}))
    pruned = ask("pi", history=history, budget="4k")["history"]
    assert ("ovens" in json.dumps(pruned), "Check the kilns." in json.dumps(pruned)) == (True, False)
    history.append({"type": "compaction", "id": "c", **pruned})
    history += [edit(request, {"content": "Check the stoves."})]
    history += [edit(answer, None)]
    text = json.dumps(ask("pi", history=history)["history"])
    assert ("stoves" in text, "ovens" in text, "All are checked." in text) == (True, False, False)


@both
@pytest.mark.parametrize(
    ("toml", "kept"),
    [
        ("pin = 'row 7 of the log of kiln [12]'", CUT_ROW),
        ("keep_first = 3", "row 50 of the log of kiln 0"),
        ("keep_last = 5", "row 50 of the log of kiln 3"),
    ],
)
def test_the_project_protects_what_it_names_even_beyond_the_budget(client, toml, kept):
    assert kept not in sent(client, ask(client))
    Path("project").mkdir()
    Path("project/memcli.toml").write_text(toml)
    assert kept in sent(client, ask(client, cwd="project"))


def test_the_projects_limits_and_strategy_come_before_those_of_setup():
    project("above = '30k'\nbudget = '40%'\nstrategy = 'mask-observations:keep_last_n=1'")
    answer = ask("pi", above="100k", budget="1k")
    assert (answer["above"], ask("pi", "TurnStart", above="100k")) == (30_000, {"above": 30_000})
    assert sent("pi", answer).count('"toolCall"') == 7
    assert "to a history of 3k" in ask("pi", "Command")["message"]


def test_a_strategy_that_cuts_nothing_leaves_it_to_the_client():
    project("strategy = 'no-pruning'")
    assert ("history" in (answer := ask("pi")), "note" in answer) == (False, True)


def test_a_bad_settings_file_is_named_on_the_screen():
    project("keep = 3")
    assert re.match(r"memcli failed: .*memcli.toml: unknown setting 'keep'", ask("pi")["message"])


@pytest.mark.parametrize("way", ["variable", "file"])
def test_when_it_is_off_nothing_is_answered_or_stored(way, monkeypatch):
    monkeypatch.setenv("MEMCLI_OFF", "1") if way == "variable" else project("off = true")
    assert [ask("pi", name) for name in ("Compact", "TurnStart", "Brief", "ListTools")] == [{"off": True}] * 4
    assert events.serve('{"hook_event_name": "PreCompact", "transcript_path": "gone"}') == ""
    assert not Store.default().folder.exists()


@both
def test_the_slash_command_shows_what_fills_the_context_and_pins_for_one_session(client):
    def command(words, **fields):
        return ask(client, "Command", arguments=words, tokens=50_000, window=200_000, **fields)["message"]

    assert "Context: 50k of 200k tokens, 25% full\nNext prune: above 140k, to a history of 2k" in command("")
    assert "by command: seq 7k" in command("")
    assert command(f'pin "{CUT_ROW}"').startswith("Pinned 1 message of 1k tokens")
    assert "no message holds" in command("pin (a+")
    assert f"Pinned: {CUT_ROW}" in command("")
    assert CUT_ROW in sent(client, ask(client))
    assert CUT_ROW not in sent(client, ask(client, session_id="another"))
    assert command(f"unpin {CUT_ROW}") == "Unpinned 1 of this session's 2 pins."
    assert CUT_ROW not in sent(client, ask(client))
    assert "History" not in command("", history=[], request=[])


def test_a_context_that_the_clients_own_prompt_fills_is_not_pruned_after_every_turn():
    limits = {"above": "50k", "budget": "15k"}
    answer = ask("pi", is_optional=True, tokens=60_000, **limits)
    assert (answer["skip"], "history" in answer) == (True, False)
    assert "own prompt and tools keep the context over 50k" in activities(Store.default())[-1].reason
    asks = [ask("pi", "TurnEnd", tokens=tokens, **limits)["compact"] for tokens in (62_000, 75_000, 80_000)]
    assert asks == [False, False, True]


def test_a_prune_is_not_followed_at_once_by_another():
    first = ask("claude-code", is_optional=True, above="50k", budget="4k", tokens=90_000)
    rows = json.loads(sent("claude-code", first))
    second = ask("claude-code", history=rows, request=[], is_optional=True, above="50k", budget="2k", tokens=80_000)
    assert second["message"] == "memcli did not prune: the context is over 50k again right after a prune"
    assert second["above"] > 100_000


@pytest.mark.parametrize(("tokens", "may_wait"), [(1000, False), (60_000, True), (950_000, False)])
def test_only_a_compaction_at_our_own_threshold_may_be_put_off(tokens, may_wait):
    """Below it the provider has refused the request, and far above it the window is full."""
    answer = ask("claude-code", is_early=True, above="50k", budget="20", tokens=tokens)
    assert ("skip" in answer, "note" in answer) == (may_wait, not may_wait)


def test_an_unrelated_failure_does_not_stop_pruning():
    with pytest.raises(InputError):
        ask("claude-code", "PreCompact", transcript_path="gone.jsonl")
    assert activities(Store.default())[-1].outcome == "failed"
    assert ask("claude-code", "TurnEnd", tokens=400_000) == {"compact": True}


def test_a_locked_store_is_given_up_on_and_leaves_a_trace(monkeypatch):
    monkeypatch.setattr(events, "_BUSY_SECONDS", 0.1)
    ask("pi")
    with closing(sqlite3.connect(Store.default().folder / "store.sqlite3")) as db:
        db.execute("BEGIN EXCLUSIVE")
        answer = ask("pi")
    assert sorted(answer) == ["above", "message"]
    assert "locked" in answer["message"]
    assert activities(Store.default())[-1].outcome == "failed"


def test_a_failed_tool_call_is_marked():
    assert ask("pi", "CallTool", tool="show", input={"ref": 7})["is_error"]


@pytest.mark.parametrize("fields", [{"tokens": "many"}, {"history": [1]}, {"cwd": 7}, {"is_optional": 1}])
def test_a_field_of_the_wrong_type_is_named(fields):
    with pytest.raises(InputError, match=f"the {next(iter(fields))} of the hook event Compact must be"):
        ask("pi", **fields)


def test_the_totals_outlast_the_shortening_of_the_log(monkeypatch):
    monkeypatch.setattr(activity, "_MOST_BYTES", 2000)
    for _ in range(50):
        record(Store.default(), Activity("pi", "s", "pruned", tokens_before=30, tokens_after=10))
    every = activities(Store.default())
    total = sum_of_prunes(every, "pi")
    assert (len(every) < 20, total.prunes, total.tokens_before - total.tokens_after) == (True, 50, 1000)
