"""What a query matches, and in which order."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcli import recall
from memcli.analysis.tokens import Tokens
from memcli.errors import UsageError
from tests.support import SAMPLES, assistant, exchange, run, user, write

TEXTS = [
    "The deployment failed twice",
    "call parseHttpHeader first",
    "set retry_limit in src/net/client.py",
    "Le café de Zoë est fermé",
    "数据库迁移已经完成",
    "サーバーを再起動しました",
    "Сервер перезапущен",
    "hosted on github",
    "fixed in 4f9a2c7be1d0",
    "the authentication middleware",
    "Die Datenbankmigration läuft",
    "Сборка завершилась ошибкой",
]


def lines(query, path="t.jsonl", **options):
    return [hit.line for hit in recall(query, [path], **options)]


@pytest.mark.parametrize(
    ("query", "line"),
    [
        ("deploying", 1),
        ("deplyoment", 1),
        ("parse_http_header", 2),
        ("http header", 2),
        ("parsehttpheader", 2),
        ("retryLimit", 3),
        ("net/client.py", 3),
        ("cafe zoe", 4),
        ("FERME\u0301", 4),
        ("迁移", 5),
        ("库", 5),
        ("再起動", 6),
        ("перезапущин", 7),
        ("GitHub", 8),
        ("iMddleware", 10),
        ("MMiddleware", 10),
        ("4f9a2c7", 9),
        ("auth", 10),
        ("midlewore", 10),
        ("migration", 11),
        ("bank", 11),
        ("ошибка", 12),
    ],
)
def test_finds_typos_stems_identifiers_accents_and_other_scripts(query, line):
    hits = recall(query, [write(map(user, TEXTS))])
    assert hits[0].line == line
    assert hits[0].matches


@pytest.mark.parametrize(
    "query", ["zxqv wlkjh", "", "  ", "?!*", "hostel qwzx vbnmk", "missing_client_zzq9", "天气预报"]
)
def test_nonsense_finds_nothing(query):
    assert lines(query, write(map(user, TEXTS))) == []


@pytest.mark.parametrize("noise", ['"', "AND OR NOT", "NEAR(", "*", "a:b", "^", "\0", "\ud800", "'; --", "x " * 9999])
def test_query_syntax_is_only_text(noise):
    assert lines(f"deployment {noise}", write(map(user, TEXTS)))[0] == 1


@given(st.text(st.characters(exclude_categories=()), max_size=30))
def test_any_text_can_be_stored_and_searched(text):
    path = write([user(f"anchor {text}")])
    assert lines(f"anchor {text}", path) == [1]


def test_what_was_said_outranks_any_number_of_newer_log_lines():
    logs = [m for n in range(1200) for m in exchange(f"c{n}", "sh", {}, f"deploy target check {n}")]
    assert lines("deploy target", write([user("Our deploy target is Fly"), *logs]))[0] == 1


def test_an_old_message_is_found_where_common_words_meet():
    filler = [user(f"{word} number {n}") for n in range(1100) for word in ("cache", "bucket")]
    assert lines("bucket cache", write([user("the cache of that bucket"), *filler]))[0] == 1


def test_a_typo_that_is_another_word_is_told_by_its_neighbours():
    decoys = [user(f"form {n} is a path to a session") for n in range(80)]
    path = write([*exchange("c", "sh", {}, "took the path from session data"), *decoys])
    assert lines("path form session", path)[0] == 2


def test_a_phrase_with_a_typo_may_hold_an_identifier():
    decoys = [user(f"a summary of the project, export {n} and its interface") for n in range(80)]
    path = write([*exchange("c", "sh", {}, "export interface ProjectSummary"), *decoys])
    assert lines("export interfacce ProjectSummary", path)[0] == 2


def test_the_newer_of_equal_matches_wins_and_a_question_does_not():
    said = [
        "the deploy target is Netlify",
        "the deploy target is now Cloudflare Pages, at last",
        "which deploy target?",
    ]
    assert lines("deploy target", write(map(user, said))) == [2, 1, 3]


def test_recorded_times_decide_which_is_newer():
    for name, day in (("a.jsonl", 9), ("b.jsonl", 1)):
        record = {
            "type": "user",
            "uuid": name,
            "parentUuid": None,
            "message": user(f"region {name}"),
            "timestamp": f"2026-03-0{day}T10:00:00Z",
        }
        write([record], name)
    assert [Path(hit.source).name for hit in recall("region", ".")] == ["a.jsonl", "b.jsonl"]
    assert [Path(hit.source).name for hit in recall("region", ".", since="2026-03-05")] == ["a.jsonl"]


def test_copies_collapse_into_the_newest():
    (hit,) = recall("refused", [write([assistant("Connection refused")] * 3)])
    assert (hit.line, hit.copies) == (3, 3)


def test_a_long_result_gives_the_passage_that_matches():
    log = "\n".join("checksum mismatch in ledger" if n == 1500 else f"step {n} ok" for n in range(3000))
    (hit,) = recall("ledger checksum", [write(exchange("c", "Bash", {"command": "make"}, log))])
    assert len(hit.text) <= 1500
    assert [hit.text[start:end] for start, end in hit.matches] == ["checksum", "ledger"]
    assert (hit.line, hit.role, hit.tool) == (2, "tool", "Bash")


def test_filters():
    write(
        [user("ledger one"), *exchange("c", "Grep", {"pattern": "a\nledger"}, "ledger three"), assistant("ledger four")]
    )
    assert lines("ledger", role="user") == [1]
    assert sorted(lines("ledger", tool="grep")) == [2, 3]
    assert sorted(lines("ledger", kind=["result", "reply"])) == [3, 4]
    assert lines("ledger", tag="any") == []
    with pytest.raises(UsageError, match="unknown role 'human'"):
        lines("ledger", role="human")


@pytest.mark.parametrize("budget", [90, 200, 700])
def test_hits_fit_a_budget(budget):
    hits = recall("tide station", [SAMPLES / "session.jsonl"], budget=budget)
    assert hits
    assert Tokens().of_text("\n".join(hit.to_prompt() for hit in hits)) <= budget


def test_a_scorer_replaces_the_ranking():
    write(map(user, ["short", "a much longer one", "left out"]))
    assert lines("anything", scorer=lambda query, text: 0 if "out" in text else len(text)) == [2, 1]


def test_the_command_shows_file_line_and_a_snippet():
    out = run("recall", "deplyo target", SAMPLES / "session.jsonl", "-k", 1).out
    assert "session.jsonl:" in out
    assert "Cloudflare Pages" in " ".join(out.split())


def test_the_command_highlights_and_keeps_escapes_inert(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = run("recall", "ledger", write([user("\x1b[2J[bold] ledger")])).out
    assert "\\x1b[2J[bold] \x1b[33m\x1b[1mledger\x1b[0m" in out


def test_the_command_reads_a_pipe_and_exits_1_on_nothing():
    piped = json.dumps(user("the ledger")).encode()
    (hit,) = run("recall", "ledger", "-", "--json", stdin=piped).json["hits"]
    assert hit.items() >= {"text": "the ledger", "source": "-", "line": 1, "ref": None}.items()
    assert (
        run("recall", "ledger", "-", "--json", stdin=piped.replace(b"ledger", b"harbor"), status=1).json["hits"] == []
    )
