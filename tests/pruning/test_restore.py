"""`restore` gives the right original, or says that it cannot. All conversations here are invented."""

import gzip
import json
import os
import random
import re
import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from memcli.errors import InputError, NotFoundError, UsageError
from memcli.jsonfile.source import Source
from memcli.memory.expiry import expire
from memcli.memory.store import Store
from memcli.operations.prune_files import prune_file, write
from memcli.operations.redact import without_secrets
from memcli.operations.restore import restore
from tests import support
from tests.check.support import GITHUB, PASSWORD, claude_code, tool_result, tool_use
from tests.pruning.support import log, restored, settings_for, shown, work
from tests.support import assistant, exchange, jsonl, run, user

MASK = "mask-observations:keep_last_n=0"
NOTE = "[redacted GitHub token]"
IMITATION = f"[9 chars cut, saved intact: memcli show {'1' * 15}]"
TORN = jsonl([user("One more thing.")])


def prune(path, to=None, strategy=MASK, convert=None, **flags):
    """As the command does it, in place unless `to` is given. Returns whether anything was cut or converted."""
    target = Path(to or path)
    settings = settings_for(strategy, in_place=not to, output=target if to else None, to=convert, **flags)
    original, earlier, _ = without_secrets(opened := Source.open(path), settings)
    result = prune_file(original, settings, lambda event: None)
    write(opened, original, result, settings, target, earlier)
    return result.output is not original


def undo(path, **options):
    return restore(Source.open(path), Store.default(), **options)


def content(result):
    return b"".join(result.source.saved_chunks())


def append(path, data):
    with Path(path).open("ab") as file:
        file.write(data)


def resave(path, **style):
    lines = Path(path).read_bytes().splitlines()
    Path(path).write_text("".join(json.dumps(json.loads(line), **style) + "\n" for line in lines))


def turn(name, text=""):
    return [*exchange(name, "run", {"job": name}, f"{log(name, 12)}\n{text}\n{log(name, 12)}"), assistant("Done.")]


def thoughtful(thought):
    """Masking the result invalidates the thinking after it, which then goes without a marker."""
    reply = [{"type": "thinking", "thinking": thought, "signature": "c2ln"}, {"type": "text", "text": "Yes."}]
    look = [assistant([tool_use("a", "run", {})]), user([tool_result("a", log("a"))])]
    return jsonl([user("Is it so?"), *look, assistant(reply), user("Sure?"), assistant("Sure.")])


def test_a_repaired_fragment_does_not_come_back_once_its_line_is_finished():
    path = support.write(jsonl(work(2)) + TORN[:-9])
    prune(path, "repaired.jsonl", "no-pruning", repair=True)
    append(path, TORN[-9:])
    with pytest.raises(NotFoundError):
        undo(path)
    prune(path)
    assert restored(path) == jsonl(work(2)) + TORN
    assert restored("repaired.jsonl") == jsonl(work(2)) + TORN[:-9]


@pytest.mark.parametrize(
    "originals",
    [
        [thoughtful("It is."), thoughtful("It must be.")],
        [jsonl(work(2)), gzip.compress(jsonl(work(2)))],
    ],
    ids=["thinking", "gzip"],
)
def test_files_that_prune_to_the_same_bytes_keep_their_own_originals(originals):
    for name, data in zip("ab", originals, strict=True):
        prune(support.write(data, name), f"{name}.out")
    assert Path("a.out").read_bytes() == Path("b.out").read_bytes()
    os.utime("a.out")  # Only its place is left to go by.
    assert [restored("a.out"), restored("b.out")] == originals
    shutil.copy("a.out", "copy")
    Path("b.out").replace("a.out")
    assert restored("a.out") == originals[1]
    with pytest.raises(NotFoundError, match=r"--choose ID:\n  2 .*b\.out\n  1 .*a\.out$"):
        undo("copy")
    assert content(undo("copy", choose=[1])) == originals[0]
    with pytest.raises(UsageError, match="prune 7 did not lead"):
        undo("a.out", choose=[7])


def test_a_file_that_only_looks_like_an_output_is_not_given_another_files_history():
    prune(support.write(jsonl(work(2)) + TORN[:-9], "a"), "a.out", "no-pruning", repair=True)
    assert Path("a.out").read_bytes() == jsonl(work(2))
    prune(support.write(work(2), "b"), "b.out")
    result = undo("b.out")
    assert (content(result), "--choose" in result.obstacle) == (jsonl(work(2)), True)


def test_a_list_that_a_later_prune_left_alone_restores_after_it_was_saved_again():
    prune(path := support.write(json.dumps(work(2)).encode(), "t.json"))
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2))
    assert not prune(path)
    assert json.loads(restored(path)) == work(2)


