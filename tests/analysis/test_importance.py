import pytest

import memcli
from memcli.analysis.context import Context
from memcli.analysis.importance import Protection
from tests.support import assistant, exchange, user, write

ENDING = [*exchange("y1", "ls", {"n": 1}, "a"), *exchange("y2", "ls", {"n": 2}, "b"), assistant("Finished.")]
FILE = "line of the file\n" * 30


def rated(*messages, **protection):
    """The ratings of these messages, once enough has happened after them that none is recent."""
    transcript = memcli.load(write([user("Do the work."), *messages, *ENDING]))
    context = Context(transcript, protection=Protection(**protection))
    return [context.importance[message] for message in transcript.messages[1 : 1 + len(messages)]]


def read(call_id, result=FILE, **arguments):
    return exchange(call_id, "read_file", {"path": "a.py", **arguments}, result)


def edit(call_id, result):
    return exchange(call_id, "edit_file", {"path": "a.py", "old": "x", "new": "y"}, result)


def shell(call_id, command, result):
    return exchange(call_id, "shell", {"command": command}, result)


@pytest.mark.parametrize(
    ("messages", "level", "reason"),
    [
        (read("a"), "medium", "text of a file"),
        ([*read("a"), *read("b")], "temp", "repeated exactly at step 3"),
        ([*read("a"), *read("b", "changed")], "low", "superseded at step 3"),
        ([*read("a"), *edit("b", "done")], "low", "superseded by a write at step 3"),
        ([*read("a"), *edit("b", "Error: no match")], "medium", "text of a file"),
        ([*read("a"), *read("b", "part", offset=5, limit=2)], "medium", "text of a file"),
        ([*read("a", pages="1-3"), *read("b", "other", pages="4-6")], "medium", "text of a file"),
        ([*exchange("a", "read_next", {}, "1st"), *exchange("b", "read_next", {}, "2nd")], "medium", "ordinary result"),
        ([*shell("a", "cat a.py", FILE), *read("b", "changed")], "low", "superseded at step 3"),
        ([*shell("a", "make", "Error: 1"), *shell("b", "cd x && make", "ok")], "low", "error resolved at step 3"),
        ([*shell("a", "make", "Error: 1"), *shell("b", "ls", "ok")], "high", "unresolved error"),
        ([*shell("a", "touch x", "ok"), *shell("b", "touch y", "ok")], "medium", "ordinary result"),
        ([*shell("a", "sleep 5; jobs", "1%"), *shell("b", "sleep 5; jobs", "9%")], "temp", "polled again at step 3"),
        (
            [*read("a"), *read("b", "File unchanged since last read.")],
            "high",
            "step 3 says that this file is unchanged",
        ),
        (shell("a", "cat x", "The user doesn't want to proceed with this tool use."), "medium", "ordinary result"),
        (exchange("a", "ask_user", {"question": "Which?"}, "The second"), "high", "the user's answer to a call"),
        (exchange("a", "ask_question", {"repo": "x"}, "A wiki's answer"), "medium", "ordinary result"),
        (exchange("a", "Task", {"prompt": "Look."}, FILE), "high", "a subagent's report"),
        (shell("a", "memcli show 123456789012345", FILE), "high", "fetched back from the archive"),
    ],
)
def test_a_call_and_its_result_are_rated_by_what_came_later(messages, level, reason):
    call, result, *_ = rated(*messages)
    assert (result.level, result.reasons) == (level, (reason,))
    assert call.level == level


def test_an_unknown_tools_error_is_resolved_by_its_id():
    failed = exchange("a", "rebook", {"booking_id": "X1", "seat": "2A"}, "Error: taken")
    other = exchange("b", "rebook", {"booking_id": "Z9", "seat": "2B"}, "booked")
    same = exchange("c", "rebook", {"booking_id": "X1", "seat": "2C"}, "booked")
    assert rated(*failed, *other)[1].level == "high"
    assert rated(*failed, *other, *same)[1].level == "low"


def test_each_result_of_parallel_calls_has_its_own_level():
    (first, good), (second, bad) = shell("a", "ls", "x"), shell("b", "make", "Error: no rule")
    both = first | {"tool_calls": first["tool_calls"] + second["tool_calls"]}
    assert [rating.level for rating in rated(both, good, bad)[1:]] == ["medium", "high"]


@pytest.mark.parametrize(
    ("said", "level"),
    [
        ("Let me check the configuration.", "low"),
        ("Ahora reviso la configuración:", "low"),
        ("The cache key leaves out the locale.", "high"),
        ("I'll use a queue instead, because locks would block.", "high"),
    ],
)
def test_a_finding_outranks_an_announcement(said, level):
    assert rated(*exchange("a", "ls", {}, "x", said))[0].level == level


def test_tasks_are_completed_by_an_answer_that_asks_nothing():
    def states(*messages):
        return [(task.request, task.is_completed) for task in Context(memcli.load(write(messages))).tasks]

    work = shell("a", "make", "ok")
    assert states(user("A"), assistant("Done."), user("B"), user("C"), *work) == [("A", True), ("B\nC", False)]
    assert states(user("A"), *work, user("B"), assistant("Both done.")) == [("A", True), ("B", True)]
    assert states(user("A"), *work, user("B"), assistant("Which one?")) == [("A", False), ("B", False)]


def test_what_people_and_clients_say():
    ratings = rated(
        assistant("Which branch?"), user("main"), user("<system-reminder>Be brief.</system-reminder>"), user("Go on.")
    )
    assert [(rating.level, rating.reasons[0]) for rating in ratings] == [
        ("high", "question to the user"),
        ("high", "typed by the user"),
        ("temp", "injected reminder"),
        ("critical", "latest user message"),
    ]


def test_a_request_after_an_unknown_wrapper_is_the_first_task():
    messages = [user("<workspace_info>linux</workspace_info>"), user("Fix it."), assistant("Done."), user("Thanks")]
    context = Context(memcli.load(write(messages)))
    assert context.importance[context.transcript.messages[1]].reasons == ("first task",)


@pytest.mark.parametrize("protection", [{"pins": ["of the fil."]}, {"keep_first": 2}, {"keep_last": 4}])
def test_the_user_can_protect_more(protection):
    assert [rating.level for rating in rated(*read("a"), **protection)] == ["critical"] * 2


def test_scores_follow_levels_and_then_recency():
    old, _, new, _, failed, _ = rated(*shell("a", "ls", "x"), *shell("b", "pwd", "y"), *shell("c", "make", "Error: z"))
    assert 0 < old.score < new.score < failed.score < 1
