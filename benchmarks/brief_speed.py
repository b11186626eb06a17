"""The CPU time of a SessionStart hook: with one large log and with many small ones, when new and when unchanged.

The logs are a real Claude Code session, repeated under new ids and moved into a scratch project.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from statistics import median

UUID = re.compile(r"[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


def copies(session: str, project: Path, count: int) -> list[str]:
    moved = re.sub(r'"cwd":"[^"]*"', f'"cwd":{json.dumps(str(project))}', session)
    return [UUID.sub(f"{number:08x}", moved).replace("toolu_", f"toolu_{number}_") for number in range(count)]


def start(home: Path, project: Path, python: str) -> tuple[float, str]:
    folders = ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "MEMCLI_HOME")
    event = json.dumps({"hook_event_name": "SessionStart", "source": "startup", "cwd": str(project)})
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [python, "-P", "-m", "memcli", "hook"],
        input=event,
        env=os.environ | dict.fromkeys(folders, str(home)),
        capture_output=True,
        text=True,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if not done.stdout:
        raise SystemExit(f"the hook printed no brief: {done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def measure(session: str, megabytes: int, is_one_log: bool, python: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        home, project = Path(scratch).resolve(), Path(scratch).resolve() / "project"
        logs = home / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))
        logs.mkdir(parents=True)
        project.mkdir()
        texts = copies(session, project, -(-megabytes * 10**6 // len(session)))
        texts = ["".join(texts)] if is_one_log else texts
        for text in texts:
            (logs / f"{uuid.uuid4()}.jsonl").write_text(text)
        reading = [start(home, project, python)]
        while "not read yet" in reading[-1][1]:
            reading.append(start(home, project, python))
        unchanged = median(start(home, project, python)[0] for _ in range(5))
    spent = sum(seconds for seconds, _ in reading)
    return f"{len(texts)} logs, {megabytes} MB: {spent:.2f} s in {len(reading)} starts, then {unchanged:.2f} s at each"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("session", type=Path)
    parser.add_argument("--python", default=sys.executable, help="an interpreter with another release of memcli")
    arguments = parser.parse_args()
    for megabytes, is_one_log in ((30, True), (300, False)):
        print(measure(arguments.session.read_text(), megabytes, is_one_log, arguments.python), flush=True)


if __name__ == "__main__":
    main()
