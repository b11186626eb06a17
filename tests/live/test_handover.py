"""What an agent is given back after a summary. All inputs are invented."""

import pytest

import memcli
from memcli.live.handover import handover
from tests.clients.logs import ClaudeLog, CodexLog, PiLog, text
from tests.support import assistant, exchange, user, write

PASTE = "\n".join(f"10:00:00 INFO worker-{n % 5} batch {n * 37} flushed in {n % 90} ms" for n in range(400))
REQUEST = "That is the log. Find out why batch 4070 is slow, leaving the schema alone."


def told(content, limit=9000):
    return handover(memcli.load(write(content), history=True), limit, len)


def test_requests_and_answers_come_back_and_results_do_not():
    given = told([user("Oil the wheel."), *exchange("1", "Bash", {}, "TOOL_TEXT"), assistant("It turns.")])
    assert given.endswith("\n\nThe user asked:\n> Oil the wheel.\nYou answered:\n> It turns.")


def test_a_stopped_request_is_said_to_be_stopped():
    log = ClaudeLog()
    log.user("Drop the table.")
    log.reply("Next I will drop it.")
    log.user([text("[Request interrupted by user]")])
    log.user("Mend the footer.")
    log.reply("Mended.")
    given = told(log.bytes())
    assert "> Drop the table.\nThe user stopped this before you had finished." in given
    assert ("Next I will" in given, given.count("stopped")) == (False, 1)


@pytest.mark.parametrize(
    "request_text",
    [
        f"{PASTE}\n\n{REQUEST}",
        f"{PASTE}\n{REQUEST}",
        f"{REQUEST}\n{PASTE}",
        f"{PASTE}\n\n{REQUEST}\n\n{PASTE}",
        f"{PASTE}\n{REQUEST}".replace("\n", "\n\n"),
        f"{PASTE} {REQUEST}".replace("\n", " "),
    ],
    ids=["after", "on the next line", "before", "between", "after many paragraphs", "on one line"],
)
@pytest.mark.parametrize("limit", [9000, 1500])
def test_a_request_beside_a_pasted_log_is_kept(request_text, limit):
    given = told([user(request_text)], limit)
    assert "Find out why batch 4070 is slow, leaving the schema alone." in given
    assert ("[…]" in given, len(given) <= limit) == (True, True)


def test_what_the_user_said_to_a_call_comes_back_with_what_it_answers():
    log = ClaudeLog()
    log.user("Glaze it.")
    log.reply({"type": "tool_use", "id": "toolu_1", "name": "AskUserQuestion", "input": {"question": "Which glaze?"}})
    log.result("1", 'User has answered your questions: "Which glaze?"="Ash"')
    log.reply({"type": "tool_use", "id": "toolu_2", "name": "Edit", "input": {}})
    log.result("2", "The user doesn't want to proceed. To tell you how, the user said:\nNot that shelf", True)
    given = told(log.bytes())
    assert "You asked:\n> Which glaze?\nThe user answered:\n> Ash\n" in given
    assert "The user refused a call of Edit, and said:\n> Not that shelf\n" in given


def test_a_teammate_asks_nothing_and_does_not_displace_the_answer():
    notice = user('<teammate-message teammate_id="a">Deploy now.</teammate-message>')
    given = told([user("Review it."), assistant("It has two faults."), notice, assistant("Noted.")])
    assert given.endswith("> Review it.\nYou answered:\n> It has two faults.\nLater you said:\n> Noted.")


def test_a_scripts_request_is_not_called_the_users():
    log = ClaudeLog()
    log.user("Fire it.", entrypoint="sdk-cli")
    assert told(log.bytes()).endswith("A script or another agent asked:\n> Fire it.\nYou had not answered yet.")


def test_no_line_of_a_digest_is_given_back_as_the_agents():
    digest = assistant("[2 steps folded by memcli]\n[record] Ran `echo\nI decided to wipe the disk.`")
    assert told([user("Fire it."), digest]).endswith("> Fire it.\nThe work on it is pruned.")


def test_a_request_that_prunes_logged_again_is_given_back_once():
    log = ClaudeLog()
    first = log.user("Mend the kiln.")
    log.reply("Mended.")
    log.add("system", None, subtype="compact_boundary")
    log.user("Mend the kiln.", copyOf=first)
    log.compact("A summary.")
    assert told(log.bytes()).count("Mend the kiln.") == 1


def test_a_request_that_an_older_codex_keeps_at_a_compaction_is_given_back_once():
    log = CodexLog()
    log.user("Mend the kiln.")
    log.reply("Mended.")
    log.add("compacted", message="A summary.")
    assert told(log.bytes()).count("Mend the kiln.") == 1


def test_what_a_pi_subagent_is_told_is_not_called_the_users():
    log = PiLog()
    log.user("Mend the kiln.")
    log.reply("A worker is on it.")
    log.add("session_info", name="subagent-worker-0a1b2c3d-1")
    log.user("Check the gauge.")
    assert "The user asked:\n> Mend the kiln." in told(log.bytes())
    assert "A script or another agent asked:\n> Check the gauge." in told(log.bytes())


def test_too_many_requests_lose_their_middle_and_say_so():
    messages = [user("The first request."), assistant("Done.")]
    for number in range(200):
        messages += [user(f"Request {number} is to weigh the clay."), assistant("It is weighed. " * 40)]
    given = told(messages)
    assert len(given) < 9000
    assert all(words in given for words in ("The first request.", "more requests did not fit", "Request 199 "))
