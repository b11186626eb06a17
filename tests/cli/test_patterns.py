import pytest

from memcli.errors import UsageError
from memcli.system import patterns


def test_a_pattern_that_backtracks_without_end_is_named(monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS", 0.2)
    has_match = patterns.searcher(r"(a|aa)+$", "pin")
    assert (has_match("baa"), has_match("aab")) == (True, False)
    with pytest.raises(UsageError, match=r"the pin '\(a\|aa\)\+\$' takes too long"):
        has_match("a" * 200 + "b")
