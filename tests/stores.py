"""A pytest plug-in with the fixtures that run a test on each kind of store.

PostgreSQL is a real server, which the tests start in a scratch folder and which listens only on a socket there.
"""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pytest

PASSWORD = "s3cret-of-the-tests"
_SCHEMAS = count()


def _programs():
    """The folder of the server's programs. Debian keeps them off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
    return Path(found[-1]).resolve().parent if found else None


class Server:
    def __init__(self, folder):
        self.folder, self.is_running = folder, False
        self.url = f"postgresql://tester:{PASSWORD}@{quote(str(folder), safe='')}/postgres"
        self._user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
            shutil.chown(folder / "password", self._user)
        self._run("initdb", "-U", "tester", "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-locale", "-N")
        with (folder / "data/postgresql.conf").open("a") as file:
            file.write(f"listen_addresses = ''\nunix_socket_directories = '{folder}'\nfsync = off\n")

    def start(self):
        if not self.is_running:
            self._run("pg_ctl", "start", "--wait", "--log", "log")
            self.is_running = True

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash."""
        if self.is_running:
            self._run("pg_ctl", "stop", "--wait", "--mode", mode)
            self.is_running = False

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def _run(self, program, *arguments):
        command = [_programs() / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, env={}, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


class StoreUnderTest(NamedTuple):
    url: str | None
    """What MEMCLI_STORE is set to. None for SQLite."""
    server: Server | None

    def restart(self):
        """SQLite has nothing to restart."""
        if self.server:
            self.server.restart()


@pytest.fixture(scope="session")
def postgres_server():
    from tests.support import require

    require(_programs(), "PostgreSQL's server")
    # pytest's own folders are closed to other users, and too long for the name of a socket.
    with tempfile.TemporaryDirectory(prefix="memcli-pg-") as folder:
        server = Server(Path(folder))
        try:
            yield server
        finally:
            server.stop("immediate")


@pytest.fixture
def shared_store(postgres_server, scratch, monkeypatch):
    """Sets MEMCLI_STORE to an empty store in PostgreSQL. A test may stop the server, and need not start it again."""
    from memcli.memory.postgres_server import close_pools

    postgres_server.start()
    url = f"{postgres_server.url}?schema=test_{next(_SCHEMAS)}"
    monkeypatch.setenv("MEMCLI_STORE", url)
    yield StoreUnderTest(url, postgres_server)
    close_pools()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def any_store(request):
    return request.getfixturevalue("shared_store") if request.param == "postgres" else StoreUnderTest(None, None)
