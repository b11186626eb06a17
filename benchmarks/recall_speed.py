"""CPU time of the whole `recall` and `brief` commands, as a multiple of a Python that only imports typer and rich.

The messages are generated: words follow Zipf's law over a large vocabulary, and a third are tool results.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from itertools import accumulate
from pathlib import Path
from statistics import median
from string import ascii_lowercase

MESSAGES_PER_FILE = 1000
VOCABULARY = 200_000
MEMCLI = [sys.executable, "-m", "memcli"]
BASELINE = [sys.executable, "-c", "import typer, rich"]


def write_transcripts(folder, messages, words, rng):
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    folder.mkdir()
    for number in range(messages // MESSAGES_PER_FILE):
        with (folder / f"{number}.jsonl").open("w") as file:
            for line in range(MESSAGES_PER_FILE):
                role = ("user", "assistant", "tool")[line % 3]
                text = " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(5, 60)))
                print(json.dumps({"role": role, "content": text}), file=file)


def queries(words):
    """By the rank of their words: the commonest is in most messages."""
    rare = words[20_000]
    return {
        "rare words": f"{rare} {words[5000]}",
        "common words": " ".join(words[:3]),
        "middling words": " ".join(words[100:103]),
        "a typo": f"{rare[:2]}{rare[3]}{rare[2]}{rare[4:]} {words[50]}",
        "a long question": " ".join(words[rank] for rank in (0, 3, 10, 30, 100, 300, 1000, 3000)),
    }


def cpu_seconds(command, status=0):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode != status or b"Traceback" in done.stderr:
        sys.exit(f"{command} ended with status {done.returncode}: {done.stderr.decode()}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ratio(command, runs, status=0):
    """Each run is paired with one of the baseline, so that a busy machine slows both."""
    cpu_seconds(command, status)
    return round(median(cpu_seconds(command, status) / cpu_seconds(BASELINE) for _ in range(runs)), 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--keep", type=Path, help="a folder in which the store stays for the next run")
    args = parser.parse_args()
    rng = random.Random(0)
    words = ["".join(rng.choices(ascii_lowercase, k=rng.randint(5, 10))) for _ in range(VOCABULARY)]
    with tempfile.TemporaryDirectory() as scratch:
        root = (args.keep or Path(scratch)).resolve()
        root.mkdir(exist_ok=True)
        os.chdir(root)
        os.environ.update(dict.fromkeys(("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "MEMCLI_HOME"), str(root / "home")))
        # An installed package has its bytecode compiled.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(root / "bytecode")
        if not Path("logs").exists():
            write_transcripts(Path("logs"), args.messages, words, rng)
        report = {
            "messages": args.messages,
            "indexing seconds": round(cpu_seconds([*MEMCLI, "memory", "add", "logs"]), 1),
        }
        facts = "".join(json.dumps({"text": " ".join(words[at : at + 12])}) + "\n" for at in range(0, 600, 12))
        subprocess.run([*MEMCLI, "memory", "import", "-"], input=facts.encode(), capture_output=True, check=True)
        report |= {name: ratio([*MEMCLI, "recall", query], args.runs) for name, query in queries(words).items()}
        report["nonsense"] = ratio([*MEMCLI, "recall", "qqxzzyvvk jjwpfgh"], args.runs, status=1)
        print(json.dumps(report | {"brief": ratio([*MEMCLI, "brief"], args.runs)}))


if __name__ == "__main__":
    main()
