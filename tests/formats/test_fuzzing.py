"""Mutations of the samples end in a result or in one of our errors. Set FUZZ_CASES for a longer search."""

import json
import os
import random
from contextlib import suppress

import pytest

from memcli.analysis.context import Context
from memcli.analysis.tokens import Tokens
from memcli.editing.conversion import TARGETS, convert
from memcli.editing.repair import repair
from memcli.errors import InputError, MemcliError, UsageError
from memcli.jsonfile.values import at
from memcli.operations.inspect import inspect
from memcli.operations.prune import prune_conversation
from memcli.reading import load_all
from tests.formats.reading import SAMPLE_FILES, faults, transcript_of
from tests.pruning.support import settings_for
from tests.support import SAMPLES, jsonl, write

CASES = int(os.environ.get("FUZZ_CASES", "25"))
STRATEGIES = ("aggressive", "balanced", "keep-last-n-steps:n=1", "mask-observations:keep_last_n=0", "summarize")
ODD_VALUES = (None, True, -1, 10**30, float("nan"), "", " ", "\ud83d", "text", "user", [], [None], [[]], [{}], {})
ODD_BYTES = (b"", b"\n", b"\0", b"\xff", b'"', b"{", b"]", b",", b"\\", b"[" * 2000)


def places(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield (*path, key)
        yield from places(item, (*path, key))


def with_changed_values(data, is_lines, chance):
    value = [json.loads(line) for line in data.splitlines()] if is_lines else json.loads(data)
    for _ in range(chance.randint(1, 6)):
        known = list(places(value))
        *path, key = chance.choice(known)
        holder, roll = at(value, path), chance.random()
        if roll < 0.25:
            del holder[key]
        else:
            other = chance.choice(ODD_VALUES) if roll < 0.8 else at(value, chance.choice(known))
            holder[key] = json.loads(json.dumps(other))
        if not value:
            break
    return jsonl(value) if is_lines else json.dumps(value, indent=1).encode()


def with_moved_lines(data, chance):
    lines = data.splitlines(keepends=True)
    for _ in range(chance.randint(1, 3)):
        line = lines.pop(chance.randrange(len(lines))) if len(lines) > 1 else b"\n"
        for _ in range(chance.randint(0, 2)):
            lines.insert(chance.randint(0, len(lines)), line)
    return b"".join(lines)


def with_changed_bytes(data, chance):
    start = chance.randrange(len(data))
    return data[:start] + chance.choice(ODD_BYTES) + data[start + chance.choice((0, 1, 300, len(data))) :]


def mutated(sample, chance):
    is_lines = sample.suffix == ".jsonl"
    data = b"".join(sample.read_bytes().splitlines(keepends=True)[:30]) if is_lines else sample.read_bytes()
    roll = chance.random()
    if roll < 0.15:
        return with_changed_bytes(data, chance)
    return with_moved_lines(data, chance) if is_lines and roll < 0.35 else with_changed_values(data, is_lines, chance)


def exercise(transcript, chance):
    report = inspect(Context(transcript, Tokens()))
    assert sum(row.tokens for row in report.rows) == report.tokens
    target = chance.choice(TARGETS)
    with suppress(UsageError):  # Nothing is left to convert.
        data = convert(transcript, target).data
        if target in ("openai-chat", "anthropic"):
            assert faults(transcript_of(data)) == []
    if transcript.spec.insert:
        mended, fixes = repair(transcript)
        assert all(fix.line for fix in fixes)
        assert repair(mended)[1] == []
    options = settings_for(chance.choice(STRATEGIES), to=None if transcript.spec.insert else "steps")
    try:
        pruned = prune_conversation(transcript, options)
    except MemcliError as error:
        assert "bug in memcli" not in str(error)
    else:
        assert pruned.report.tokens_after <= pruned.report.tokens_before


def try_case(sample, number):
    chance = random.Random(f"{sample.name} {number}")
    with suppress(InputError):
        for transcript in load_all(write(mutated(sample, chance)), history=chance.random() < 0.5):
            exercise(transcript, chance)


@pytest.mark.parametrize("sample", [*SAMPLE_FILES, SAMPLES / "dataset.jsonl"], ids=lambda path: path.name)
def test_mutated_samples(sample):
    for number in range(CASES):
        try:
            try_case(sample, number)
        except Exception as error:
            error.add_note(f"case {number}")
            raise
