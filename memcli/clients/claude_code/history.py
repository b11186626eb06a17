"""The rows that the plugin is given and gives back, as the records of a log.

A row shows only typed text, calls and results. Images, queued messages, loaded skills and a folder's rules go along
with it unseen, and are lost if it is left out or changed. So these are looked up in the request that would be sent.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from memcli.clients.base import LiveHistory
from memcli.formats.claude_code.queue import queued_words
from memcli.formats.common.user_role import is_reminder, kind_of
from memcli.jsonfile.values import Json, as_list
from memcli.model.markers import HEADINGS

_MEDIA = ("image", "document")
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
_RULES = re.compile(r"<system-reminder>\s*Contents of ([^\n]+):\n")
"""Opens a folder's CLAUDE.md, or a rule for certain paths. The client sends it once, with the first file it is for."""
_RUNNING_COMMAND = re.compile(r"/(?:compact|memcli)\b")
"""The request ends in the command that is running, though that is never sent."""
_REPORT = re.compile(r"<task-notification>.*</task-notification>", re.DOTALL)
_REPORTED_CALL = re.compile(r"<tool-use-id>([\w-]+)</tool-use-id>")
_TOOLS_LOADED = "[These tools are loaded for as long as this result stays.]"
"""Stands for the references in the result of a tool search. It is never sent."""
_THINKING = {"type": "thinking", "thinking": "", "signature": "held by the client"}


class _Unseen(NamedTuple):
    """What goes along with the rows without showing in them, each by the number of its row."""

    blocks: defaultdict[int, list[Json]]
    """Blocks that no row can be built from, such as images."""
    texts: defaultdict[int, list[str]]
    rules: defaultdict[int, dict[str, str]]
    """By the name of their file."""

    def add_text(self, number: int, text: str) -> None:
        rules = _rules_in(text)
        self.rules[number] |= rules
        for rule in rules.values():
            text = text.replace(rule, "").strip()
        if text:
            self.texts[number] += _worth_keeping(text)

    def add_result(self, number: int, block: Json, shown: str) -> None:
        """`block` is the result as it is sent, and `shown` is the text that its row has of it."""
        content = block.get("content")
        inner = [_text(content)] if isinstance(content, str) else as_list(content)
        self.blocks[number] += [item for item in inner if item["type"] in _MEDIA]
        if any(item["type"] == "tool_reference" for item in inner):
            self.blocks[number].append(_text(_TOOLS_LOADED))
        for reminder in _REMINDER.findall("\n".join(item.get("text", "") for item in inner)):
            if reminder not in shown:
                self.add_text(number, reminder)


