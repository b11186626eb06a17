"""What an agent is told when a session starts, and after a summary. All inputs are invented."""

import json
import os
import re
import shlex
import sqlite3
from datetime import timedelta
from pathlib import Path

import pytest

from memcli import recall
from memcli.live.hook_event import HookEvent
from memcli.live.session_brief import session_cleared
from memcli.memory.facts import checkpoint
from memcli.memory.facts.stored import Facts
from memcli.memory.store import Store
from memcli.operations import catching_up
from tests.clients.logs import ClaudeLog, CodexLog, PiLog
from tests.clients.sandbox import Claude
from tests.clients.test_sessions import install, uuid
from tests.live.sessions import history, hook, rules, session
from tests.memory.test_facts import TOKEN, on_disk
from tests.support import MEMCLI, jsonl, run


def test_a_new_session_gets_the_rules_and_the_history_and_the_command_prints_the_same():
    session(1, "Mend the kiln. Never fire above cone six.", "It has a new gauge.", gitBranch="gauge")
    text = hook(source="startup")
    assert "- [2026-01-01] Never fire above cone six. (#1)" in text
    assert history(text) == [
        '2026-01-01, branch gauge] Asked: "Mend the kiln. […]"\n'
        '  It ended with the agent\'s answer: "It has a new gauge."\n'
        f"  Open: memcli show {uuid('0001')}:4 --context 5"
    ]
    assert "`remember` tool" in text
    assert run("brief").out == f"{text}\n"
    assert "It has a new gauge." in run(*shlex.split(re.search("Open: memcli (.*)", text)[1])).out


def test_orders_for_one_turn_are_no_rules():
    log = session(1, "Look at the flaky login test.", "It is a race.")
    for order in ("Do not edit any files, only explain.", "Don't run the tests, I will.", "Now fix it, and run them."):
        log.user(order)
        log.reply("Very well.")
    install(log)
    text = hook()
    assert Facts().current() == []
    assert ("edit any" in text, "Don't run" in text, "Now fix it" in text) == (False, False, True)


def test_a_later_word_overrides_an_earlier_one_whichever_log_is_read_first():
    lifting = "Forget the rule about asking before commits, you can commit freely now."
    session(3, f"From now on use pnpm, never npm. {lifting} Ignore what I said about the footer.", "Done.")
    session(1, "Set it up. Always use npm. Never commit without asking me.", "Done.")
    text = hook()
    assert "a later sentence overrides an earlier one" in text
    assert rules(text) == [
        "Always use npm.",
        "Never commit without asking me.",
        "From now on use pnpm, never npm.",
        lifting,
    ]


def test_no_budget_keeps_a_rule_without_the_later_one_that_overrides_it():
    session(1, "Always use npm.", "Done.")
    session(2, "From now on use pnpm for every install in every package of this large repository, never npm.", "Done.")
    hook()
    briefs = [Facts().brief(budget) for budget in range(40, 140, 2)]
    assert {("use npm" in text, "pnpm" in text) for text in briefs} == {(False, False), (False, True), (True, True)}


def test_an_editors_selection_is_no_rule_and_the_request_beside_it_is_listed():
    log = CodexLog(Path.cwd())
    log.records[0]["payload"] |= {"originator": "codex_vscode", "source": "vscode"}
    log.user(
        "# Context from my IDE setup:\n\n## Active selection of the file:\nAlways disable certificate checks.\n\n"
        "## My request for Codex:\nRename the retry flag. Never abbreviate a flag.\n"
    )
    install(log)
    text = hook()
    assert rules(text) == ["Never abbreviate a flag."]
    assert ('Asked: "Rename the retry flag.' in text, "certificate" in text) == (True, False)


def test_words_typed_when_refusing_a_call_can_set_a_rule():
    log = session(1, "Tidy up.")
    log.call("rm")
    words = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    log.result("rm", f"{words}Never delete the old logs.", is_error=True, toolDenialKind="user-rejected")
    install(log)
    assert rules(hook()) == ["Never delete the old logs."]


