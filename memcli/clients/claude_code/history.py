"""The rows that the plugin is given and gives back, as Anthropic messages."""

from collections.abc import Iterator
from itertools import groupby

from memcli.jsonfile.values import Json, as_list

FORMAT = "anthropic"


def to_records(rows: list[Json]) -> list[Json]:
    """The client has a row for each block. Each record notes its `rows`, so that unchanged ones can be kept.

    Thinking comes as an empty row, and is left out: it would not be valid after a prune.
    """
    numbered = [(number, row) for number, row in enumerate(rows) if row["role"] == "user" or _blocks(row)]
    records = []
    for _, group in groupby(numbered, lambda pair: _side(pair[1]) or pair[0]):
        numbers, own = zip(*group, strict=True)
        records.append(
            {"role": own[0]["role"], "content": [block for row in own for block in _blocks(row)], "rows": numbers}
        )
    return records


def from_records(rows: list[Json], records: list[Json], handover: str) -> list[int | Json]:
    """A number stands for that row of the input, which the client then keeps whole, with its images."""
    return [row for record in records for row in _rows(rows, record)]


def _side(row: Json) -> str | None:
    return "reply" if row["role"] == "assistant" else "results" if row.get("toolResults") else None


def _blocks(row: Json) -> list[Json]:
    results = (
        {
            "type": "tool_result",
            "tool_use_id": r["tool_use_id"],
            "content": r["text"],
            "is_error": bool(r.get("isError")),
        }
        for r in as_list(row.get("toolResults"))
    )
    calls = (
        {"type": "tool_use", "id": use["tool_use_id"], "name": use["tool"], "input": use["input"]}
        for use in as_list(row.get("toolUses"))
    )
    blocks = [*results, *([{"type": "text", "text": row["text"]}] if row["text"].strip() else []), *calls]
    return blocks or ([{"type": "image"}] if row["role"] == "user" else [])


def _rows(rows: list[Json], record: Json) -> Iterator[int | Json]:
    blocks = record["content"]
    if "rows" not in record:
        yield {"role": record["role"], "text": blocks if isinstance(blocks, str) else blocks[0]["text"], "toolUses": []}
    for number in record.get("rows", ()):
        old = _blocks(rows[number])
        new, blocks = blocks[: len(old)], blocks[len(old) :]
        if new == old:
            yield number
            continue
        texts = [block["text"] for block in new if block["type"] == "text"]
        results = [
            {"tool_use_id": block["tool_use_id"], "text": block["content"], "isError": block["is_error"]}
            for block in new
            if block["type"] == "tool_result"
        ]
        yield {**rows[number], "text": "\n".join(texts), **({"toolResults": results} if results else {})}
