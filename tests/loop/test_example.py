import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_docs import blocks


@pytest.mark.slow
def test_the_manuals_agent_learns_uses_corrects_and_erases(any_store):
    (code,) = blocks("docs/users.md", "python")
    Path("example.py").write_text(code)
    done = subprocess.run([sys.executable, "-W", "error", "example.py"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
