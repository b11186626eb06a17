"""Whose run it is, where the context leaves a doubt, and which versions of a framework will do."""

import importlib
import sys
from importlib import metadata
from uuid import UUID

import pytest

from memcli import Pruner, UsageError
from memcli.integrations.runs import Runs
from memcli.integrations.versions import OLDEST, require
from tests.support import ROOT


def scope_for(*holders, **options):
    return Runs(Pruner(4000, **options), None).pruner_for(None, *holders).scope


@pytest.mark.parametrize(
    ("holders", "scope"),
    [
        ([{"user_id": UUID(int=1)}], "00000000-0000-0000-0000-000000000001"),
        ([{"user_id": 0}], "0"),
        ([{"scope": {"type": "http"}, "user_id": "ada"}], "ada"),
        ([{"scope": None, "user_id": "ada"}, {"user_id": "ada"}], "ada"),
        ([None, "text", {"thread_id": "1"}], None),
    ],
)
def test_the_user_is_found(holders, scope):
    assert scope_for(*holders) == scope


@pytest.mark.parametrize(
    "holders",
    [
        [{"user_id": None}],
        [{"user_id": " "}],
        [{"user_id": object()}],
        [{"user_id": "."}],
        [{"scope": "read write", "user_id": "ada"}],
        [{"user_id": "ada"}, {"user_id": "bob"}],
    ],
)
def test_a_doubt_is_a_warning_and_with_facts_an_error(holders):
    with pytest.warns(RuntimeWarning, match="pass scope="):
        assert scope_for(*holders) is None
    with pytest.raises(UsageError, match="pass scope="):
        scope_for(*holders, facts=True)


def test_with_facts_no_run_falls_into_a_scope_that_others_share():
    with pytest.raises(UsageError, match="the run has no user_id"):
        scope_for({"customer_id": 7}, facts=True)
    with pytest.raises(UsageError, match="the Pruner has another scope"):
        scope_for({"user_id": "bob"}, scope="ada", facts=True)
    assert scope_for({"user_id": "ada"}, scope="ada", facts=True) == scope_for(None, scope="ada", facts=True) == "ada"


def test_a_name_in_place_of_a_function_is_refused():
    with pytest.raises(UsageError, match="give a fixed scope to the Pruner"):
        Runs(Pruner(4000), "ada")


@pytest.mark.parametrize(
    ("module", "package", "older"),
    [
        ("langchain", "langchain", "0.3.30"),
        ("openai_agents", "openai-agents", "0.8.3"),
        ("pydantic_ai", "pydantic-ai-slim", "2.9.1"),
    ],
)
def test_an_older_framework_is_refused_at_import(module, package, older, monkeypatch):
    monkeypatch.delitem(sys.modules, f"memcli.integrations.{module}", raising=False)
    monkeypatch.setattr(metadata, "version", {package: older}.get)
    with pytest.raises(ImportError, match=f"needs {package} {OLDEST[package]} or later, and {older} is installed"):
        importlib.import_module(f"memcli.integrations.{module}")
    monkeypatch.setattr(metadata, "version", OLDEST.get)
    require(package)
    assert f"| `{package}` {OLDEST[package]} |" in (ROOT / "docs/agent-loops.md").read_text(encoding="utf-8")
