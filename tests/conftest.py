import gc
import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# No framework may send traces. Some read these only once, when they are imported.
os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1")

SLOW_MODULES = (
    "test_corpus.py",
    "test_real_files.py",
    "test_live_context.py",
    "test_resuming.py",
    "test_install.py",
    "test_in_clients.py",
)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test gets its own home, store and working folder, so that none can touch real agent logs."""
    for name in [name for name in os.environ if name.startswith(("MEMCLI_", "XDG_", "PI_"))]:
        monkeypatch.delenv(name)
    home, work = tmp_path / "home", tmp_path / "work"
    home.mkdir()
    work.mkdir()
    folders = {
        "HOME": "",
        "USERPROFILE": "",
        "CLAUDE_CONFIG_DIR": ".claude",
        "CODEX_HOME": ".codex",
        "MEMCLI_HOME": "store",
    }
    for name, folder in folders.items():
        monkeypatch.setenv(name, str(home / folder))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(work)
    return work


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name in SLOW_MODULES or "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """The frameworks that are imported by now are a great many objects, which the collector would scan often."""
    gc.freeze()
    gc.set_threshold(50_000)
