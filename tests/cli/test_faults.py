"""Whatever goes wrong, no original, archived cut or fact is lost."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import memcli
from memcli.system.files import atomic_write
from tests.pruning.support import log, restored, work
from tests.support import MEMCLI, SAMPLES, jsonl, require, run, write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals, permissions and limits are those of POSIX")

ORIGINAL = jsonl(work())
STAGES = [
    "memcli.pruning.engine:verify",
    "memcli.memory.sqlite:_create",
    "memcli.memory.archive:put_cuts",
    "memcli.memory.archive:put_piece",
    "memcli.operations.prune_files:archive",
    "tempfile:mkstemp",
    "os:fsync",
    "os:replace",
]


@pytest.fixture
def earlier():
    """A store that already holds a prune and a fact. Calling the fixture checks that both are still there."""
    memcli.prune(memcli.load(write(work(3, 90), "earlier.jsonl"))).save("earlier.pruned.jsonl")
    memcli.Facts().remember("The staging host is kestrel")

    def check():
        assert restored("earlier.pruned.jsonl") == jsonl(work(3, 90))
        assert [fact.text for fact in memcli.Facts().current()] == ["The staging host is kestrel"]

    return check


def store():
    return Path(os.environ["MEMCLI_HOME"], "store.sqlite3")


def interrupted(event, stage, *arguments):
    script = Path(__file__).with_name("interrupted.py")
    return subprocess.run([sys.executable, script, event, stage, *map(str, arguments)], capture_output=True, text=True)


def unprivileged(*arguments):
    """Root ignores permissions, until it gives up the capability to."""
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    require(not drop or shutil.which("setpriv"), "setpriv")
    return subprocess.run([*drop, *MEMCLI, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("destination", [("-o", "out.jsonl"), ("--in-place",)], ids=["copy", "in-place"])
def test_killed_at_each_stage(stage, destination, earlier):
    path = write(ORIGINAL)
    assert interrupted("SIGKILL", stage, "prune", path, *destination).returncode == -9
    written = [file for file in (path, Path("out.jsonl")) if file.exists() and file.read_bytes() != ORIGINAL]
    assert len(written) == (stage == "os:replace")
    assert all(restored(file) == ORIGINAL for file in written)
    earlier()


@pytest.mark.parametrize(("event", "status"), [("SIGINT", 130), ("full", 2)])
def test_ctrl_c_or_a_full_disk_while_writing_leaves_nothing_behind(event, status):
    done = interrupted(event, "os:fsync", "prune", write(ORIGINAL), "--in-place")
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("t.jsonl", ORIGINAL)]


def test_a_store_with_no_room_to_grow_stops_the_prune(earlier):
    import resource

    limit = store().stat().st_size
    path = write([*work(1), *({"role": "assistant", "content": os.urandom(30_000).hex()} for _ in range(20))])
    before = path.read_bytes()
    done = subprocess.run(
        [*MEMCLI, "prune", path, "--budget", "50k", "--in-place"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "--no-archive" in done.stderr) == (2, True)
    assert path.read_bytes() == before
    earlier()


def test_standard_output_on_a_full_disk_is_an_error():
    require(Path("/dev/full").exists(), "/dev/full")
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*MEMCLI, "prune", write(ORIGINAL)], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_an_in_place_prune_refuses_a_file_that_has_grown():
    done = interrupted("append", "os:fsync", "prune", write(ORIGINAL), "--in-place")
    assert (done.returncode, "changed meanwhile" in done.stderr) == (2, True)
    assert Path("t.jsonl").read_bytes() == ORIGINAL + b'{"role": "user", "content": "typed meanwhile"}\n'


def test_the_next_write_removes_what_a_killed_one_left_but_not_a_running_ones_file():
    write(b"the user's own", ".t.jsonl.original.tmp")
    with atomic_write(Path("running")):
        before = {*Path().iterdir(), write(jsonl(work(1)))}
        interrupted("SIGKILL", "os:fsync", "prune", "t.jsonl", "--no-archive", "-o", "killed.jsonl")
        assert len(set(Path().iterdir()) - before) == 1
        run("prune", "t.jsonl", "--strategy", "no-pruning", "-o", "out.jsonl")
        assert set(Path().iterdir()) - before == {Path("out.jsonl")}
    assert Path("running").exists() and Path(".t.jsonl.original.tmp").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_file_that_an_idle_writer_holds_open_is_not_replaced():
    path = write(ORIGINAL)
    with path.open("ab"):
        assert f"(process {os.getpid()}) has it open for writing" in run("prune", path, "--in-place", status=2).err
    assert (path.read_bytes(), store().exists()) == (ORIGINAL, False)
    with path.open("rb"):
        run("prune", path, "--in-place")
    with path.open("ab"):
        assert "open for writing" in run("restore", path, "--in-place", status=2).err


def test_a_read_only_store_names_the_way_out_and_still_restores(earlier):
    store().chmod(0o400)
    store().parent.chmod(0o500)
    done = unprivileged("prune", write(ORIGINAL), "-o", "out.jsonl")
    assert (done.returncode, "--no-archive" in done.stderr) == (2, True)
    assert not Path("out.jsonl").exists()
    assert unprivileged("prune", "t.jsonl", "--no-archive", "-o", "out.jsonl").returncode == 0
    assert unprivileged("restore", "earlier.pruned.jsonl").stdout.encode() == jsonl(work(3, 90))
    store().parent.chmod(0o700)


def test_a_read_only_output_is_left_alone():
    write(b"precious", "out.jsonl").chmod(0o400)
    done = unprivileged("prune", write(ORIGINAL), "-o", "out.jsonl")
    assert (done.returncode, "read-only" in done.stderr) == (2, True)
    assert Path("out.jsonl").read_bytes() == b"precious"


@pytest.mark.parametrize("flag", ["-o", "--report"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_no_output_may_be_the_input(flag, link):
    path = write(ORIGINAL)
    if link:
        link(path, "alias")
    run("prune", path, flag, "alias" if link else path, status=2)
    assert path.read_bytes() == ORIGINAL


@pytest.mark.parametrize("damage", ["corrupt", "newer"])
def test_a_store_that_cannot_be_used_is_not_overwritten(damage, earlier):
    if damage == "corrupt":
        store().write_bytes(b"not a database" * 500)
    else:
        with closing(sqlite3.connect(store())) as db:
            db.execute("PRAGMA user_version = 99")
    before = store().read_bytes()
    for arguments in (["prune", write(ORIGINAL), "--in-place"], ["restore", "earlier.pruned.jsonl"], ["show", "1"]):
        assert damage in run(*arguments, status=2).err
    assert (store().read_bytes(), Path("t.jsonl").read_bytes()) == (before, ORIGINAL)


def test_damaged_archive_data_is_never_passed_off_as_the_original(earlier):
    with closing(sqlite3.connect(store())) as db, db:
        db.execute("UPDATE blobs SET data = (SELECT data FROM blobs ORDER BY id LIMIT 1)")
    assert "checksum" in run("restore", "earlier.pruned.jsonl", status=2).err


@pytest.mark.slow
def test_eight_processes_share_a_new_store():
    script = 'set -e; "$@" prune $N.jsonl -o $N.out; "$@" remember "Worker $N owns lane $N"; "$@" recall "owns lane"'
    originals = [
        write([*work(3), {"role": "assistant", "content": log(f"w{n}")}, *work(1)], f"{n}.jsonl") for n in range(8)
    ]
    workers = [
        subprocess.Popen(["sh", "-c", script, "sh", *MEMCLI], env=os.environ | {"N": str(n)}, stdout=subprocess.DEVNULL)
        for n in range(8)
    ]
    assert [worker.wait() for worker in workers] == [0] * 8
    assert [restored(f"{n}.out") for n in range(8)] == [path.read_bytes() for path in originals]
    assert len(memcli.Facts().current()) == 8


@pytest.mark.parametrize("command", ["prune", "inspect", "eval"])
def test_a_closed_pipe_ends_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*MEMCLI, command, SAMPLES / "session.jsonl"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
