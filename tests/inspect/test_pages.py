import json
import shlex
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from memcli.analysis.context import Context
from memcli.checks.rules.table import CheckInput
from memcli.operations.check import redactor
from memcli.operations.inspect import inspect
from memcli.operations.prune import prune_conversation
from memcli.reading import load
from memcli.render.html import entries
from memcli.render.html.pages import inspect_page, prune_page
from tests.check.support import GITHUB, PASSWORD, calls, claude_code, words
from tests.clients.logs import ClaudeLog
from tests.pruning.support import settings_for, work
from tests.support import SAMPLES, assistant, exchange, require, run, user, write

HOSTILE = '</pre></script><script>document.title="ran"</script><img src="pixel.png" onerror="alert(1)">{{ 7*7 }}'
SHOWN = "#list > details:not([hidden])"


def page_of(records):
    context = Context(load(write(records), history=True))
    return inspect_page(inspect(context), context)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    require(program, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def show(browser):
    """Opens a page. It must log no error and ask for nothing but itself."""
    tab, events = browser.new_page(), []
    tab.set_default_timeout(15_000)
    for event in ("console", "pageerror", "dialog", "request"):
        tab.on(event, lambda detail: events.append(detail))

    def show(html):
        path = Path("shown.html").resolve()
        path.write_text(html, encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    yield show
    tab.close()
    assert len(events) == 1, events


def test_transcript_text_stays_text(show):
    tab = show(page_of([user(HOSTILE + "\ud800"), *calls(*[(HOSTILE, {"command": HOSTILE}, f"Error: {HOSTILE}")] * 3)]))
    assert tab.title() == "t.jsonl · memcli inspect"
    assert (tab.locator("script").count(), tab.locator("img").count()) == (1, 0)
    assert tab.locator("#m1 pre").text_content() == HOSTILE + "\\ud800"


def test_two_thousand_messages_can_be_searched_and_read_by_keyboard(show):
    reads = [("Read", {"path": f"{n}.py"}, f"{words(30)} {'needle' if n % 400 == 1 else n}") for n in range(1000)]
    tab = show(page_of([user("Go."), *calls(*reads)]))
    assert tab.locator(SHOWN).count() == 2001
    tab.keyboard.type("/NEEDLE")
    assert tab.locator("output").text_content().startswith("3 of 2,001 shown")
    for key in ("Enter", "j", "ArrowDown", "k", "Enter"):
        tab.keyboard.press(key)
    assert tab.locator("details[open]").get_attribute("id") == "m805"


def test_the_chart_marks_compactions_and_links_a_burst_to_its_message(show):
    chat = [(role, f"{role} {n}") for n in range(4) for role in ("user", "assistant")]
    tab = show(page_of(claude_code(*chat, None, *chat, ("user", words(3000)), ("assistant", "Read."))))
    assert 40 < float(tab.locator("line.compaction").get_attribute("x1").rstrip("%")) < 50
    tab.get_by_label("critical").uncheck()
    tab.locator("circle.burst").click()
    assert tab.locator("details[open] pre").inner_text().startswith("word0 word1")


def test_the_page_follows_the_colour_scheme_and_fits_a_phone(show):
    tab = show(page_of((SAMPLES / "session.jsonl").read_bytes()))
    backgrounds = set()
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    tab.set_viewport_size({"width": 390, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") == 390


def test_a_prune_page_shows_every_cut_with_its_reason(show):
    edits = run("prune", SAMPLES / "session.jsonl", "--budget", "30%", "--html", "page.html", "--json").json["edits"]
    tab = show(Path("page.html").read_text(encoding="utf-8"))
    tab.get_by_label("View").select_option("cuts")
    reasons = tab.locator(f"{SHOWN} summary > :nth-child(5)").all_text_contents()
    assert [reason.replace(" (marker)", "").replace("extended:", "shortened:") for reason in reasons] == [
        f"{edit['action']}: {edit['reason']}" for edit in edits
    ]
    assert reasons


def test_a_page_holds_no_part_of_a_credential():
    texts = [f"{'a' * length} {GITHUB}" for length in (140, 19_980)]
    failure = ("Bash", {"command": f"mysql -p{PASSWORD}"}, f"Error: {texts[0]}")
    page = page_of([*map(user, texts), assistant(f"password={PASSWORD}"), *calls(failure)])
    assert GITHUB[:8] not in page
    assert PASSWORD not in page
    # Only its key tells this one, and a preview shows values without their keys.
    for arguments in ({"password": PASSWORD}, {"login": {"password": PASSWORD}}):
        assert PASSWORD not in page_of([user("Go."), *calls(("sign_in", arguments, "ok"))])


def test_a_page_is_of_one_conversation():
    dataset = write([{"messages": [user("Hello.")]}] * 2)
    assert "holds several" in run("inspect", dataset, "--html", "page.html", status=2).err
    assert not Path("page.html").exists()


def long_session():
    """Invented: forty results of 40,000 characters, each with one word of its own at the end."""
    log = "\n".join(f"row {n} of the tide table is in order" for n in range(1100))
    tool = "mcp__harbour_records__fetch_tide_table"
    steps = [(tool if n % 2 else "Bash", {"command": f"cd x\nshow {n}"}, f"{log[n:]}\nlast{n}x") for n in range(40)]
    return [user("Check the tables."), *calls(*steps), assistant("All in order.")]


@pytest.fixture(scope="module")
def long_page(tmp_path_factory):
    context = Context(load(write(long_session(), tmp_path_factory.mktemp("page") / "t.jsonl")))
    return inspect_page(inspect(context), context)


def test_long_messages_are_searched_whole_and_labels_are_not(show, long_page):
    tab = show(long_page)
    for label in ("line", "medium", "result"):
        tab.get_by_label("Search the messages").fill(label)
        assert tab.locator(SHOWN).count() == 0
    tab.get_by_label("Search the messages").fill("LAST17x")
    assert tab.locator(f"{SHOWN} summary mark").all_text_contents() == ["last17x"]
    tab.locator(f"{SHOWN} .preview").click()
    expect(tab.locator("details[open] pre mark")).to_be_in_viewport()
    assert tab.locator(".alert").count() == 0


def test_the_tables_filter_the_list_and_calls_are_readable(show, long_page):
    tab = show(long_page)
    tab.get_by_role("button", name="mcp__harbour_records__fetch_tide_table").click()
    assert tab.locator(SHOWN).count() == 40
    assert tab.locator(f"{SHOWN} pre").first.text_content() == "command:\ncd x\nshow 1"
    assert tab.locator(f"{SHOWN} .what").first.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    tab.get_by_role("button", name="reply").click()
    assert tab.locator(f"{SHOWN} pre").all_text_contents() == ["All in order."]


def test_the_chart_gives_values_and_leads_to_the_message(show, long_page):
    tab = show(long_page)
    column = tab.locator("rect.column").nth(10)
    column.hover()
    expect(tab.get_by_role("tooltip")).to_contain_text("step 6: result Bash")
    column.click()
    assert tab.locator("details[open] pre").text_content().endswith("last4x")


def test_sorting_goes_to_the_top_and_after_back_the_list_follows_the_controls(browser, long_page):
    tab = browser.new_page()
    tab.goto(write(long_page.encode(), "page.html").resolve().as_uri())
    tab.locator("#m80").scroll_into_view_if_needed()
    tab.get_by_label("heaviest first").check()
    expect(tab.locator(SHOWN).first).to_be_in_viewport()
    tab.get_by_label("Search the messages").fill("last3")
    before = tab.locator(SHOWN).evaluate_all("rows => rows.map(row => row.id)")
    tab.goto(write(b"elsewhere", "other.html").resolve().as_uri())
    tab.go_back()
    expect(tab.get_by_label("heaviest first")).to_be_checked()
    expect(tab.locator(SHOWN)).to_have_count(11)
    assert tab.locator(SHOWN).evaluate_all("rows => rows.map(row => row.id)") == before
    tab.close()


def test_past_its_size_a_page_says_so_with_a_command_that_prints_the_rest(show, monkeypatch):
    monkeypatch.setattr(entries, "PAGE_CHARS", 100_000)
    context = Context(load(write(long_session(), "my log.jsonl")))
    tab = show(inspect_page(inspect(context), context))
    assert "40 long messages" in tab.locator("form .alert").inner_text()
    assert "last0x" not in tab.locator("#m3 pre").text_content()
    assert "last0x" in run(*shlex.split(tab.locator("#m3 .alert code").text_content())[1:]).out


def test_steps_are_links_in_a_file_of_one_line(show):
    reads = calls(*[("Read", {"path": "a.py"}, words(3000))] * 2)
    tab = show(page_of(json.dumps([user("Go."), *reads, *(assistant(str(n)) for n in range(4))]).encode()))
    tab.locator("#m3 summary").get_by_role("link", name="step 3").click()
    assert tab.locator("details[open]").get_attribute("id") == "m5"
    assert tab.locator("#findings").get_by_role("link", name="steps 2").get_attribute("href") == "#m3"


def test_a_prune_page_marks_what_is_kept_and_shows_what_the_agent_will_read(show):
    chosen = settings_for("balanced", budget=100, best_effort=True, dry_run=True)
    talk = "\n".join(f"Point {n}: the table for berth {n} is in order." for n in range(400))
    pruned = prune_conversation(load(write([*long_session()[:13], user("Sum up."), assistant(talk)])), chosen)
    tab = show(prune_page(pruned, chosen))
    assert "dry run" in tab.locator("main > .alert").last.inner_text()
    assert "not met" in tab.get_by_role("alert").inner_text()
    assert tab.locator("#list code").count() == 0  # Nothing was archived, so nothing can be shown.
    assert tab.locator("output").text_content().endswith(f" {pruned.before.total:,} tokens")
    tab.get_by_role("link", name="marker").first.click()
    assert " steps removed: " in tab.locator("details[open] pre").last.text_content()
    tab.get_by_label("View").select_option("after")
    assert tab.locator(f"{SHOWN} pre:visible").all_text_contents() == [m.text for m in pruned.after.transcript.messages]
    assert tab.locator("output").text_content().endswith(f" {pruned.after.total:,} tokens")


def marks_of(records, strategy, budget=None):
    chosen = settings_for(strategy, budget=budget, best_effort=True, dry_run=True)
    pruned = prune_conversation(load(write(records)), chosen)
    return [entry.marked for entry in entries.entries(pruned.before, pruned, redactor(CheckInput(pruned.before)))]


def test_a_removed_text_is_marked_where_its_words_moved_on():
    said = "The cause is in `release_lock`, which worker.py never calls. Let me write the fix now."
    records = [user("Go."), *exchange("a", "Write", {"path": "a.py", "content": words(900)}, "ok", text=said)]
    marked = marks_of([*records, *work(2, 3)[1:]], "balanced", 600)[1]
    assert [text.strip() for text, is_kept in marked if is_kept] == [said.partition(" Let me")[0]]
    assert "path: a.py" in marked[-1].text


def test_a_shortened_text_is_its_original_in_kept_and_cut_stretches():
    printed = "item 1\n" * 200
    records = [user("Go."), *exchange("a", "Bash", {"command": "ls"}, printed), *work(3, 3)[1:]]
    assert marks_of(records, "prune-old-observations:max_length=14")[2] == [(printed[:14], True), (printed[14:], False)]


def test_a_cut_through_a_credential_does_not_show_the_rest_of_it():
    records = [user("Go."), *exchange("a", "Bash", {"command": "env"}, f"{GITHUB} {words(300)}"), *work(3, 3)[1:]]
    assert marks_of(records, "prune-old-observations:max_length=10")[2] == []


@pytest.mark.parametrize(("flags", "is_said"), [(["--dry-run"], True), (["-o", "out.jsonl"], False)])
def test_the_commands_page_says_whether_it_was_a_dry_run(flags, is_said):
    run("prune", write(long_session()), "--html", "page.html", *flags)
    assert ("dry run" in Path("page.html").read_text()) == is_said


def shown_ids(tab):
    return tab.locator(SHOWN).evaluate_all("rows => rows.map(row => row.id)")


def two_tasks():
    reads = calls(("Read", {"path": "kiln.py"}, "the red glaze\nglaze, red"), ("Bash", {"command": "make"}, words(300)))
    return [user("Look."), assistant("Seen."), user("Go."), *reads, assistant("Built.")]


def test_a_file_or_a_command_lists_its_calls_and_they_add_up_to_its_line(show):
    tab = show(page_of(two_tasks()))
    report = inspect(Context(load("t.jsonl")))
    for name, totals, ids in [
        ("kiln.py", report.by_file, "45"),
        ("make", report.by_command, "67"),
        ("Bash", report.by_tool, "67"),
    ]:
        tab.get_by_role("button", name=name).click()
        assert shown_ids(tab) == [f"m{number}" for number in ids]
        assert tab.locator("output").text_content().endswith(f" {totals[name]:,} tokens")


def test_search_finds_a_phrase_and_a_files_name_and_steps_through_the_matches(show):
    tab = show(page_of(two_tasks()))
    search = tab.get_by_label("Search the messages")
    for query, ids in [("glaze red", ["m5"]), ('"glaze red"', []), ('"red glaze"', ["m5"]), ("kiln.py", ["m4", "m5"])]:
        search.fill(query)
        assert shown_ids(tab) == ids
    search.fill("glaze")
    search.press("Enter")
    for key, position in [("n", 0), ("n", 1), ("N", 0)]:
        tab.keyboard.press(key)
        expect(tab.locator("#m5 pre mark").nth(position)).to_have_class("current")


def test_tasks_sort_and_link_to_request_and_answer_and_back_restores_the_search(show):
    tab = show(page_of(two_tasks()))
    tab.get_by_role("button", name="tokens").click()
    links = tab.locator(".tasks tr[data-from] a").evaluate_all("links => links.map(link => link.hash)")
    assert links == ["#m3", "#m8", "#m1", "#m2"]
    tab.get_by_label("Search the messages").fill("glaze")
    tab.get_by_label("heaviest first").check()
    tab.get_by_title("The answer").first.click()
    expect(tab.locator(SHOWN)).to_have_count(8)
    tab.go_back()
    expect(tab.locator(SHOWN)).to_have_count(1)
    expect(tab.get_by_label("heaviest first")).to_be_checked()


def test_on_a_phone_a_link_shows_its_row_and_a_request_can_be_read(show):
    tab = show(page_of([user("Weigh the clay of every batch on the east shelf, then glaze it."), *two_tasks()[1:]]))
    tab.set_viewport_size({"width": 375, "height": 300})
    request = tab.locator(".tasks tr[data-from] td:last-child").first
    assert request.evaluate("cell => cell.scrollWidth <= cell.clientWidth && cell.clientWidth > 300")
    tab.get_by_title("The answer").first.click()
    box = tab.locator("#m2 summary").bounding_box()
    on_top = "([x, y]) => document.elementFromPoint(x, y).closest('details')?.id"
    assert tab.evaluate(on_top, [box["x"] + 20, box["y"] + 5]) == "m2"


def test_links_lead_to_the_error_and_to_the_message_with_the_credential(show):
    failed = exchange("1", "Bash", {"command": "make"}, "Error: no rule", text=words(200))
    records = [user("Go."), *failed, *exchange("2", "Bash", {"command": "env"}, f"TOKEN={GITHUB}"), assistant("Done.")]
    tab = show(page_of(json.dumps(records, indent=2).encode()))
    assert tab.locator(".figures div", has_text="Errors").get_by_role("link").get_attribute("href") == "#m3"
    assert tab.locator("#findings li", has_text="secret").get_by_role("link").get_attribute("href") == "#m5"


def test_the_chart_gives_the_command_that_prints_a_compacted_message(show):
    log = ClaudeLog().work(1)
    log.compact("A summary.")
    tab = show(page_of(log.bytes()))
    tab.locator("rect.column").nth(2).click()
    assert "BODY_0a line 3" in run(*shlex.split(tab.locator("#compacted code").text_content())[1:]).out


def test_a_removed_step_links_to_the_note_on_it(show):
    chosen = settings_for("balanced", budget=1500, dry_run=True)
    tab = show(prune_page(prune_conversation(load(SAMPLES / "session.jsonl"), chosen), chosen))
    tab.locator("[data-cut=removed][data-kind=result]").get_by_role("link", name="marker").last.click()
    assert "this call: memcli show " in tab.locator("details[open] .note").inner_text()


def test_a_result_that_only_takes_a_note_is_not_called_shortened(show):
    chosen = settings_for("keep-last-n-steps:n=2", dry_run=True)
    records = [user("Go."), *exchange("a", "Bash", {"command": "ls"}, words(900), text="First."), *work(1, 3)[1:]]
    tab = show(prune_page(prune_conversation(load(write(records)), chosen), chosen))
    host = tab.locator("[data-cut=shortened]")
    assert host.locator("summary b").text_content() == "extended:"
    assert host.locator("pre del, pre .kept").count() == 0
    assert host.locator("pre ~ .note").text_content().startswith("[1 step removed before this call")
    # The result is the heaviest message of that step, but its call changes first.
    assert tab.locator(".figures").get_by_role("link").get_attribute("href") == "#m2"
