"""How long the tool server takes over its first answers on a long history, and how the index is then finished.

The history is copies of the given Claude Code logs, as the sessions of one project. Times are by the clock.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

QUERY = {"query": "why did the test fail"}


def write_history(sources, home, project, megabytes):
    folder = home / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))
    folder.mkdir(parents=True)
    size, count = 0, 0
    while size < megabytes * 10**6:
        size += (folder / f"{uuid.uuid4()}.jsonl").write_bytes(sources[count % len(sources)].read_bytes())
        count += 1
    return count


def ask(project, arguments):
    """From the start of a new server to its end, and whether its answer was partial."""
    request = {"id": 1, "method": "tools/call", "params": {"name": "recall", "arguments": arguments}}
    started = time.monotonic()
    command = [sys.executable, "-m", "memcli", "mcp"]
    done = subprocess.run(command, input=json.dumps(request), cwd=project, capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)["result"]
    if result["isError"]:
        sys.exit(result["content"][0]["text"])
    return round(time.monotonic() - started, 1), result["content"][0]["text"].startswith("This answer is partial")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of Claude Code logs")
    parser.add_argument("--megabytes", type=int, default=2000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home, project = Path(scratch).resolve() / "home", Path(scratch).resolve() / "project"
        project.mkdir()
        names = ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "MEMCLI_HOME")
        os.environ.update(dict.fromkeys(names, str(home)))
        report = {"logs": write_history(sorted(args.folder.glob("*.jsonl")), home, project, args.megabytes)}
        started = time.monotonic()
        report["first answer"], is_partial = ask(project, QUERY)
        meanwhile = []
        while is_partial:
            time.sleep(10)
            seconds, is_partial = ask(project, QUERY)
            meanwhile.append(seconds)
        report |= {"answers meanwhile": meanwhile, "whole after": round(time.monotonic() - started)}
        report["warm answer"] = ask(project, QUERY)[0]
        report["with until"] = ask(project, {**QUERY, "until": "2025-11-01"})[0]
        report["list of sessions"] = ask(project, {"since": "yesterday"})[0]
        report["index MB"] = sum(file.stat().st_size for file in (home / "index").iterdir()) // 10**6
    print(json.dumps(report))


if __name__ == "__main__":
    main()
