"""One typed account of each call. All inputs are invented."""

import json

import pytest

import memcli
from memcli.analysis.calls import describe
from memcli.analysis.context import Context
from memcli.model import Part
from tests.pruning.support import log, text_of, work
from tests.support import exchange, user, write


def of_script(script, result=None, failed=False):
    call = Part("call", json.dumps({"command": script}), tool="shell")
    return describe(call, None if result is None else Part("result", result, failed=failed))


@pytest.mark.parametrize(
    ("script", "effect", "files"),
    [
        ("cat schema.sql", "read", ("schema.sql",)),
        ("cd db && nl -ba 'my schema.sql' | sed -n 1,40p", "read", ("my schema.sql",)),
        ("/bin/zsh -lc 'sed -n 1,9p a.py; head -n 5 b.py'", "read", ("a.py", "b.py")),
        ("cat schema.sql | psql prod", "other", ()),
        ("cat list.txt | xargs rm", "other", ()),
        ('ls "$(rm -r build)"', "other", ()),
        ("find . -name '*.tmp' -delete", "other", ()),
        ("git diff > change.patch", "other", ()),
        ("ls & rm -r build", "other", ()),
        ("git -C app status 2>&1 | head; rg 'a|b; rm' src 2>/dev/null", "look", ()),
        ("pytest --version", "look", ()),
        ("sleep 30; tail build.log", "poll", ()),
        ("sed -i .bak 's/a/b/' a.py", "write", ("a.py",)),
        ("sed -i '' -e 's/a/b/' -e'1d' conf/*.yml conf/.env 2>/dev/null || true", "write", ("conf/*.yml", "conf/.env")),
        ("cat > a.md <<'END-DOC'\nEND\n\tEND-DOC\nrm -r build\nEND-DOC", "write", ("a.md",)),
        ("echo 'dist/' >> .gitignore", "write", (".gitignore",)),
    ],
)
def test_a_script_has_side_effects_unless_all_of_it_is_known_not_to(script, effect, files):
    assert (of_script(script).effect, of_script(script).files) == (effect, files)


@pytest.mark.parametrize(
    ("tool", "effect"),
    [
        ("delete_emails", "other"),
        ("delete_list", "other"),
        ("mark_read", "other"),
        ("get_or_create_user", "other"),
        ("update_status", "other"),
        ("open_ticket", "other"),
        ("forget_user", "other"),
        ("mcp__mail__list_emails", "look"),
        ("WebSearch", "look"),
        ("get_reservation", "read"),
        ("get_job_status", "poll"),
    ],
)
def test_a_tool_is_judged_by_the_verb_of_its_name(tool, effect):
    assert describe(Part("call", '{"id": "7"}', tool=tool)).effect == effect


@pytest.mark.parametrize(
    ("script", "is_check"),
    [
        ("uv run pytest -q | tail", True),
        ("cd app && npm run test:ci", True),
        ("python tests/runtests.py forms", True),
        ("git checkout -b tests", False),
        ('git commit -m "$(cat <<\'EOF\'\nSay "so"\nmake test passes\nEOF\n)"', False),
        ("curl example.test/latest", False),
        ("test -f a.py", False),
    ],
)
def test_a_check_is_told_by_its_program(script, is_check):
    assert of_script(script).is_check == is_check


@pytest.mark.parametrize(
    ("script", "result", "failed", "verdict"),
    [
        ("git commit -m 'Retry; it failed'", "[main 1a2b] Retry; it failed", False, "worked"),
        ("pytest | tail -1", "2 failed, 5 passed", False, "failed"),
        ("rg TODO", "Exit code 1", True, "nothing"),
        ("npm run dev", "Chunk ID: 7\nProcess running with session ID 41\nOutput:\n", False, "running"),
        ("make", None, False, "open"),
    ],
)
def test_the_verdict_comes_from_the_result(script, result, failed, verdict):
    assert of_script(script, result, failed).verdict == verdict


def test_a_poll_is_about_the_command_that_it_waits_for():
    started = exchange("a", "exec_command", {"cmd": "cargo test"}, "Process running with session ID 41\n")
    polled = exchange("b", "write_stdin", {"session_id": 41, "chars": ""}, "Process exited with code 101\n")
    call = Context(memcli.load(write([user("Go."), *started, *polled]))).outcomes[1].call
    assert (call.command, call.is_check, call.process, call.verdict) == ("cargo test", True, "41", "failed")


def folded(*messages, strategy="balanced", budget=350):
    request, *rest = work(6)
    return text_of(memcli.prune([request, *messages, *rest], strategy, budget))


def test_a_file_whose_name_starts_another_is_still_listed():
    writes = [exchange(name, "write", {"path": name, "content": log("key")}, "ok") for name in (".env.example", ".env")]
    assert "Changed .env.example, .env" in folded(*writes[0], *writes[1])


def test_a_checkout_does_not_displace_the_verdict_of_the_tests():
    tests = exchange("t", "shell", {"command": "pytest"}, log("case") + "\n12 passed")
    checkout = exchange("g", "shell", {"command": "git checkout main"}, "Switched to branch 'main'")
    assert "12 passed" in folded(*tests, *checkout, budget=160)


def test_a_commit_message_is_no_verdict():
    commit = exchange("g", "shell", {"command": "git commit -m 'Retry; it failed'"}, "1 file changed")
    assert "What failed: none found" in folded(*commit, strategy="summarize", budget=None)
