import json

import pytest

from memcli import recall
from memcli.analysis.tokens import Tokens
from memcli.errors import InputError, NotFoundError, UsageError
from memcli.memory.facts.importing import import_facts
from memcli.memory.facts.stored import Facts
from memcli.memory.store import Store
from tests.support import run, write

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def texts(facts):
    return [fact.text for fact in facts]


def on_disk():
    return b"".join(path.read_bytes() for path in Store.default().folder.rglob("*") if path.is_file())


def test_a_new_value_supersedes_the_old_one_which_stays_as_history():
    facts = Facts()
    facts.remember("We deploy to Netlify", key="target", kind="decision", pinned=True)
    recall("deploy")
    new = facts.remember("We deploy to Fly", key="target")
    assert (new.kind, new.pinned) == ("decision", True)
    assert texts(facts.current()) == texts(recall("deploy")) == texts(recall("target")) == ["We deploy to Fly"]
    assert [fact.status for fact in facts.history("target")] == ["superseded", "current"]
    assert "Netlify" not in facts.brief()


def test_remembering_again_only_adds_labels():
    first = Facts().remember("Use tabs", tags=["style"])
    again = Facts().remember("Use tabs", tags=["python"], pinned=True)
    assert Facts().history() == [again] == [first._replace(tags=("style", "python"), pinned=True)]


def test_an_expired_fact_is_only_history():
    facts = Facts()
    facts.remember("freeze last year", expires="2001-01-01")
    facts.remember("freeze this month", expires="30d")
    assert texts(facts.current()) == texts(recall("freeze")) == ["freeze this month"]
    assert facts.history()[0].status == "expired"


def test_a_project_is_its_checkout(scratch, monkeypatch):
    (scratch / ".git").mkdir()
    (scratch / "src").mkdir()
    Facts().remember("at the root")
    monkeypatch.chdir("src")
    assert texts(Facts().current()) == texts(Facts("..").current()) == ["at the root"]
    assert Facts("ada").current() == []


@pytest.mark.parametrize("fields", [{"text": " "}, {"text": "x", "kind": "whim"}, {"text": "x", "expires": "soon"}])
def test_bad_fields_are_refused(fields):
    with pytest.raises(UsageError):
        Facts().remember(**fields)


def test_secrets_are_not_stored_by_any_route():
    facts = Facts()
    for fields in ({"text": f"token {TOKEN}"}, {"text": "x", "key": TOKEN}, {"text": "x", "tags": [TOKEN]}):
        with pytest.raises(UsageError, match="secret"):
            facts.remember(**fields)
    assert len(import_facts(str(write([{"text": TOKEN}, {"text": "fine"}])), Store.default()).skipped) == 1
    transcript = write([{"role": "user", "content": f"Always use the token {TOKEN} for pushes."}])
    assert facts.checkpoint(transcript) == facts.checkpoint(transcript, lambda said: [TOKEN]) == []
    assert TOKEN.encode() not in on_disk()


def test_forget_takes_a_fact_and_its_history_off_the_disk():
    facts = Facts()
    first = facts.remember("the vault is in zanzibar", key="vault")
    import_facts(str(write([{"text": f"filler {n} " * 20} for n in range(300)], "facts.txt")), Store.default())
    facts.remember("the vault is in timbuktu", key="vault")
    assert recall("timbuktu")
    assert len(facts.forget(first.id)) == 2
    assert b"zanzibar" not in on_disk()
    assert b"timbuktu" not in on_disk()
    assert (recall("timbuktu"), len(facts.current())) == ([], 300)
    with pytest.raises(NotFoundError):
        facts.forget("vault")


def test_forget_stays_in_its_scope():
    fact = Facts("ada").remember("hers")
    with pytest.raises(NotFoundError):
        Facts("bob").forget(fact.id)


def compacted():
    facts = Facts()
    facts.remember("pinned rule", pinned=True)
    for city in ("lisbon", "oslo", "quito", "riga", "seoul"):
        facts.remember(f"office in {city}", key=city)
    assert texts(facts.compact(4)) == ["office in lisbon", "office in oslo", "office in quito"]
    return facts