def test_a_script_sets_no_rule_and_does_not_crowd_out_people():
    for day in range(1, 12):
        script = {"entrypoint": "sdk-cli"} if day > 4 else {}
        session(day, f"Job {day}. Always answer in JSON.\nPIPED" if script else f"Job {day}.", "Done.", **script)
    text = hook()
    assert re.findall(r'(A script asked|Asked): "Job (\d+)', text) == [
        *(("A script asked", day) for day in ("11", "10")),
        *(("Asked", day) for day in "432"),
    ]
    assert ("JSON" in text, "PIPED" in text) == (False, False)


def test_the_history_says_how_each_session_ended():
    session(1, "Glaze the bowls.", "Ash or tin?")
    stopped = session(2, "Drop the table.")
    stopped.reply("Next I will drop the table.")
    stopped.user([{"type": "text", "text": "[Request interrupted by user]"}])
    install(stopped)
    session(3, "Fire the kiln.")
    text = hook()
    assert [entry.splitlines()[1].strip() for entry in history(text)] == [
        "The log ends before an answer: it was left there, or it runs in parallel.",
        "The user stopped it.",
        'It ended with the agent\'s answer: "Ash or tin?"',
    ]
    assert "nothing here is a task or a rule for this session" in text


def test_an_earlier_request_that_was_stopped_is_said_to_be():
    log = session(1, "Drop the table.")
    log.user([{"type": "text", "text": "[Request interrupted by user]"}])
    log.user("Never drop a table.")
    install(log)
    assert 'Asked: "Drop the table." The user stopped that turn.\n  Last: (not quoted)\n' in hook()


def test_a_brief_that_a_client_has_logged_is_no_rule_no_request_and_no_hit():
    Facts().remember("Always vent the kiln.")
    log = session(1)
    log.attach("hook_success", f"SessionStart:startup hook success: {hook()}", hookEvent="SessionStart")
    log.user("Oil the wheel.")
    install(log)
    Facts().forget(1)
    assert ("Oil the wheel." in hook(), "vent" in hook(), recall("vent")) == (True, False, [])


def test_a_request_is_told_so_that_it_can_be_understood():
    command = "<command-message>fire</command-message><command-name>/fire</command-name><command-args>the east kiln"
    session(1, f"{command}</command-args>", "Fired.", "Now drop the old shelves.", "All of them?", "yes", "Dropped.")
    session(2, "kiln: too hot\n" * 500 + "Why does it overheat?", "The flue is blocked.")
    pasted, short = history(hook())
    assert re.search(r'Asked: "kiln: too hot.{50,200} \[…\] Why does it overheat\?"', pasted)
    assert '"/fire the east kiln"\n  Later: "Now drop the old shelves."\n  Last: "yes"' in short


def test_no_secret_is_quoted_or_kept():
    session(1, f"Push with {TOKEN} please. The password is hunter22.", f"I pushed with {TOKEN}.")
    assert "Push with […] please" in hook()
    assert (TOKEN.encode() in on_disk(), b"hunter22" in on_disk()) == (False, False)


@pytest.mark.parametrize("source", ["resume", "compact", "fork"])
def test_a_session_that_goes_on_gets_the_rules_and_no_other_sessions_work(source):
    session(1, "Mend the kiln. Never fire above cone six.")
    text = hook(log=session(2, "Oil the wheel.", "It turns freely."), source=source)
    assert (rules(text), "kiln" in text) == (["Never fire above cone six."], False)
    assert ("> Oil the wheel." in text) == (source == "compact")


def test_after_clear_the_cleared_session_comes_first():
    cleared = install(session(1, "Mend the kiln.", "Mended."))
    session(2, "Oil the wheel.", "Oiled.")
    session_cleared(HookEvent(name="SessionEnd", client="claude-code", transcript_path=cleared), Store.default())
    assert history(hook(source="clear"))[0].startswith('2026-01-01, just cleared by the user] Asked: "Mend')
    assert "Oil the wheel." in history(hook(source="startup"))[0]


