import subprocess
import sys

import pytest
import tiktoken

import memcli
from memcli.analysis.context import Context
from memcli.analysis.tokens import Tokens, encoding_for
from memcli.formats.table import FORMATS
from tests.pruning.generated import ODD_TEXTS
from tests.support import SAMPLES, SHARED, exchange, require, user, write


@pytest.fixture
def vocabularies(monkeypatch):
    require((SHARED / "tiktoken-cache").is_dir(), "the shared tiktoken vocabularies")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(SHARED / "tiktoken-cache"))


@pytest.mark.parametrize("encoding", ["o200k_base", "cl100k_base", "o200k_harmony"])
def test_counts_equal_tiktokens(encoding, vocabularies):
    real = sorted(path for path in (SHARED / "corpus").glob("*/*.jsonl") if path.parent.name in FORMATS)
    paths = [SAMPLES / "session.jsonl", *real[::8]]
    texts = [*ODD_TEXTS, "", "half \ud83d of a pair", " " * 500, "a" * 3000]
    texts += [part.text for path in paths for t in memcli.load_all(path) for m in t.messages for part in m.parts]
    reference = tiktoken.get_encoding(encoding)
    assert len(texts) > 1000
    assert Tokens(encoding).of_texts(texts) == [len(reference.encode_ordinary(text)) for text in texts]


def test_without_toktok_tiktoken_counts_and_survives_a_million_spaces(vocabularies):
    texts = '[" " * 1_000_000, "half \\ud83d of a pair", "hello world"]'
    code = "import sys; sys.modules['toktok'] = None\nfrom memcli.analysis.tokens import Tokens\n"
    code += f"print(*Tokens().of_texts({texts}))"
    spaces, *others = map(
        int, subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split()
    )
    assert 1000 < spaces < 100_000
    assert others == Tokens().of_texts(["half \ud83d of a pair", "hello world"])


def test_gpt_oss_needs_no_download(monkeypatch):
    monkeypatch.delattr(tiktoken, "get_encoding")
    assert Tokens(encoding_for("openai/gpt-oss-120b")).of_text("hello world") == 2


def test_a_million_spaces_are_counted():
    assert 1000 < Tokens().of_text(" " * 1_000_000) < 100_000


def test_a_message_costs_its_text_its_tool_names_and_its_framing():
    context = Context(memcli.load(write([user("hello world"), *exchange("a", "search", {}, "hello")])))
    assert list(context.sizes.values()) == [4 + 2, 4 + 1 + 1, 4 + 1]


@pytest.mark.parametrize(
    ("model", "tokenizer", "expected"),
    [
        ("gpt-4", None, "cl100k_base"),
        ("openai/gpt-4o", None, "o200k_base"),
        ("claude-opus-4-5", None, "o200k_base"),
        ("gpt-4o", "cl100k_base", "cl100k_base"),
    ],
)
def test_the_encoding_follows_the_flags(model, tokenizer, expected):
    assert encoding_for(model, tokenizer) == expected


def test_an_unknown_tokenizer_lists_the_known_ones():
    with pytest.raises(memcli.UsageError, match="o200k_base"):
        Tokens("o200").of_text("x")
