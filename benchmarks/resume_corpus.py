"""Prune every Claude Code, Codex and pi file of a corpus, and resume each copy in the real client.

    python -m benchmarks.resume_corpus ../shared/corpus [PRUNE OPTIONS...]

The clients are those of the tests: see tests/clients/sandbox.py. A mock stands in for the provider.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import memcli
from tests.clients.logs import SESSION_ID
from tests.clients.requests import broken_rules, differences, size
from tests.clients.sandbox import Claude, Codex, Pi, Sandbox
from tests.support import MEMCLI

CLIENTS = {"claude-code": Claude, "codex": Codex, "pi": Pi}


def resume(box: Sandbox, path: Path, options: list[str]) -> tuple[str, str]:
    """The outcome, and its details."""
    recorded = memcli.load(path).session
    # The session moves to this sandbox's folder, as pi will not start in one that does not exist.
    data = path.read_bytes().replace(json.dumps(recorded.cwd).encode(), json.dumps(str(box.work)).encode(), 1)
    session_id = recorded.id if box.name != "claude" else SESSION_ID
    original = box.install(data, session_id)
    done = subprocess.run(
        [*MEMCLI, "prune", original, "--resumable", *options], env=box.env, capture_output=True, text=True
    )
    if done.returncode:
        return "refused", done.stderr.strip().rpartition(".jsonl: ")[2]
    (copy,) = set(box.sessions()) - {original}
    whole, pruned = memcli.load(original), memcli.load(copy)

    before = box.turn("RESUME_PROMPT", session_id, ["--model", recorded.model] * (box.name == "codex"))
    after = box.obey(done.stdout.strip())
    if after.status != 0 or len(after.requests) != 1:
        return "failed", f"exit status {after.status} after {len(after.requests)} requests: {after.err[-200:]}"
    if memcli.load(copy).compactions != pruned.compactions:
        return "failed", "the client compacted it"
    old, (new,) = before.requests[0], after.requests
    details = f"{size(old):,} -> {size(new):,} characters"
    if len(memcli.load(original).compactions) > len(pruned.compactions):
        details += "; the client compacted the original"
    if problems := [*differences(pruned, new), *broken_rules(new)]:
        own = [*differences(whole, old), *broken_rules(old)]
        return "differs", f"{details}; in the copy: {problems}; in the original: {own}"
    return "exact", details


def main() -> None:
    corpus, *options = sys.argv[1:]
    outcomes: Counter[tuple[str, str]] = Counter()
    for name, client in CLIENTS.items():
        for path in sorted(Path(corpus, name).glob("*.jsonl")):
            with tempfile.TemporaryDirectory() as scratch:
                outcome, details = resume(client(scratch), path, options)
            outcomes[name, outcome] += 1
            print(f"{name}/{path.name}: {outcome}: {details}", flush=True)
    for (name, outcome), files in sorted(outcomes.items()):
        print(f"{name}: {files} {outcome}")


if __name__ == "__main__":
    main()
