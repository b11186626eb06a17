"""What the importance-driven strategies keep, and in which order they give things up."""

import json
import re
from pathlib import Path

import pytest

import memcli
from tests.pruning.support import log, shown, text_of, work
from tests.support import SAMPLES, assistant, exchange, jsonl, user, write


def with_early(*messages, steps=8):
    task, *rest = work(steps)
    return [task, *messages, *rest]


@pytest.mark.parametrize(("strategy", "share"), [("conservative", 0.75), ("balanced", 0.5), ("aggressive", 0.25)])
def test_each_lands_under_its_default_share(strategy, share):
    result = memcli.prune(memcli.load(SAMPLES / "session.jsonl"), strategy)
    assert 0.8 * share < result.tokens_after / result.tokens_before <= share


def test_with_no_budget_getting_as_near_as_is_allowed_is_success():
    result = memcli.prune([user(log("task")), *exchange("a", "run", {}, log("x", 10)), assistant("Done.")])
    assert result.tokens_before / 2 < result.tokens_after < result.tokens_before


def test_conservative_leaves_more_of_the_newest_steps_alone_than_aggressive():
    transcript = memcli.load(SAMPLES / "session.jsonl")
    last_edited = [
        memcli.prune(transcript, name, "25%").report["edits"][-1]["step"] for name in ("conservative", "aggressive")
    ]
    assert last_edited[0] < last_edited[1]


def test_what_costs_nothing_goes_first():
    copy = [*exchange("d1", "get", {"id": 7}, log("same")), *exchange("d2", "get", {"id": 7}, log("same"))]
    result = memcli.prune(with_early(*copy), budget="93%")
    assert [(edit["step"], edit["reason"]) for edit in result.report["edits"]] == [(2, "repeated exactly at step 3")]


def test_an_error_in_the_middle_of_a_long_result_is_kept():
    lines = log("build", 300).split("\n")
    lines[150] = "ERROR could not link the payment module"
    result = memcli.prune(with_early(*exchange("e", "run", {"command": "build"}, "\n".join(lines))), budget="5%")
    assert "\nERROR could not link the payment module\n" in result.messages[2]["content"]


def test_an_error_in_the_middle_of_a_huge_result_is_kept():
    huge = "\n".join([log("a", 5000), "ERROR could not link the payment module", log("b", 5000)])
    result = memcli.prune([user("Build it."), *exchange("e", "run", {}, huge)], budget=500, keep_last=0)
    assert "ERROR could not link the payment module" in result.messages[-1]["content"]


def test_a_request_keeps_its_outcome():
    turn = [user("Also refund order 55."), *exchange("r", "refund", {"order_id": 55}, log("refund"))]
    turn += [assistant("The refund went through.\n" + log("detail", 30)), user("Now the rest.")]
    text = text_of(memcli.prune(with_early(*turn), budget="3%"))
    assert text.index("Also refund order 55.") < text.index("The refund went through.")


@pytest.mark.parametrize("has_calls", [True, False])
def test_at_no_budget_does_work_stay_without_its_request(has_calls):
    messages = []
    for n in range(12):
        lookup = exchange(f"c{n}", "get", {"id": f"key{n}x"}, log(f"order{n}", 20)) if has_calls else []
        messages += [user(f"Please check how far order {n} has come."), *lookup, assistant(f"Parcel {n} is fine.")]
    for budget in range(150, 800, 9):
        text = json.dumps(memcli.prune(messages, budget=budget, best_effort=True, archive=False).messages)
        worked_on = [n for n in range(12) if f"key{n}x" in text or f"Parcel {n} is" in text]
        assert [n for n in worked_on if f"order {n} has" not in text] == [], budget


def test_ids_survive_in_one_line_json_from_an_unknown_tool():
    rows = [{"note": "standard economy fare with no changes allowed", "cabin": "economy"} for _ in range(150)]
    rows[70] = {"reservation": "ZFA04Y", "payment": "gift_card_7791"}
    lookup = exchange("l", "qx_lookup", {"who": "mia"}, json.dumps(rows))
    assert '"reservation": "ZFA04Y", "payment": "gift_card_7791"' in text_of(
        memcli.prune(with_early(*lookup), budget="6%")
    )


@pytest.mark.parametrize("share", ["20%", "60%", "95%"])
@pytest.mark.parametrize("path", ["cart.py", "/shop/cart.py"])
def test_a_file_as_it_was_before_an_edit_is_left_out_even_with_room_to_spare(share, path):
    code = [f"    total = total + price of item number {n} in the basket" for n in range(100)]
    read = exchange("r", "shell", {"command": "sed -n 1,200p cart.py && cat README.md"}, "\n".join(code))
    edit = exchange("w", "edit", {"path": path, "old_string": code[50], "new_string": "    pass"}, "ok")
    text = text_of(memcli.prune(with_early(*read, *edit, steps=4), budget=share))
    assert [line for line in code if line + "\n" in text] == []


