"""The rows that the plugin is given and gives back, as the records of a log.

A row shows only typed text, calls and results. Images, queued messages and loaded skills go along with it unseen, and
are lost if it is left out. So these are looked up in the request that the client would send.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from memcli.analysis.user_words import user_words
from memcli.formats.common.user_role import is_reminder, kind_of
from memcli.jsonfile.values import Json, as_list
from memcli.model.markers import HEADINGS

FORMAT = "claude-code"

_MEDIA = ("image", "document")
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
_REPORT = re.compile(r"<task-notification>.*</task-notification>", re.DOTALL)
_THINKING = {"type": "thinking", "thinking": "", "signature": "held by the client"}


def to_records(rows: list[Json], request: list[Json]) -> list[Json]:
    """Each has the number of its `row`. A text that went along with a row unseen follows it, as a record of its own."""
    records: list[Json] = []
    media, texts = _unseen(rows, request)
    reply = 0
    for number, row in enumerate(rows):
        reply += row["role"] == "user"
        message = {"role": row["role"], "content": _blocks(row, media[number])}
        message |= {"id": f"reply-{reply}"} if row["role"] == "assistant" else {}
        # The client keeps a row with all that goes along with it, or builds it anew from text alone.
        is_whole = bool(media[number]) or not texts[number]
        records.append({"type": row["role"], "message": message, "row": number, "whole": message["content"] * is_whole})
        for text in texts[number]:
            if not media[number] or kind_of(text) == "task":
                records.append({"type": "user", "message": {"role": "user", "content": [_text(text)]}})
    return [{**r, "uuid": f"row-{n}", "parentUuid": f"row-{n - 1}" if n else None} for n, r in enumerate(records)]


def from_records(rows: list[Json], records: list[Json], handover: str) -> list[int | Json]:
    """A number stands for that row of the input, which the client then keeps whole."""
    return [r["row"] if r["message"]["content"] == r.get("whole") else _row(r["message"]) for r in records]


def _unseen(rows: list[Json], request: list[Json]) -> tuple[dict[int, list[Json]], dict[int, list[str]]]:
    """The media and the texts, by the row that they go along with."""
    media, texts = defaultdict[int, list[Json]](list), defaultdict[int, list[str]](list)
    calls = {use["tool_use_id"]: n for n, row in enumerate(rows) for use in as_list(row.get("toolUses"))}
    results = {r["tool_use_id"]: (n, r["text"]) for n, row in enumerate(rows) for r in as_list(row.get("toolResults"))}
    number = 0
    for role, block in ((message["role"], block) for message in request for block in message["content"]):
        if block.get("tool_use_id") in results:
            number, shown = results[block["tool_use_id"]]
            inner = [_text(content)] if isinstance(content := block.get("content"), str) else as_list(content)
            media[number] += [item for item in inner if item["type"] in _MEDIA]
            for reminder in _REMINDER.findall("\n".join(item.get("text", "") for item in inner)):
                texts[number] += _worth_keeping(reminder) if reminder not in shown else ()
        elif block["type"] in _MEDIA:
            media[number].append(block)
        elif not (text := block.get("text", "").strip()):
            number = calls.get(block.get("id"), number)
        elif (own := _row_with(text, role, rows, number)) is not None:
            number = own
        elif role == "user":
            texts[number] += _worth_keeping(text)
    return media, texts


def _row_with(text: str, role: str, rows: list[Json], start: int) -> int | None:
    """No later than the next call, whose place is known."""
    for number in range(start, len(rows)):
        if rows[number]["role"] == role and text in rows[number]["text"]:
            return number
        if number > start and rows[number].get("toolUses"):
            break
    return None


def _worth_keeping(text: str) -> Iterator[str]:
    """Worded so that a row of it is still told from what the user typed. The client sends reminders afresh."""
    if not is_reminder(text):
        yield text if kind_of(text) != "task" else f"{HEADINGS['notice']}\n{text}"
    elif words := user_words(text, ""):
        yield words
    elif report := _REPORT.search(text):
        yield report[0]


def _blocks(row: Json, media: list[Json]) -> list[Json]:
    blocks: list[Json] = [
        {"type": "tool_result", "tool_use_id": r["tool_use_id"], "content": [_text(r["text"]), *media]}
        | {"is_error": bool(r.get("isError"))}
        for r in as_list(row.get("toolResults"))
    ] or list(media)
    blocks += [_text(row["text"])] if row["text"].strip() else []
    for use in as_list(row.get("toolUses")):
        blocks.append({"type": "tool_use", "id": use["tool_use_id"], "name": use["tool"], "input": use["input"]})
    return blocks or [_THINKING if row["role"] == "assistant" else {"type": "image"}]


def _row(message: Json) -> Json:
    blocks = message["content"]
    uses = [{"tool_use_id": b["id"], "tool": b["name"], "input": b["input"]} for b in blocks if b["type"] == "tool_use"]
    results = [
        {"tool_use_id": block["tool_use_id"], "text": _text_of(block["content"]), "isError": block["is_error"]}
        for block in blocks
        if block["type"] == "tool_result"
    ]
    return {"role": message["role"], "text": _text_of(blocks), "toolUses": uses} | (
        {"toolResults": results} if results else {}
    )


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _text_of(blocks: list[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")
