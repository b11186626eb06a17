import shutil
from pathlib import Path

import pytest

from memcli.analysis.context import Context
from memcli.operations.inspect import inspect
from memcli.reading import load
from memcli.render.html.pages import inspect_page
from tests.check.support import GITHUB, PASSWORD, calls, claude_code, words
from tests.support import SAMPLES, assistant, require, run, user, write

HOSTILE = '</pre></script><script>document.title="ran"</script><img src="pixel.png" onerror="alert(1)">{{ 7*7 }}'
SHOWN = "#list > details:not([hidden])"


def page_of(records):
    context = Context(load(write(records), history=True))
    return inspect_page(inspect(context), context)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    require(program, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def show(browser):
    """Opens a page. It must log no error and ask for nothing but itself."""
    tab, events = browser.new_page(), []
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
    tab.get_by_label("cuts only").check()
    reasons = tab.locator(f"{SHOWN} summary > :nth-child(5)").all_text_contents()
    assert reasons == [f"{edit['action']}: {edit['reason']}" for edit in edits]
    assert reasons


def test_a_page_holds_no_part_of_a_credential():
    texts = [f"{'a' * length} {GITHUB}" for length in (140, 19_980)]
    failure = ("Bash", {"command": f"mysql -p{PASSWORD}"}, f"Error: {texts[0]}")
    page = page_of([*map(user, texts), assistant(f"password={PASSWORD}"), *calls(failure)])
    assert GITHUB[:8] not in page
    assert PASSWORD not in page


def test_a_page_is_of_one_conversation():
    dataset = write([{"messages": [user("Hello.")]}] * 2)
    assert "holds several" in run("inspect", dataset, "--html", "page.html", status=2).err
    assert not Path("page.html").exists()