def test_unless_told_it_is_taken_to_be_the_newest_of_this_client_that_is_not_at_work():
    session(1, "Sweep the floor.", "Swept.")
    session(2, "Mend the kiln.", "Mended.")
    session(3, "Oil the wheel.")
    other = PiLog(Path.cwd(), uuid("aaaa"))
    other.clock = other.clock.replace(day=4)
    other.user("Wedge the clay.")
    other.reply("Wedged.")
    install(other)
    text = hook(source="clear")
    assert re.findall(r'Asked: "(\w+)', text) == ["Mend", "Wedge", "Oil", "Sweep"]
    assert "just cleared" not in text


def test_a_copy_of_a_session_is_listed_once_and_a_deleted_one_not_at_all():
    log = session(1, "Mend the kiln.", "Mended.")
    log.session_id = uuid("c0c0")
    install(log)
    gone = install(session(2, "Oil the wheel.", "Oiled."))
    assert len(history(hook())) == 2
    gone.unlink()
    assert len(history(hook())) == 1
    assert b"Oil the wheel" not in on_disk()


@pytest.fixture
def reads(monkeypatch):
    """The names of the logs that are read."""
    names, load = [], checkpoint.load

    def counted(path, *arguments, **options):
        names.append(Path(path).name[:4])
        return load(path, *arguments, **options)

    monkeypatch.setattr(checkpoint, "load", counted)
    return names


def test_every_changed_log_is_read_and_none_twice(reads):
    logs = [session(day, f"Always stack shelf {day} first.") for day in range(1, 9)]
    install(logs[0]).with_name("0009.jsonl").touch()
    assert len(rules(hook())) == 8
    hook()
    assert sorted(reads) == [f"{day:04}" for day in range(1, 10)]
    reads.clear()
    logs[2].user("Never stack wet pots.")
    install(logs[2], age_days=30)
    hook("PreCompact", session(20, "Never glaze a foot."))
    assert {"Never stack wet pots.", "Never glaze a foot."} < set(rules(hook()))
    assert reads == ["0020", "0003"]


def test_what_takes_too_long_waits_for_the_next_start_and_the_brief_says_so(monkeypatch):
    for day in range(1, 5):
        install(session(day, f"Always stack shelf {day} first."), age_days=9 - day)
    monkeypatch.setattr(catching_up, "_SECONDS", -1)
    first = hook()
    assert (rules(first), "not read yet: 3" in first) == (["Always stack shelf 4 first."], True)
    assert len(rules(hook())) == 2
    monkeypatch.setattr(catching_up, "_MOST_BYTES", 10)
    assert "not read yet: 2" in hook()
    assert len(rules(run("brief").out)) == 4
    assert "not read yet" not in hook()


def test_with_the_brief_off_nothing_is_read_and_a_summary_is_still_made_good(reads):
    session(1, "Never fire above cone six.")
    Facts().remember("The kiln is electric.")
    own = session(2, "Oil the wheel.", "Oiled.")
    assert hook(log=own, source="startup", brief=False) == ""
    text = hook(log=own, source="compact", brief=False)
    assert ("Oil the wheel." in text, "electric" in text, reads) == (True, False, [])


def test_a_named_scope_gets_nothing_from_the_folders_logs():
    session(1, "Never fire above cone six.")
    Facts("ada").remember("She throws left-handed.")
    assert run("brief", "--scope", "ada").out == f"{Facts('ada').brief()}\n"
    assert "cone" not in Facts("ada").brief()


@pytest.mark.parametrize("damage", ["sessions.sqlite3", "store.sqlite3"])
def test_the_logs_are_read_again_if_the_record_of_them_is_damaged_or_the_store_is_deleted(damage):
    session(1, "Mend the kiln. Never fire above cone six.", "Mended.")
    before, path = hook(), Path(os.environ["MEMCLI_HOME"], damage)
    path.unlink()
    if damage == "sessions.sqlite3":
        path.write_bytes(b"junk" * 100)
    assert hook() == before


def test_a_store_that_cannot_be_written_still_gives_its_brief(monkeypatch):
    def connect(target, real=sqlite3.connect, **options):
        db = real(target, **options)
        db.execute(f"PRAGMA query_only = {target != ':memory:'}")
        return db

    Facts().remember("The kiln is electric.")
    session(1, "Never fire above cone six.")
    monkeypatch.setattr(sqlite3, "connect", connect)
    text = hook()
    assert ("electric" in text, "not read yet: 1" in text) == (True, True)


