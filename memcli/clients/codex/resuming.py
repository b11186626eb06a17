"""Resuming a pruned copy in Codex."""

import re
import shlex
from pathlib import Path

from memcli.clients.codex import Codex
from memcli.clients.resuming import UUID, Resumer
from memcli.formats.codex.reader import Rollout
from memcli.formats.common.billing import overwrite_usage
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.values import as_count, as_str
from memcli.reading import FileTranscript

_START = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d")


class CodexResumer(Resumer):
    in_place_refusal = (
        "Codex finds turns and forks by their byte offset in this file, so an edit in place would break them; "
        "use --resumable"
    )

    def __init__(self, transcript: FileTranscript) -> None:
        super().__init__(transcript)
        assert isinstance(transcript.log.links, Rollout)
        self._rollout = transcript.log.links
        self._spoken = {message.record for message in transcript.messages}

    def refusal(self) -> str | None:
        if self._rollout.header != 0 or not UUID.fullmatch(self.transcript.session.id):
            return "Codex resumes only a file that opens with a `session_meta` record with an id"
        if self._rollout.missing_parent:
            return f"Codex cannot resume this fork: {self._rollout.missing_parent}"
        return None

    def file_name(self, original: Path, new_id: str) -> str:
        timestamp = as_str(self.transcript.document.value(0).get("timestamp"))
        start = _START.search(f"{original.name} {timestamp.replace(':', '-')}")
        return f"rollout-{start[0] if start else '1970-01-01T00-00-00'}-{new_id}.jsonl"

    def adjust(self, changes: Changes, prompt_tokens: int) -> None:
        if self._rollout.last_count is None:
            return
        record = changes.edit(self._rollout.last_count)
        info = record["payload"]["info"]
        total = prompt_tokens + as_count(info["last_token_usage"].get("output_tokens"))
        estimate = {"input_tokens": prompt_tokens, "cached_input_tokens": 0, "total_tokens": total}
        overwrite_usage(record, info, "last_token_usage", estimate)

    def with_id(self, data: bytes, index: int, new_id: str) -> bytes:
        """The id stands under many keys, one of which names the provider's prompt cache."""
        if index in self._spoken:
            return data
        return data.replace(f'"{self.transcript.session.id}"'.encode(), f'"{new_id}"'.encode())

    def command(self, path: Path, new_id: str | None) -> str:
        """Codex resumes only from its own folder, and may compact first if the model has changed."""
        assert new_id
        model, logs = self.transcript.session.model, Codex().log_folder()
        options = [f"--model={model}"] if model else []
        resume = self.in_project("codex", "resume", *options, new_id)
        if path.resolve().is_relative_to(logs.resolve()):
            return resume
        day = path.name.partition("T")[0].split("-")[1:]  # From `rollout-2026-03-01T...`.
        folder = shlex.quote(str(logs.absolute().joinpath(*day)))
        return f"mkdir -p {folder} && cp -n {shlex.quote(str(path))} {folder} && {resume}"