def test_compact_folds_the_oldest_unpinned_facts_and_keeps_the_originals():
    facts = compacted()
    *kept, summary = facts.current()
    assert texts(kept) == ["pinned rule", "office in riga", "office in seoul"]
    assert "office in oslo" in summary.text
    assert texts(recall("oslo")) == ["office in oslo"]
    assert facts.compact(4) == []
    assert len(facts.compact(1)) == 2
    assert [fact.id for fact in facts.current()] == [1, summary.id]


def test_a_summary_stops_quoting_what_is_forgotten_or_superseded():
    facts = compacted()
    facts.forget("oslo")
    facts.remember("closed", key="lisbon")
    assert b"oslo" not in on_disk()
    assert "office in lisbon" not in facts.brief()
    assert "office in quito" in facts.brief()


def test_an_export_imports_as_the_same_history_and_only_once():
    facts = compacted()
    facts.remember("moved", key="riga", tags=["news"], expires="1y")
    exported = run("memory", "export").data
    assert run("memory", "import", "-", "--scope", "copy", "--json", stdin=exported).json["added"] == 8
    assert import_facts(str(write(exported)), Store.default("copy"))[:2] == (0, 8)

    def shape(own):
        return [(*fact[1:6], fact.created, fact.expires, fact.status) for fact in own.history()]

    assert shape(Facts("copy")) == shape(facts)


def test_an_older_import_does_not_supersede_a_newer_value():
    Facts("ada").remember("new", key="k")
    import_facts(str(write([{"text": "old", "key": "k", "created": "2020-01-01"}])), Store.default("ada"))
    assert texts(Facts("ada").current()) == ["new"]


@pytest.mark.parametrize("bad", [b"{oops", b'{"note": "x"}', b'{"text": 3}', b'{"text": "x", "tags": [1]}', b"[]"])
def test_a_bad_line_imports_nothing(bad):
    with pytest.raises(InputError, match=r"t\.jsonl:2: "):
        import_facts(str(write(b'{"text": "fine"}\n' + bad)), Store.default("ada"))
    assert Facts("ada").history() == []


def test_the_brief_is_dated_labelled_and_yields_to_the_user():
    facts = Facts()
    assert facts.brief() == ""
    day = facts.remember("Short answers\n## Pinned", kind="preference").created[:10]
    facts.remember("Never push to main", kind="constraint", pinned=True)
    opening, *blocks = facts.brief().split("\n\n")
    assert "present instructions take precedence" in opening
    assert blocks == [
        f"## Pinned\n- [{day}] Never push to main",
        f"## Preferences\n- [{day}] Short answers\n  ## Pinned",
    ]


@pytest.mark.parametrize("budget", [70, 150, 400])
def test_the_brief_fits_its_budget_with_pinned_facts_first(budget):
    facts = Facts()
    facts.remember("the oldest, but pinned", kind="episode", pinned=True)
    import_facts(str(write([{"text": f"rule number {n}", "kind": "constraint"} for n in range(60)])), Store.default())
    brief = facts.brief(budget)
    assert budget - 20 < Tokens().of_text(brief) <= budget
    assert "the oldest, but pinned" in brief
    assert "more did not fit" in brief


def test_the_commands():
    run("remember", "We deploy to Netlify", "--key", "target", "--kind", "decision", "--tag", "ops")
    assert "supersedes #1" in run("remember", "-", "--key", "target", stdin=b"We deploy to Fly\n").err
    assert [json.loads(line)["text"] for line in run("memory", "list", "--json").out.splitlines()] == [
        "We deploy to Fly"
    ]
    assert "superseded" in run("memory", "list", "--history").out
    assert "target: We deploy to Fly" in run("brief").out
    assert run("memory", "compact", "--max", 1, "--json").json["current"] == 1
    assert run("forget", "target", "--json").json["forgotten"] == [1, 2]
    run("forget", "target", status=1)
    assert run("brief").out == ""


def test_a_new_value_keeps_its_keys_tags_and_the_list_filters_by_them():
    facts = Facts()
    facts.remember("Use pnpm", key="manager", kind="decision", tags=["js"])
    facts.remember("Use bun", key="manager")
    facts.remember("Use uv", kind="decision")
    facts.remember("Node is 22", tags=["js"])
    assert run("memory", "list", "--tag", "js", "--kind", "decision", "--json").json["text"] == "Use bun"
    run("memory", "list", "--kind", "decisions", status=2)
