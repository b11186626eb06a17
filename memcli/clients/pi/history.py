"""The branch that the extension is given as a plain session, and a pruned one as the fields of a compaction."""

from memcli.jsonfile.values import Json, as_dict

FORMAT = "pi"
_SUMMARY_OPENING = "This session is being continued from a previous conversation, of which this is the summary:"


def to_records(branch: list[Json], request: list[Json]) -> list[Json]:
    """What is sent now. An earlier prune is in the `details` of its compaction."""
    last = max((index for index, entry in enumerate(branch) if entry["type"] == "compaction"), default=None)
    earlier: list[Json] = []
    if last is not None:
        compaction = branch[last]
        summary = {"role": "user", "content": f"{_SUMMARY_OPENING}\n{compaction['summary']}", "timestamp": 0}
        messages = as_dict(compaction.get("details")).get("memcli") or [summary]
        earlier = [{"type": "message", "id": f"memcli-{n}", "message": message} for n, message in enumerate(messages)]
        start = next((i for i in range(last) if branch[i]["id"] == compaction.get("firstKeptEntryId")), last)
        branch = branch[start:]
    entries = [*earlier, *(entry for entry in branch if entry["type"] != "compaction")]
    return [{**entry, "parentId": before.get("id")} for before, entry in zip([{}, *entries], entries, strict=False)]


def from_records(branch: list[Json], records: list[Json], handover: str) -> Json:
    """The newest entries stay pi's own, as far as they are unchanged. `handover` serves if the extension is gone."""
    original = {entry["id"]: _message_of(entry) for entry in branch}
    later = [entry["id"] for entry in branch if original[entry["id"]]]
    spoken = [(record["id"], message) for record in records if (message := _message_of(record))]
    start = len(spoken)
    while start > 1 and later and spoken[start - 1] == (later[-1], original[later[-1]]):
        start, _ = start - 1, later.pop()
    while start < len(spoken) and spoken[start][1]["role"] == "toolResult":  # A result has to follow its call.
        start += 1
    return {
        "summary": handover,
        "firstKeptEntryId": spoken[start][0] if start < len(spoken) else "none",
        "details": {"memcli": [message for _, message in spoken[:start]]},
    }


def _message_of(entry: Json) -> Json:
    """As the agent holds it. Empty for an entry that is not sent."""
    if entry["type"] == "custom_message":
        return {
            "role": "custom",
            "timestamp": 0,
            **{key: entry.get(key) for key in ("customType", "content", "display")},
        }
    if entry["type"] == "branch_summary":
        return {"role": "branchSummary", "timestamp": 0, **{key: entry.get(key) for key in ("summary", "fromId")}}
    return as_dict(entry.get("message")) if entry["type"] == "message" else {}
