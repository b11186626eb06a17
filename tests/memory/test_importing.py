"""Facts from other programs' memories."""

import json

import pytest

from memcli.errors import InputError
from memcli.memory.facts.importing import import_facts
from memcli.memory.store import Store
from tests.support import jsonl, run, write

MEM0 = [
    {
        "id": "5f0c",
        "memory": "Fires at cone six",
        "categories": ["kiln"],
        "created_at": "2026-03-01T09:00:00.5-08:00",
        "updated_at": None,
    },
    {"id": "77ab", "memory": "Dislikes tin glazes", "user_id": "u"},
]
BLOCKS = [
    {"id": "block-1", "label": "human", "value": "Runs a pottery.", "limit": 5000},
    {"label": "notes", "value": ""},
]


def imported(data):
    return import_facts(
        str(write(data if isinstance(data, bytes) else json.dumps(data, indent=1).encode())), Store.default()
    )[:2]


@pytest.mark.parametrize(
    "data",
    [MEM0, {"results": MEM0}, jsonl(MEM0), jsonl([{"results": MEM0}]), jsonl([{"results": [one]} for one in MEM0])],
)
def test_mem0_records(data):
    assert (imported(data), imported(data)) == ((2, 0), (0, 2))
    first = run("memory", "export").json_lines[0]
    assert (first["text"], first["tags"], first["created"][:16]) == ("Fires at cone six", ["kiln"], "2026-03-01T17:00")


@pytest.mark.parametrize("data", [BLOCKS, {"id": "agent-1", "memory": {"blocks": BLOCKS}}])
def test_a_letta_block_supersedes_its_earlier_value(data):
    assert (imported(data), imported([BLOCKS[0] | {"value": "Runs two."}])) == ((1, 0), (1, 0))
    facts = run("memory", "export").json_lines
    assert [(fact["key"], fact["status"]) for fact in facts] == [("human", "superseded"), ("human", "current")]


def test_one_bad_record_stops_them_all():
    with pytest.raises(InputError, match=r"t\.jsonl:\d+: a fact needs some text; nothing was imported"):
        imported({"results": [*MEM0, {"id": "x"}]})
    assert imported(MEM0) == (2, 0)


def test_a_blank_block_and_a_deleted_memory_are_passed_over():
    assert imported([{"label": "human", "value": " \n"}, {"memory": "Fires at cone six", "event": "DELETE"}]) == (0, 0)
