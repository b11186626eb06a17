"""CPU time and peak memory as inputs grow tenfold, and on inputs of awkward shapes. All inputs are generated."""

import argparse
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

MEMCLI = [sys.executable, "-m", "memcli"]
WORDS = [f"{verb}_{noun}" for verb in ("load", "save", "parse", "send") for noun in ("user", "order", "page", "row")]


def output(rng, lines):
    return "\n".join(f"{rng.choice(WORDS)} took {rng.randrange(10**6)} ms on worker {n}" for n in range(lines))


def exchange(number, result):
    function = {"name": "run", "arguments": json.dumps({"command": f"job {number}"})}
    yield {"role": "assistant", "content": None, "tool_calls": [{"id": f"c{number}", "function": function}]}
    yield {"role": "tool", "tool_call_id": f"c{number}", "content": result}


def chat(exchanges):
    yield {"role": "user", "content": "Run the jobs."}
    for messages in exchanges:
        yield from messages
    yield {"role": "assistant", "content": "Done."}


def ordinary(rng, scale):
    return chat(exchange(n, output(rng, 100)) for n in range(2000 * scale))


def one_line(rng, scale):
    return chat([exchange(0, output(rng, 120_000 * scale).replace("\n", ", "))])


def tiny_messages(rng, scale):
    return ({"role": ("user", "assistant")[n % 2], "content": f"Item {n} next."} for n in range(10_000 * scale))


def all_errors(rng, scale):
    return chat(exchange(n, f"Error: {output(rng, 3)}") for n in range(2000 * scale))


def dataset(rng, scale):
    return ({"messages": list(chat(exchange(n, output(rng, 20)) for n in range(3)))} for _ in range(500 * scale))


def bookkeeping(rng, scale):
    """A Codex log with a small live context."""
    yield {"type": "session_meta", "payload": {"id": "s"}}
    filler = output(rng, 250)
    for n in range(10_000 * scale):
        yield {"type": "event_msg", "payload": {"type": "exec_output", "text": filler}}
        for role in ("user", "assistant") if n % (200 * scale) == 0 else ():
            message = {"type": "message", "role": role, "content": output(rng, 50)}
            yield {"type": "response_item", "payload": message}


SHAPES = {shape.__name__: shape for shape in (ordinary, one_line, tiny_messages, all_errors, dataset, bookkeeping)}


def generate(name, scale, path):
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in SHAPES[name](random.Random(0), scale))


def measure(*arguments):
    """CPU seconds, and the peak megabytes of the largest process."""
    with tempfile.TemporaryDirectory() as home:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen([*MEMCLI, *arguments], env=os.environ | {"MEMCLI_HOME": home}, **quiet)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"memcli {' '.join(arguments)} failed")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss // 1024} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    for name in parser.parse_args().shapes:
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, "input.jsonl")
                # In a process of its own, since a child's peak memory starts from that of its parent.
                writer = multiprocessing.Process(target=generate, args=(name, scale, path))
                writer.start()
                writer.join()
                budget = "50%" if name == "dataset" else "20k"
                figures = measure("inspect", str(path), "--json"), measure("prune", str(path), "--budget", budget)
                print(f"| {name} | {path.stat().st_size / 1e6:,.1f} MB | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
