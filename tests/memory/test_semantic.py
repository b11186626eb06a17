"""Search by meaning, with the real model."""

import os
from pathlib import Path

import pytest

from memcli import recall
from memcli.errors import UsageError
from memcli.memory.facts.stored import Facts
from memcli.memory.search import semantic
from memcli.operations.recall import DEFAULT_MODEL
from tests.support import ROOT, SAMPLES, require, run, user, write

TARGET = "the deploy target changed to Cloudflare Pages"
OTHERS = ["I prefer tabs over spaces", "the unit tests pass now", "lunch is at noon", "rename the helper function"]


@pytest.fixture(scope="module")
def hub_cache():
    return os.environ.get("TEST_MODELS_DIR") or str(ROOT / ".cache/models")


@pytest.fixture
def model(hub_cache):
    """The model's folder. It is downloaded once."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        for name in ("onnx/model.onnx", "tokenizer.json"):
            path = try_to_load_from_cache(DEFAULT_MODEL, name, hub_cache)
            path = path or hf_hub_download(DEFAULT_MODEL, name, cache_dir=hub_cache)
    except Exception as error:
        require(False, f"the model {DEFAULT_MODEL}: {error}")
    return Path(path).parent


def test_meaning_finds_what_shares_no_word(model):
    path = write(map(user, [TARGET, *OTHERS]))
    assert recall("where do we ship to", path) == []
    assert recall("where do we ship to", path, semantic=model)[0].text == TARGET


def test_small_words_alone_make_no_likeness(model):
    path = write(map(user, [TARGET, "We do code review on GitHub", "We use pnpm", *OTHERS]))
    assert recall("where do we ship to", path, semantic=model)[0].text == TARGET


def test_words_still_count(model):
    hits = recall("deplyo target", SAMPLES / "session.jsonl", semantic=model, role="user")
    assert TARGET in hits[0].text


def test_vectors_are_cached(model, monkeypatch):
    for text in OTHERS:
        Facts().remember(text)
    recall("food", semantic=model)
    Facts().remember(TARGET)
    embedded, embed = [], semantic.Embedder.embed
    monkeypatch.setattr(semantic.Embedder, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    assert recall("food", semantic=model)[0].text == "lunch is at noon"
    assert embedded == [TARGET, "food"]


def test_the_command_takes_the_default_model_from_the_hubs_cache(model, hub_cache, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", hub_cache)
    path = write(map(user, [TARGET, *OTHERS]))
    assert run("recall", "where do we ship to", path, "--semantic", "--json").json["hits"][0]["text"] == TARGET


def test_a_folder_without_a_model_is_a_clear_error(scratch):
    with pytest.raises(UsageError, match=r"needs tokenizer\.json"):
        recall("x", write([user("x")]), semantic=scratch)
