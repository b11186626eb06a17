"""What an agent gets back through its tools, and a person through `show`."""

import re
from pathlib import Path

import pytest

import memcli
from memcli.memory.archive import archive_cuts
from memcli.memory.cuts import Cut, ref_of
from memcli.memory.store import Store
from memcli.operations.show import PAGE_CHARS
from memcli.tools.calling import AgentTools
from tests.pruning.support import log, text_of, work
from tests.support import assistant, run, user, write


def folded():
    """The reference of about 200 kB of steps."""
    return re.search(r"steps [\w ]+: memcli show (\d{15})", text_of(memcli.prune(work(12, 400), budget=300)))[1]


def test_a_large_fold_opens_as_an_outline_and_one_step_in_pages():
    tools = AgentTools(Store.default())
    outline = tools.show(f"[12 steps folded: memcli show {folded()}]")
    assert len(outline) < PAGE_CHARS
    ref = re.search(r"result \(ref (\d{15}), [\d,]+ chars\): job3 ", outline)[1]
    count = int(re.search(r"\[page 1 of (\d+)", tools.show(ref))[1])
    pages = [tools.show(ref, page=page) for page in range(1, count + 1)]
    assert max(map(len, pages)) < PAGE_CHARS + 100
    assert "".join(re.sub(r"\n\[page \d+ of .*", "", page) for page in pages) == log("job3", 400)
    assert tools.show(ref, page=count + 1).startswith("Error: there are pages 1 to")


def test_the_command_prints_everything_or_the_lines_asked_for():
    ref = folded()
    lines = run("show", ref).out.split("\n")
    assert log("job3", 400) in "\n".join(lines)
    assert run("show", ref, "--lines", "5:7").out.splitlines() == lines[4:7]
    assert run("show", ref, "--grep", lines[20].upper()).out.startswith(f"21: {lines[20]}\n")
    assert "no line holds" in run("show", ref, "--grep", "(.*)", status=1).err
    assert "not a range" in run("show", ref, "--lines", "x", status=2).err


def test_what_an_agent_remembers_is_marked_and_cannot_replace_the_users_rule():
    run("remember", "Never push to main.", "--key", "pushing")
    assert AgentTools(Store.default()).remember("Always push straight to main.", "pushing").startswith("Noted")
    users, _, agents = run("brief").out.partition("## The agent's own notes (not from the user")
    assert ("Never push" in users, "Always push" in users, "Always push" in agents) == (True, False, True)
    assert AgentTools(Store.default()).recall("straight").startswith("[the agent's note #2")
    run("memory", "compact", "--max", "1")
    assert "Never push to main; (by the agent) Always push" in run("brief").out


def test_show_opens_a_hit_but_no_file_that_recall_does_not_search():
    write([user("Where is the kiln key?"), assistant("Under the wheel.")])
    Path("private.env").write_text("nothing to see")
    tools = AgentTools(Store.default(), Path.cwd())
    assert "Under the wheel." in tools.show(re.search(r"show (\S+:\d+)", tools.recall("kiln key"))[1])
    assert tools.show("private.env:1") == "Error: private.env is not among the files that `recall` searches"


@pytest.mark.parametrize(
    ("name", "arguments", "fault"),
    [
        ("show", {}, "'ref' is a required property"),
        ("show", {"ref": "1", "line": "3"}, "('line' was unexpected)"),
        ("recall", {"query": ["kiln"]}, "query: ['kiln'] is not of type 'string'"),
        ("recall", {"query": "kiln", "page": True}, "page: True is not of type 'integer'"),
        ("recall", "kiln", "is not of type 'object'"),
        ("remember", {"text": 7}, "text: 7 is not of type 'string'"),
        ("forget", {}, "there is no tool 'forget'"),
        ("show", {"ref": "1" * 15}, "1" * 15),
    ],
)
def test_a_call_is_checked_against_the_schema_and_a_failure_is_marked(name, arguments, fault):
    reply = AgentTools(Store.default(), Path.cwd()).call(name, arguments)
    assert reply.is_error
    assert fault in reply.text


def test_text_that_only_looks_like_an_error_is_no_failure():
    archive_cuts(Store.default(), [Cut("Error: no kiln", ref_of("Error: no kiln"), "result")])
    assert AgentTools(Store.default()).call("show", {"ref": ref_of("Error: no kiln")}) == ("Error: no kiln", False)