class PluginRows(LiveHistory):
    def records(self) -> list[Json]:
        """Each has the number of its `row`. A text that went along with a row unseen follows it, as a record."""
        records: list[Json] = []
        reply = 0
        for number, row in enumerate(self.entries):
            blocks, texts = self._unseen.blocks[number], self._unseen.texts[number]
            if row["role"] == "user":
                reply += 1
            message = {"role": row["role"], "content": _blocks(row, blocks)}
            record = {"type": row["role"], "message": message, "row": number}
            if row["role"] == "assistant":
                message["id"] = f"reply-{reply}"
            # The client keeps a row with all that goes along with it, or builds it anew from text alone.
            if blocks or not texts:
                record["whole"] = message["content"]
            if failure := next((result for result in as_list(row.get("toolResults")) if result.get("isError")), None):
                record["toolUseResult"] = f"Error: {failure['text']}"
            if not _is_row_of_rules(row):
                records.append(record)
            for text in texts:
                if not blocks or kind_of(text) == "task":
                    records.append({"type": "user", "message": {"role": "user", "content": [_text(text)]}})
        for number, record in enumerate(records):
            record |= {"uuid": f"row-{number}", "parentUuid": f"row-{number - 1}" if number else None}
        return records

    def replaced_by(self, records: list[Json], handover: str) -> list[int | Json]:
        """A number stands for that row of the input, which the client then keeps whole.

        Rules that no such row brings along open the history, as they do after the client's own compaction.
        """
        rows = [r["row"] if r["message"]["content"] == r.get("whole") else _row(r["message"]) for r in records]
        kept = {row for row in rows if isinstance(row, int)}
        lost: dict[str, str] = {}
        for number, rules in sorted(self._unseen.rules.items()):
            for file, text in rules.items():
                if number in kept:
                    lost.pop(file, None)
                else:
                    lost[file] = text
        return [*({"role": "user", "text": text, "toolUses": []} for text in lost.values()), *rows]

    def needed_texts(self) -> list[str]:
        """The results that loaded tools, and those that started a job which has not reported yet."""
        texts = [row["text"] for row in self.entries]
        for unseen in self._unseen.texts.values():
            texts += unseen
        ended = {call for text in texts for call in _REPORTED_CALL.findall(text)}
        results = (result for row in self.entries for result in as_list(row.get("toolResults")))
        jobs = [result["text"] for result in results if result.get("isJob") and result["tool_use_id"] not in ended]
        return [_TOOLS_LOADED, *filter(None, jobs)]

    @cached_property
    def _unseen(self) -> _Unseen:
        rows, unseen = self.entries, _Unseen(defaultdict(list), defaultdict(list), defaultdict(dict))
        calls = {use["tool_use_id"]: n for n, row in enumerate(rows) for use in as_list(row.get("toolUses"))}
        results = {r["tool_use_id"]: (n, r) for n, row in enumerate(rows) for r in as_list(row.get("toolResults"))}
        for number, row in enumerate(rows):
            if _is_row_of_rules(row):
                unseen.add_text(number, row["text"])
        number = 0  # The row that the request has got to.
        for role, block in ((message["role"], block) for message in self.request for block in message["content"]):
            if block.get("tool_use_id") in results:
                number, result = results[block["tool_use_id"]]
                unseen.add_result(number, block, result["text"])
            elif block["type"] in _MEDIA:
                unseen.blocks[number].append(block)
            elif text := block.get("text", "").strip():
                holder = _row_with(text, role, rows, number)
                if holder is not None:
                    number = holder
                elif role == "user" and not _RUNNING_COMMAND.match(text):
                    unseen.add_text(number, text)
            else:
                number = calls.get(block.get("id"), number)
        return unseen


def _rules_in(text: str) -> dict[str, str]:
    """The rules in a text, by the name of their file. The client may join several reminders into one text."""
    reminders = _REMINDER.findall(text) if is_reminder(text) else []
    return {opening[1]: opening.string for opening in map(_RULES.match, reminders) if opening}


def _is_row_of_rules(row: Json) -> bool:
    """Whether an earlier prune wrote this row to hold a folder's rules."""
    return row["role"] == "user" and not row.get("toolResults") and bool(_rules_in(row["text"]))


def _row_with(text: str, role: str, rows: list[Json], start: int) -> int | None:
    """The first row from `start` on that holds `text`. The search ends at the next call, whose place is known."""
    for number in range(start, len(rows)):
        if rows[number]["role"] == role and text in rows[number]["text"]:
            return number
        if number > start and rows[number].get("toolUses"):
            break
    return None


def _worth_keeping(text: str) -> Iterator[str]:
    """What to keep of an unseen text, worded so that it is not taken as typed. The client sends reminders afresh."""
    if not is_reminder(text):
        yield text if kind_of(text) != "task" else f"{HEADINGS['notice']}\n{text}"
    elif words := queued_words(text):
        yield words
    elif report := _REPORT.search(text):
        yield report[0]


def _blocks(row: Json, media: list[Json]) -> list[Json]:
    blocks: list[Json] = [
        {"type": "tool_result", "tool_use_id": r["tool_use_id"], "content": [_text(r["text"]), *media]}
        | {"is_error": bool(r.get("isError"))}
        for r in as_list(row.get("toolResults"))
    ] or list(media)
    if row["text"].strip():
        blocks.append(_text(row["text"]))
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
    row = {"role": message["role"], "text": _text_of(blocks), "toolUses": uses}
    if results:
        row["toolResults"] = results
    return row


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _text_of(blocks: list[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


HISTORY = PluginRows