def test_a_current_file_stays_whole_or_not_at_all():
    code = "\n".join(f"    total_{n} = price_of(item_{n})" for n in range(80))
    read = exchange("r", "view", {"path": "cart.py"}, code)
    texts = [text_of(memcli.prune(with_early(*read, steps=3), budget=f"{share}%")) for share in range(5, 100, 10)]
    assert {(code in text, "price_of" in text) for text in texts} == {(False, False), (True, True)}


@pytest.mark.parametrize("share", ["10%", "40%", "90%"])
def test_a_call_is_kept_whole_or_folded_so_that_no_marker_can_be_copied_into_a_file(share):
    arguments = {"path": "big.txt", "content": log("content", 400)}
    *older, answer = work(1, 5)
    result = memcli.prune([*older, *exchange("w", "write", arguments, "ok"), answer], budget=share)
    assert not any("big.txt" in json.dumps(message.get("tool_calls")) for message in result.messages)
    assert "[record] Changed big.txt" in text_of(result)
    assert json.dumps(arguments) in shown(re.findall(r"memcli show (\d+)", text_of(result))[-1])


def test_text_that_the_agent_fetched_back_is_not_cut_first():
    fetched = exchange("f", "run", {"command": "memcli show 123456789012345"}, log("wanted", 40))
    assert log("wanted", 40) in text_of(memcli.prune(with_early(*fetched), budget="20%"))


def test_a_failure_stays_with_its_call():
    call, result = exchange("x", "run", {"command": "deploy --prod"}, "Error: quota exceeded\n" + log("x"))
    pruned = memcli.prune(with_early(call, result, steps=30), budget=500).messages
    assert pruned[1] == call
    assert pruned[2]["content"].startswith("Error: quota exceeded\n")


def test_what_a_prune_left_can_be_cut_further():
    once = memcli.prune(work(60), budget=1200)
    twice = memcli.prune(once.messages, budget=300)
    assert 250 < twice.tokens_after <= 300
    everything = "\n".join(shown(ref) for ref in re.findall(r"memcli show (\d+)", text_of(twice)))
    assert all(log(f"job{n}") in everything for n in range(60))
    assert "memcli show" not in everything


def test_an_old_image_becomes_a_marker():
    image = {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64," + "A" * 5000}}
    shown_image = [user([{"type": "text", "text": "See this."}, image]), assistant("I see."), user("Go on.")]
    result = memcli.prune(with_early(*shown_image, steps=1), budget=900)
    assert result.messages[1]["content"][0]["text"] == "See this."
    assert result.messages[1]["content"][1]["text"].startswith("[media cut")


def test_arguments_that_cannot_be_cut_do_not_take_the_rest_with_them():
    rows = exchange("n", "insert", {"values": list(range(3000))}, "ok")
    *older, answer = work(4)
    assert log("job3") in text_of(memcli.prune([*older, *rows, answer], budget="50%"))


def test_numbers_keep_their_spelling_through_an_edit():
    call, result = exchange("w", "get", {}, log("body", 400))
    data = jsonl([user("Get it."), call, result | {"price": 1.5}, assistant("Done.")]).replace(b"1.5", b"1.50")
    memcli.prune(memcli.load(write(data)), "mask-observations:keep_last_n=0").save("out.jsonl")
    output = Path("out.jsonl").read_text(encoding="utf-8")
    assert len(output) < 0.6 * len(data)
    assert '"price": 1.50' in output


def test_many_prunes_merge_their_notes_and_keep_each_requests_outcome():
    messages = work(1)
    for batch in range(12):
        messages += [user(f"Now batch {batch}, please."), *work(3)[1:-1], assistant(f"Finished batch {batch}.")]
        result = memcli.prune(messages, budget=1500)
        messages = result.messages
    assert all(f"Now batch {n}," in text_of(result) and f"Finished batch {n}." in text_of(result) for n in range(12))
    assert all(message.text.count(" after this call") <= 1 for message in result.transcript.messages)


def test_a_short_reply_of_the_users_stays_with_its_question():
    chat = [user("Plan a trip.")]
    for n in range(8):
        chat += [assistant(f"{log(f'idea{n}', 15)}\nShall I book hotel {n}?"), user("no" if n == 1 else "yes")]
    assert (
        "Shall I book hotel 1?"
        in text_of(memcli.prune([*chat, assistant("Booked.")], budget="40%")).partition("\nno\n")[0]
    )


def test_an_aim_that_is_out_of_reach_does_not_cost_the_users_words():
    turn = [assistant("Who are you?"), user("My member id is M-4471."), assistant("Thanks."), user("Go on.")]
    result = memcli.prune([{"role": "system", "content": log("policy", 400)}, *with_early(*turn, steps=1)])
    assert "My member id is M-4471." in text_of(result)
    assert result.tokens_after < 0.85 * result.tokens_before