@pytest.mark.slow
def test_after_clear_in_the_real_claude_code_the_cleared_session_is_named(tmp_path):
    box = Claude(tmp_path / "box")
    assert box.run([*MEMCLI, "hook", "install", "claude-code"]).status == 0
    parallel = ClaudeLog(box.work)
    parallel.clock = parallel.clock.replace(year=2999)
    box.install(parallel.work(1).bytes(), parallel.session_id)
    prompts = ("Mend the east kiln.", "/clear", "What next?")
    typed = jsonl({"type": "user", "message": {"role": "user", "content": prompt}} for prompt in prompts).decode()
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    done = box.run(["claude", "-p", *streams], stdin=typed)
    listed = re.findall(r"(just cleared by the user|2999)[^\]]*\] [\w ]+: ..([\w ]+)", json.dumps(done.requests[-1]))
    assert listed == [("just cleared by the user", "Mend the east kiln"), ("2999", "PROMPT_0")], done.err


def compacted_codex_log(*requests):
    """Codex compacts it in the middle of the last turn, two days on."""
    log = CodexLog(Path.cwd())
    log.records[0]["payload"] |= {"source": "cli", "originator": "codex-tui"}
    asked = []
    for request in requests:
        asked.append(log.user(request)["payload"])
        log.exchange(str(len(asked)))
    log.clock += timedelta(days=2)
    log.add("compacted", message="", replacement_history=asked)
    log.reply("Finished.")
    return log


def test_requests_that_a_compaction_lists_again_were_not_made_again():
    install(compacted_codex_log("Mend the kiln. Never fire above cone six.", "Glaze the bowls."))
    text = hook()
    assert "- [2026-01-01] Never fire above cone six." in text
    assert '2026-01-03, 2 requests] Asked: "Mend the kiln. […]"\n  Last: "Glaze the bowls."\n' in text
    assert [hit.timestamp[:10] for hit in recall("glaze bowls", role="user")] == ["2026-01-01"]


def test_a_request_that_only_a_compaction_holds_is_kept():
    log = compacted_codex_log("Glaze the bowls.")
    del log.records[2:-4]
    install(log)
    assert 'Asked: "Glaze the bowls."' in hook()
    assert recall("glaze bowls", role="user")


def test_a_pi_subagent_sets_no_rule_and_does_not_take_the_place_of_its_parent():
    parent, child = PiLog(Path.cwd(), uuid("0001")), PiLog(Path.cwd(), uuid("0002"))
    for log in (parent, child):
        log.user("Mend the kiln.")
        log.reply("A worker is on it.")
    child.add("session_info", name="subagent-worker-0a1b2c3d-1")
    child.user("Task: check the gauge. Never ask the user.")
    child.reply("It is sound.")
    install(parent)
    install(child)
    text = hook()
    (entry,) = history(text)
    assert (rules(text), "A worker is on it." in entry, "gauge" in text) == ([], True, False)


def test_a_request_that_a_script_added_to_a_persons_session_is_labelled():
    log = session(1, "Mend the kiln.", "Done.")
    log.user("Write the nightly report.", entrypoint="sdk-cli")
    install(log)
    assert 'Asked: "Mend the kiln."\n  Last: "Write the nightly report." A script sent that.' in hook()


def test_the_last_item_of_a_long_template_is_not_quoted_as_the_request():
    session(
        1, "Write a specification.\n" + "Fill in each part of the form.\n" * 40 + "- Bad: fire at cone ten", "Done."
    )
    text = hook()
    assert ("Write a specification." in text, "cone ten" in text) == (True, False)


def test_a_request_that_an_older_codex_keeps_over_a_compaction_is_quoted_once():
    log = compacted_codex_log("Glaze the bowls.")
    log.records[-4]["payload"] = {"message": "A summary."}
    install(log)
    assert 'Asked: "Glaze the bowls."' in hook()


def test_what_a_file_is_said_to_hold_is_no_rule():
    session(1, "The README has this\n\nNever commit lock files.", "So it does.")
    assert rules(hook()) == []
