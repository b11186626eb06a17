"""What an agent is told when a session starts, and after a summary. All inputs are invented."""

import json
from pathlib import Path

from memcli.clients.table import CLIENTS
from memcli.live.events import serve
from memcli.memory.facts.stored import Facts
from tests.clients.logs import ClaudeLog
from tests.support import assistant, exchange, user, write


def session(name, request, answer):
    log = ClaudeLog(Path.cwd(), f"0199aaaa-1111-7222-8333-44445555666{name}")
    log.user(request)
    log.exchange("1", "TOOL_TEXT from the kiln")
    log.reply(answer)
    return log


def started(log, source):
    folder = CLIENTS["claude-code"].log_folder() / "".join(c if c.isalnum() else "-" for c in log.cwd)
    folder.mkdir(parents=True, exist_ok=True)
    path = write(log.bytes(), folder / f"{log.session_id}.jsonl")
    event = {"hook_event_name": "SessionStart", "source": source, "cwd": log.cwd, "transcript_path": str(path)}
    return serve(json.dumps(event))


def test_a_new_session_hears_of_the_last_one_and_a_compacted_one_only_of_itself():
    started(session(1, "Mend the kiln.", "The kiln has a new gauge."), "startup")
    own = session(2, "Oil the wheel.", "The wheel turns freely.")
    assert "Mend the kiln.\n  The agent's answer: The kiln has a new gauge." in started(own, "startup")
    own.compact("A summary.")
    text = started(own, "compact")
    assert "The user asked:\n> Oil the wheel.\nYou answered:\n> The wheel turns freely." in text
    assert ("kiln" in text, "TOOL_TEXT" in text) == (False, False)


def test_a_request_that_prunes_logged_again_is_given_back_once():
    log = session(1, "Mend the kiln.", "Mended.")
    first = log.records[0]["uuid"]
    log.add("system", None, subtype="compact_boundary")
    log.user("Mend the kiln.", copyOf=first)
    log.reply("[2 steps folded by memcli]", rowSource="hook")
    log.compact("A summary.")
    assert started(log, "compact").count("Mend the kiln.") == 1


def test_too_many_requests_lose_their_middle_and_say_so():
    log = session(1, "The first request.", "Done.")
    for number in range(200):
        log.user(f"Request {number} is to weigh the clay.")
        log.reply("It is weighed. " * 40)
    log.compact("A summary.")
    text = started(log, "compact")
    assert len(text) < 9000
    assert all(words in text for words in ("The first request.", "more requests did not fit", "Request 199 "))


def test_checkpoint_finds_decisions_answers_and_refusals():
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    question = {"questions": [{"question": "Which glaze?", "options": [{"label": "Ash", "description": "matt"}]}]}
    records = [
        user("I decided to use DuckDB instead of pandas."),
        *exchange("q", "AskUserQuestion", question, 'User has answered your questions: "Which glaze?"="Ash"'),
        *exchange("r", "Bash", {"command": "rm -r old"}, refusal + "keep the old logs"),
        *exchange("s", "Bash", {"command": "rm -r new"}, refusal + "is that really needed?"),
        assistant("I'll use the review skill because you asked for a review."),
        assistant("I chose Parquet for the cache. That avoids parsing twice."),
    ]
    assert {fact.text for fact in Facts().checkpoint(write(records)) if fact.kind == "decision"} == {
        "I decided to use DuckDB instead of pandas.",
        "Which glaze? The user answered: Ash (matt)",
        "The user stopped a use of Bash and said: keep the old logs",
        "I chose Parquet for the cache. That avoids parsing twice.",
    }
