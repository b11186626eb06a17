"""Resuming a pruned copy in pi."""

import re
import shlex
from pathlib import Path

from memcli.clients.resuming import Resumer, with_member
from memcli.formats.common.billing import notes_of, overwrite_usage
from memcli.formats.pi.entries import FAILED
from memcli.formats.pi.links import entries_of
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.values import as_count, as_dict, as_str

_VERSION = 3
_TIMESTAMP_CHARS = len("2026-03-01T12:00:00.000Z")


class PiResumer(Resumer):
    def refusal(self) -> str | None:
        if entries_of(self.transcript.log).header != 0 or not self.transcript.session.id:
            return "pi resumes only a file that opens with a `session` record with an id"
        return None

    def file_name(self, original: Path, new_id: str) -> str:
        timestamp = as_str(self.transcript.document.value(0).get("timestamp"))[:_TIMESTAMP_CHARS]
        return f"{re.sub(r'[^0-9TZ]', '-', timestamp).strip('-') or '0'}_{new_id}.jsonl"

    def adjust(self, changes: Changes, prompt_tokens: int) -> None:
        entries = entries_of(self.transcript.log)
        if as_count(changes.document.value(0).get("version")) < _VERSION:
            self._migrate(changes)
        # The client goes by the last reply, and past one that failed unless it failed for being too long.
        billed = {index for index, request in entries.billed if request.measured}
        for entry in reversed(entries.branch):
            message = as_dict(changes.document.value(entry.record).get("message"))
            if "errorMessage" in message:
                record = changes.edit(entry.record)
                notes_of(record)["errorMessage"] = record["message"].pop("errorMessage")
            if entry.record in billed:
                record = changes.edit(entry.record)
                total = prompt_tokens + as_count(message["usage"].get("output"))
                estimate = {"input": prompt_tokens, "cacheRead": 0, "cacheWrite": 0, "totalTokens": total}
                overwrite_usage(record, record["message"], "usage", estimate)
                if message.get("stopReason") not in FAILED:
                    break

    def _migrate(self, changes: Changes) -> None:
        """The client would rewrite an older file on loading it, and `restore` could no longer tell what is new."""
        entries = entries_of(self.transcript.log)
        changes.edit(0)["version"] = _VERSION
        for entry in entries.by_id.values():
            record = changes.edit(entry.record)
            record |= {"id": entry.id, "parentId": entry.parent}
            if entry.type == "compaction":
                record.pop("firstKeptEntryIndex", None)
                record["firstKeptEntryId"] = entry.target
            if as_dict(record.get("message")).get("role") == "hookMessage":
                record["message"]["role"] = "custom"

    def with_id(self, data: bytes, index: int, new_id: str) -> bytes:
        return data if index else with_member(data, "id", new_id)

    def command(self, path: Path, new_id: str | None) -> str:
        """The client changes to the session's folder by itself."""
        return shlex.join(["pi", "--session", str(path)])