def test_a_clients_log_that_was_pruned_in_place_and_saved_again_restores():
    turns = [("user", "Go."), ("assistant", [tool_use("a", "Bash", {})]), ("user", [tool_result("a", log("a"))])]
    path = support.write(claude_code(*turns, ("assistant", "Done.")))
    original = path.read_bytes()
    prune(path)
    resave(path, sort_keys=True)
    append(path, TORN[:-9])
    assert restored(path) == original + TORN[:-9]


@pytest.mark.parametrize("kept", ["", f"Use {GITHUB}."], ids=["only in a cut", "in the file too"])
@pytest.mark.parametrize("afterwards", ["left", "moved", "copied"])
def test_redacting_a_pruned_file_keeps_its_history_and_takes_secrets_out_of_that(kept, afterwards):
    original = jsonl([user(f"Go. {kept}"), *turn("a", GITHUB)])
    prune(path := support.write(original))
    prune(path, strategy="no-pruning", redact=True)
    path = {"left": lambda *_: path, "moved": shutil.move, "copied": shutil.copy}[afterwards](path, "elsewhere")
    assert restored(path) == original.replace(GITHUB.encode(), NOTE.encode())


def test_a_redacted_copy_leaves_the_history_of_its_input_alone():
    original = jsonl([user("Go."), *turn("a", GITHUB)])
    prune(path := support.write(original))
    prune(path, "shared.jsonl", "no-pruning", redact=True)
    assert (restored(path), GITHUB.encode() in restored("shared.jsonl")) == (original, False)


def test_a_password_goes_from_every_version_wherever_it_was_recognised():
    prune(path := support.write([user(f"Try {PASSWORD}."), *turn("a", f"DB_PASSWORD={PASSWORD}")]))
    done = run("prune", path, "--strategy", "no-pruning", "--redact", "--in-place")
    assert PASSWORD.encode() not in path.read_bytes() + restored(path)
    assert "1 secret redacted; `memcli restore` does not" in done.err
    assert "the archive still holds 1 secret" in done.err


def test_restore_goes_back_to_a_conversion_and_says_so():
    prune(support.write(work(2)), "steps.jsonl", "no-pruning", convert="steps")
    append("steps.jsonl", Path("steps.jsonl").read_bytes().splitlines(keepends=True)[-1])
    grown = Path("steps.jsonl").read_bytes()
    with pytest.raises(InputError, match="converted"):
        undo("steps.jsonl")
    prune("steps.jsonl")
    done = run("restore", "steps.jsonl")
    assert done.data == grown
    assert "cannot go back more than 1 prune: it was converted" in done.err


def test_lines_added_to_a_converted_list_go_inside_that_list():
    prune(support.write(json.dumps(work(2), indent=1).encode(), "in.json"), "out.jsonl", convert="openai-chat")
    append("out.jsonl", TORN)
    assert json.loads(content(undo("out.jsonl"))) == [*work(2), user("One more thing.")]


def test_a_pruned_copy_of_a_conversion_restores_to_the_first_format():
    prune(path := support.write(work(2)), "steps.jsonl", "no-pruning", convert="steps")
    prune(support.write(Path("steps.jsonl").read_bytes(), "copy.jsonl"))
    assert content(undo("copy.jsonl")) == Path(path).read_bytes()


def test_a_dataset_of_one_row_restores_after_it_has_gained_another():
    rows = [{"messages": work(2)}, {"messages": work(1)}]
    prune(path := support.write(rows[:1]))
    append(path, jsonl(rows[1:]))
    assert content(undo(path)) == jsonl(rows)


def test_calls_of_one_api_are_not_put_after_those_of_another():
    prune(support.write(work(2)), "out.json", "no-pruning", convert="anthropic")
    request = json.loads(Path("out.json").read_bytes())
    request["messages"] += [user("More."), assistant([tool_use("z", "run", {})]), user([tool_result("z", "ok")])]
    with pytest.raises(InputError, match="converted"):
        undo(support.write([request], "out.json"))


def test_a_prune_that_expired_but_was_made_again_is_still_undone():
    prune(path := support.write(work(3)), "1.jsonl")
    cutoff = datetime.now(UTC)
    prune("1.jsonl", "2.jsonl", "keep-last-n-steps:n=1")
    prune(path, "again.jsonl")
    assert expire(Store.default(), cutoff).prunes == []
    assert restored("2.jsonl") == jsonl(work(3))


