"""The branch that the extension is given as a plain session, and a pruned one as the fields of a compaction."""

from memcli.clients.base import LiveHistory
from memcli.jsonfile.values import Json, as_dict

_SUMMARY_OPENING = "This session is being continued from a previous conversation, of which this is the summary:"


class Branch(LiveHistory):
    def records(self) -> list[Json]:
        """An earlier prune is in the `details` of its compaction."""
        branch = self.entries
        last = max((index for index, entry in enumerate(branch) if entry["type"] == "compaction"), default=None)
        earlier: list[Json] = []
        if last is not None:
            compaction, details = branch[last], as_dict(branch[last].get("details"))
            summary = {"role": "user", "content": f"{_SUMMARY_OPENING}\n{compaction['summary']}", "timestamp": 0}
            messages = details.get("memcli") or [summary]
            ids = details.get("ids") or [f"memcli-{number}" for number in range(len(messages))]
            pruned = [{"type": "message", "id": id, "message": one} for id, one in zip(ids, messages, strict=True)]
            earlier = _edited(pruned, branch[last:])
            start = next((i for i in range(last) if branch[i]["id"] == compaction.get("firstKeptEntryId")), last)
            branch = branch[start:]
        entries = [*earlier, *_edited(branch, branch)]
        parent = None
        linked = []
        for entry in entries:
            linked.append({**entry, "parentId": parent})
            parent = entry.get("id")
        return linked

    def replaced_by(self, records: list[Json], handover: str) -> Json:
        """The newest entries stay pi's own, as far as they are unchanged. `handover` serves without the extension."""
        original = {entry["id"]: _message_of(entry) for entry in _edited(self.entries, self.entries)}
        later = [id for id, message in original.items() if message]
        spoken = [(record["id"], _message_of(record)) for record in records if _message_of(record)]
        start = len(spoken)
        while start > 1 and later and spoken[start - 1] == (later[-1], original[later[-1]]):
            start -= 1
            later.pop()
        while start < len(spoken) and spoken[start][1]["role"] == "toolResult":  # A result has to follow its call.
            start += 1
        return {
            "summary": handover,
            "firstKeptEntryId": spoken[start][0] if start < len(spoken) else "none",
            "details": {"memcli": [message for _, message in spoken[:start]], "ids": [id for id, _ in spoken[:start]]},
        }


def _edited(entries: list[Json], branch: list[Json]) -> list[Json]:
    """With the `context_edit` entries of `branch` applied. The system prompt is left out, since pi keeps it apart."""
    edits = {entry["targetId"]: entry.get("replacement") for entry in branch if entry["type"] == "context_edit"}
    edited = []
    for entry in entries:
        role = _message_of(entry).get("role")
        if entry["type"] in ("compaction", "context_edit") or role == "system":
            continue
        if entry["id"] not in edits:
            edited.append(entry)
        elif replacement := edits[entry["id"]]:
            content = replacement["content"]
            if isinstance(content, str) and role in ("assistant", "toolResult"):
                content = [{"type": "text", "text": content}]
            message = {**_message_of(entry), "content": content}
            edited.append(
                {**entry, "message": message} if entry["type"] == "message" else {**entry, "content": content}
            )
    return edited


def _message_of(entry: Json) -> Json:
    """The entry's message as the agent holds it. Empty for an entry that is not sent."""
    if entry["type"] == "custom_message":
        return {
            "role": "custom",
            "timestamp": 0,
            **{key: entry.get(key) for key in ("customType", "content", "display")},
        }
    if entry["type"] == "branch_summary":
        return {"role": "branchSummary", "timestamp": 0, **{key: entry.get(key) for key in ("summary", "fromId")}}
    return as_dict(entry.get("message")) if entry["type"] == "message" else {}


HISTORY = Branch
