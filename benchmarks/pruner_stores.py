"""A Pruner's turn on each store, by the clock, early and late in a long invented conversation.

    python benchmarks/pruner_stores.py [postgresql://...]

It uses a scope of its own, and erases it afterwards. A turn is two calls: one for the request, and one for its result.
"""

import json
import os
import secrets
import sys
import tempfile
import time
from statistics import median

import memcli

LENGTHS, TIMED_TURNS, FACTS = (200, 2000), 40, 100


def turn(number):
    arguments = json.dumps({"order": number})
    call = {"id": f"c{number}", "type": "function", "function": {"name": "track", "arguments": arguments}}
    return [
        {"role": "user", "content": f"Where is order {number}?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": f"Order {number} has left the depot. " * 10},
        {"role": "assistant", "content": f"Order {number} is on its way."},
    ]


def milliseconds(pruner, turns):
    """The medians of a call with no prune, and of one with a prune."""
    history = [message for number in range(turns - TIMED_TURNS) for message in turn(number)]
    pruner(history)
    plain, pruning = [], []
    for number in range(turns - TIMED_TURNS, turns):
        for message in turn(number):
            history.append(message)
            if message["role"] != "assistant":
                pruner.flush()  # The model's reply would take longer than this.
                prunes, started = pruner.stats.prunes, time.perf_counter()
                pruner(history)
                (plain if pruner.stats.prunes == prunes else pruning).append(time.perf_counter() - started)
    return [median(times) * 1000 for times in (plain, pruning)]


def main(stores):
    for name, store in stores.items():
        for facts in (False, True):
            figures = []
            for turns in LENGTHS:
                scope = f"benchmark-{secrets.token_hex(4)}"
                for number in range(FACTS):
                    memcli.Facts(scope, store=store).remember(f"Owns item{number}.", pinned=number < 5)
                pruner = memcli.Pruner("8k", "4k", scope=scope, store=store, facts=facts)
                figures.append(milliseconds(pruner, turns))
                pruner.flush()
                memcli.erase(scope, store=store)
            plain = " | ".join(f"{times[0]:.1f} ms" for times in figures)
            print(f"| {name}{', with facts' if facts else ''} | {plain} | {figures[-1][1]:.0f} ms |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MEMCLI_HOME"] = folder
        main({"SQLite": folder, **({"PostgreSQL": sys.argv[1]} if sys.argv[1:] else {})})
