import gzip
import json
import os
import stat
from datetime import UTC, datetime
from pathlib import Path

import pytest

import memcli
from memcli.memory.blobs import get_blob
from memcli.memory.expiry import expire
from memcli.memory.store import Store
from tests.pruning.support import log, restored, shown, work
from tests.support import assistant, exchange, jsonl, run, user, write

LATER = [user("And one more thing."), *exchange("later", "run", {}, log("later")), assistant("Done too.")]


def prune_to(source, target, *arguments, **options):
    memcli.prune(memcli.load(source), *arguments, **options).save(target)
    return Path(target)


def append(path, messages):
    with path.open("ab") as file:
        file.write(jsonl(messages))


def test_turns_added_between_and_after_prunes_follow_the_restored_history():
    first = prune_to(write(work()), "1.jsonl")
    append(first, LATER)
    second = prune_to(first, "2.jsonl", budget="20%")
    append(second, [user("Last.")])
    assert restored(second.rename("moved")) == jsonl([*work(), *LATER, user("Last.")])


def test_turns_added_to_a_rewritten_json_list_are_kept():
    original = write(json.dumps({"model": "m", "messages": work()}, indent=1).encode(), "t.json")
    pruned = json.loads(prune_to(original, "p.json").read_bytes())
    pruned["messages"] += LATER
    assert json.loads(restored(write(json.dumps(pruned).encode(), "p.json"))) == {
        "model": "m",
        "messages": work() + LATER,
    }


@pytest.mark.parametrize(
    "save",
    [gzip.compress, lambda data: data.decode().encode("utf-16"), lambda data: b"\xef\xbb\xbf// note\n" + data.rstrip()],
    ids=["gzip", "utf-16", "untidy"],
)
def test_the_original_comes_back_as_it_was_saved(save):
    original = write(save(jsonl(work())))
    assert restored(prune_to(original, "p.jsonl")) == original.read_bytes()


def test_a_file_that_the_store_does_not_know_is_not_passed_off_as_restored():
    pruned = prune_to(write(work()), "p.jsonl", archive=False)
    assert "--no-archive" in run("restore", pruned, status=1).err


def test_show_recall_and_restore_find_the_cut_from_the_command_line():
    task, *rest = work()
    original = write([task, *exchange("k", "run", {}, "the zeppelin manifest is sealed\n" + log("k")), *rest])
    run("prune", original, "--strategy", "mask-observations", "-o", "p.jsonl")
    data = original.read_bytes()
    original.unlink()
    hit = run("recall", "zeppelin manifest", "--json").json["hits"][0]
    assert run("show", hit["ref"]).out.startswith("the zeppelin manifest is sealed\n")
    run("restore", "p.jsonl", "--in-place")
    assert Path("p.jsonl").read_bytes() == data
    run("show", "1" * 15, status=1)


def test_the_store_is_private_compressed_and_holds_a_text_once():
    original = write(work(40))
    prune_to(original, "a.jsonl")
    store = Path(os.environ["MEMCLI_HOME"], "store.sqlite3")
    size = store.stat().st_size
    prune_to(original, "b.jsonl")
    assert store.stat().st_size == size < original.stat().st_size / 2
    assert os.name != "posix" or stat.S_IMODE(store.stat().st_mode) == 0o600


def test_gc_expires_only_what_is_old_and_leaves_no_trace_of_it():
    old = prune_to(write(work(6)), "old.jsonl", "mask-observations:keep_last_n=0")
    old_only = json.loads(old.read_text().splitlines()[-2])["content"][-16:-1]
    cutoff = datetime.now(UTC)
    new = prune_to(write(work(3)), "new.jsonl", "mask-observations:keep_last_n=0")
    assert expire(Store.default(), cutoff, dry_run=True).cuts == 3
    assert shown(old_only) == log("job5")

    assert len(expire(Store.default(), cutoff).prunes) == 1
    assert restored(new) == jsonl(work(3))
    assert shown(json.loads(new.read_text().splitlines()[2])["content"][-16:-1]) == log("job0")
    for lost in (lambda: restored(old), lambda: shown(old_only)):
        with pytest.raises(memcli.NotFoundError):
            lost()
    with Store.default().open() as db:
        assert not any(b"job5" in get_blob(db, blob) for (blob,) in db.execute("SELECT id FROM blobs").fetchall())


def test_gc_names_the_files_that_no_longer_restore():
    run("prune", write(work()), "-o", "pruned.jsonl")
    assert "minutes or months" in run("memory", "gc", "--older-than", "6m", status=2).err
    assert "pruned.jsonl" not in run("memory", "gc", "--older-than", "30d").out
    assert "pruned.jsonl" in run("memory", "gc", "--older-than", "0s").out


def test_files_that_differ_only_in_an_image_restore_to_their_own_originals():
    for name in "AB":
        image = [{"type": "image_url", "image_url": {"url": "data:image/jpeg;base64," + name * 4000}}]
        original = write([user("Look."), *exchange("s", "screenshot", {}, image), assistant("Fine.")], name)
        prune_to(original, f"{name}.masked", "mask-observations:keep_last_n=0")
        prune_to(original, f"{name}.folded", "keep-last-n-steps:n=1")
    assert restored("A.masked") == restored("A.folded") == Path("A").read_bytes()


def test_a_rewritten_envelope_is_kept_around_the_restored_messages():
    pruned = json.loads(prune_to(write([{"system": "old", "messages": work()}]), "p.json").read_bytes())
    rewritten = {"system": "new", "state": 7, "messages": pruned["messages"] + LATER}
    path = write(json.dumps(rewritten, sort_keys=True, indent=2).encode(), "p.json")
    assert json.loads(restored(path)) == rewritten | {"messages": work() + LATER}


def test_a_line_that_was_still_being_written_is_whole_after_a_restore():
    whole = jsonl([*work(), user("Last.")])
    pruned = prune_to(write(whole[:-9]), "p.jsonl")
    pruned.write_bytes(pruned.read_bytes() + whole[-9:])
    assert restored(pruned) == whole


def test_records_joined_on_one_line_can_be_folded():
    original = write(jsonl(work()).replace(b"}\n", b"}"))
    assert restored(prune_to(original, "p.jsonl", "keep-last-n-steps", pin="job1 ")) == original.read_bytes()


def test_gc_names_a_newer_file_that_was_pruned_from_an_expiring_one():
    first = prune_to(write(work()), "1.jsonl")
    cutoff = datetime.now(UTC)
    prune_to(first, "2.jsonl")
    assert [Path(prune.output).name for prune in expire(Store.default(), cutoff, dry_run=True).prunes] == [
        "1.jsonl",
        "2.jsonl",
    ]
