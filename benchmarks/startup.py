"""CPU time of the commands that count nothing, as a multiple of a Python that only imports typer and rich."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

MEMCLI = [sys.executable, "-m", "memcli"]
BASELINE = [sys.executable, "-c", "import typer, rich"]
SAMPLE = Path(__file__).parent.parent / "sample_transcripts/session.jsonl"
RUNS = 21


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ["MEMCLI_HOME"] = home
        import memcli

        ref = memcli.prune(memcli.load(SAMPLE), "mask-observations").report["edits"][-1]["ref"]
        for number in range(50):
            memcli.Facts().remember(f"Service {number} listens on port {8000 + number}")
        jobs = {
            "--help": ["--help"],
            "show REF": ["show", ref],
            "brief": ["brief"],
            "show FILE STEP": ["show", SAMPLE, "3"],
        }
        for name, arguments in jobs.items():
            ratio = median(cpu_seconds([*MEMCLI, *arguments]) / cpu_seconds(BASELINE) for _ in range(RUNS))
            print(f"| `{name}` | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