def test_steps_undoes_only_the_last_prunes():
    prune(path := support.write(work(3)))
    once = path.read_bytes()
    prune(path, strategy="keep-last-n-steps:n=1")
    done = run("restore", path, "--steps", 1)
    assert (done.data, done.err) == (once, "t.jsonl: 1 prune undone\n")
    assert content(undo(path, steps=5)) == jsonl(work(3))


class History:
    """Files that go through random events, and for each the records that it would hold had it never been pruned."""

    def __init__(self, seed):
        self.random, self.made, self.events = random.Random(seed), 0, []
        self.whole, self.torn, self.converted, self.pruned, self.redacted = {}, set(), set(), set(), set()
        start = [user("Go."), *turn("first", self.random.choice(["", GITHUB]))]
        # The first two prune to the same bytes, and the third starts as they do.
        self.whole[support.write(start, self.name())] = start
        self.whole[support.write([dict(reversed(r.items())) for r in start], self.name())] = start
        self.whole[support.write(start + turn("second"), self.name())] = start + turn("second")

    def name(self):
        self.made += 1
        return Path(f"{self.made}.jsonl")

    def derive(self, path, new):
        self.whole[new] = self.whole[path]
        for group in (self.torn, self.converted, self.pruned, self.redacted):
            if path in group:
                group.add(new)
        return new

    def prune(self, path, **flags):
        target = self.derive(path, self.name()) if flags.get("convert") or self.random.random() < 0.4 else None
        strategy = self.random.choice([MASK, MASK, "keep-last-n-steps:n=2", "no-pruning"])
        prune(path, target, strategy, **flags)
        self.pruned.add(target or path)
        return target or path

    def redact(self, path):
        target = self.prune(path, redact=True)
        self.whole[target] = without_secret(self.whole[target])
        self.redacted.add(target)

    def convert(self, path):
        if path not in self.torn:
            self.converted.add(self.prune(path, convert="steps"))

    def append(self, path):
        if path in self.converted:
            return
        more = [user("Next."), *turn(f"job{len(self.events)}", self.random.choice(["", GITHUB]))]
        if self.random.random() < 0.3:
            more[2]["content"] += IMITATION
        append(path, jsonl(more))
        self.whole[path] = self.whole[path] + more

    def repair(self, path):
        """A copy is repaired while the last line is half written."""
        if path in self.converted:
            return
        append(path, TORN[:-9])
        repaired = self.derive(path, self.name())
        prune(path, repaired, "no-pruning", repair=True)
        self.torn.add(repaired)
        self.pruned.add(repaired)
        append(path, TORN[-9:])
        self.whole[path] = [*self.whole[path], json.loads(TORN)]

    def resave(self, path):
        resave(path, sort_keys=True, separators=(",", ":"))

    def move(self, path):
        path.rename(self.derive(path, self.name()))
        del self.whole[path]

    def step(self):
        event = self.random.choice(["prune"] * 3 + ["append"] * 2 + ["resave", "repair", "redact", "convert", "move"])
        path = self.random.choice(list(self.whole))
        self.events.append((event, path.name))
        getattr(self, event)(path)


def without_secret(records):
    return json.loads(json.dumps(records).replace(GITHUB, NOTE))


def records_in(data):
    return [json.loads(line) for line in data.splitlines() if line != TORN[:-9]]


def test_after_any_history_restore_is_right_or_says_that_it_cannot(monkeypatch, tmp_path):
    outcomes = Counter()
    for seed in range(25):
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setenv("MEMCLI_HOME", str(folder / "store"))
        history = History(seed)
        for _ in range(12):
            history.step()
        for path in history.pruned & history.whole.keys():
            refs = set(re.findall(r"show (\d{15})", path.read_text())) - {"1" * 15}
            try:
                result = undo(path)
            except (NotFoundError, InputError) as error:
                assert "--choose" in str(error) or not refs, f"{seed} {path} {history.events}"
                outcomes["refused"] += 1
                continue
            if result.obstacle:
                outcomes["stopped"] += 1
                continue
            outcomes["right"] += 1
            found, whole = records_in(content(result)), history.whole[path]
            if result.is_redacted and path not in history.redacted:  # Another file with these bytes was redacted.
                found, whole = without_secret(found), without_secret(whole)
            reachable = "".join([path.read_text(), *map(shown, refs)])
            assert IMITATION in reachable or IMITATION not in str(whole), f"{seed} {path} {history.events}"
            assert found == whole, f"{seed} {path} {history.events}"
            assert path in history.torn or TORN[:-9] not in content(result).splitlines(), (
                f"{seed} {path} {history.events}"
            )
    assert outcomes["right"] > 0.8 * outcomes.total(), outcomes
