"""Resuming a pruned copy in Claude Code."""

from pathlib import Path

from memcli.clients.claude_code import ClaudeCode, is_folder_of
from memcli.clients.resuming import UUID, Resumer, with_member
from memcli.formats.claude_code.links import relink, tree_of
from memcli.formats.common.billing import overwrite_usage
from memcli.jsonfile.changes import Changes


class ClaudeCodeResumer(Resumer):
    def refusal(self) -> str | None:
        if all(node.is_sidechain for node in tree_of(self.transcript.log).chain):
            return "Claude Code cannot resume the log of a subagent; write a copy with -o"
        return None

    def file_name(self, original: Path, new_id: str) -> str:
        return f"{new_id}.jsonl"

    def adjust(self, changes: Changes, prompt_tokens: int) -> None:
        tree = tree_of(self.transcript.log)
        live = set(tree.live)
        # The client gathers a reply's records by their id, even from a branch that replays the history.
        reply_ids = {node.reply_id for node in live} - {None}
        start = tree.boundary.record if tree.boundary in live and tree.boundary and not tree.preserved else 0
        strays = (node for node in tree.nodes.values() if node.reply_id in reply_ids and node not in live)
        changes.dropped.update(node.record for node in strays if node.record >= start)
        relink(changes, self.transcript.log)

        # The client sizes the context by the last reply whose usage is not zero, and by its `iterations` if any.
        billed = {index for index, request in tree.billed if request.measured}
        billed_ids = {node.reply_id or node.uuid for node in tree.nodes.values() if node.record in billed}
        replies = [(node.reply_id or node.uuid, node.record) for node in tree.live if node.kind == "reply"]
        last = next((reply_id for reply_id, _ in reversed(replies) if reply_id in billed_ids), None)
        estimate = {"input_tokens": prompt_tokens, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
        for record in (changes.edit(index) for reply_id, index in replies if reply_id == last):
            overwrite_usage(record, record["message"], "usage", estimate)
            for breakdown in ("iterations", "cache_creation"):
                record["message"]["usage"].pop(breakdown, None)

    def with_id(self, data: bytes, index: int, new_id: str) -> bytes:
        """New turns go to the file that `sessionId` names, which must not be the original."""
        return with_member(data, "sessionId", new_id)

    def command(self, path: Path, new_id: str | None) -> str:
        """An id is looked up only among the logs of the current folder, but a path works anywhere."""
        folder = path.parent.resolve()
        is_listed = (
            self.project
            and UUID.fullmatch(path.stem)
            and folder.parent == ClaudeCode().log_folder().resolve()
            and is_folder_of(folder.name, self.project)
        )
        return self.in_project("claude", "--resume", path.stem if is_listed else str(path))
