import pytest
from rich.cells import cell_len

from memcli.analysis.context import Context
from memcli.analysis.cost import cost_of
from memcli.analysis.previews import preview
from memcli.operations.inspect import inspect
from memcli.reading import load
from memcli.render.figures import figures
from memcli.render.inspection import summary_lines
from memcli.render.message_table import MessageTable
from tests.check.support import calls
from tests.support import SAMPLES, assistant, run, user, write

SESSION = SAMPLES / "session.jsonl"


def report_of(path, **options):
    return inspect(Context(load(path)), **options)


def screen(report, width):
    table = MessageTable(report.rows, width)
    lines = [*summary_lines(report, width), table.header(), *table.lines(report.rows)]
    return ["".join(text for text, _ in line).rstrip() for line in lines]


def test_the_json_adds_up():
    report = run("inspect", SESSION, "--json", "--window", "200k").json
    tokens = report["tokens"]
    assert sum(message["tokens"] for message in report["messages"]) == tokens["context"]
    assert sum(tokens["by_kind"].values()) == sum(tokens["by_importance"].values()) == tokens["context"]
    assert tokens["pressure"] == pytest.approx(tokens["provider_estimate"] / 200_000, abs=1e-4)
    assert all(message["reasons"] for message in report["messages"])
    assert "noise" in {finding["rule"] for finding in report["findings"]}


def test_top_lists_the_heaviest():
    heaviest = sorted((row.tokens for row in report_of(SESSION).rows), reverse=True)[:2]
    listed = run("inspect", SESSION, "--top", "2").out.partition("preview\n")[2].splitlines()
    assert all(f" {tokens:,} " in line for tokens, line in zip(heaviest, listed, strict=True))


def test_inspect_loads_none_of_the_slow_libraries(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = run("inspect", SESSION, "--json").err
    assert "orjson" in imported
    assert [name for name in ("detect_secrets", "genai_prices", "jinja2") if name in imported] == []


@pytest.mark.parametrize("width", [80, 100, 200])
def test_every_line_fits_and_text_stays_inert(width):
    reads = [("a_tool_with_a_very_long_name", {"path": "dir/" * 60 + "x.py"}, "漢字\x1b]0;title\x07" * 99)] * 1000
    lines = screen(report_of(write([user("Go."), *calls(*reads)]), window=1000), width)
    assert max(map(cell_len, lines)) <= width
    assert not any("\x1b" in line or "\x07" in line for line in lines)


def test_at_80_columns_a_reason_keeps_its_step_and_a_path_its_name():
    path = "/a/very/long/folder/name/that/does/not/fit/main.py"
    steps = calls(("Read", {"path": path}, "old"), ("Edit", {"path": path}, "ok"))
    lines = screen(report_of(write([user("Go."), *steps, *[assistant(str(n)) for n in range(4)]])), 80)
    row = next(line for line in reversed(lines) if "call Read" in line)
    assert "changed at 3" in row
    assert row.endswith("/main.py")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Chunk ID: 1f\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nclean\n", "clean"),
        ("Chunk ID: 1f\nProcess exited with code 2\nOriginal token count: 3\nOutput:\nno file", "exit 2: no file"),
        ("<returncode>0</returncode>\n<output>\n</output>", "(no text)"),
        ("     1→import os\n", "import os"),
        ("12 tests\npassed", "12 tests passed"),
    ],
)
def test_a_preview_starts_past_the_wrapper(text, expected):
    assert preview(text) == expected


def billed(model, **usage):
    return {**assistant("Done."), "model": model, "usage": usage}


def cost_figure(*replies):
    transcript = load(write([user("Go."), *replies]))
    report = inspect(Context(transcript), cost=cost_of(transcript))
    return next(figure for figure in figures(report) if figure.label == "Cost")


def test_cached_input_is_priced_at_its_own_rate():
    # Dollars for a million tokens: 2.50 for input, 1.25 for cached input and 10 for output.
    cached = {"cached_tokens": 1_000_000}
    reply = billed(
        "gpt-4o-2024-08-06", prompt_tokens=2_000_000, completion_tokens=100_000, prompt_tokens_details=cached
    )
    assert run("inspect", write([user("Go."), reply]), "--cost", "--json").json["cost"]["usd"] == 4.75


def test_a_cost_that_is_not_known_is_never_zero():
    unknown = billed("home-made", prompt_tokens=5, completion_tokens=5)
    known = billed("openai/gpt-4o-2024-08-06", prompt_tokens=1_000_000, completion_tokens=0)
    assert cost_figure(assistant("Done."))[1:3] == ("unknown", "no usage is recorded")
    assert cost_figure(unknown).value == "unknown"
    assert cost_figure(known, unknown)[1:3] == ("at least $2.50", "no price for the model: home-made")
