"""Who sent a prompt: a person, a script, or something whose messages are no request of the user's."""

from dataclasses import replace

from memcli.jsonfile.values import Json, as_dict, as_str
from memcli.model import Message


def attributed(prompt: Message, fields: Json) -> Message:
    """`prompt` is a request or a notice by its wording. The `fields` of its record may know better."""
    if fields.get("scheduledTaskId") or fields.get("turnOrigin") == "scheduled":
        return replace(prompt, kind="notice", scripted=True)
    if prompt.kind == "notice":
        return prompt
    sender = as_dict(fields.get("origin")).get("kind")
    is_clients = fields.get("promptSource") == "system" or fields.get("isMeta") or fields.get("sourceToolUseID")
    if is_clients or sender not in (None, "human"):
        return replace(prompt, kind="notice")
    is_from_sdk = fields.get("promptSource") == "sdk" or as_str(fields.get("entrypoint")).startswith("sdk")
    # An app that is built on the SDK says so when a person typed the prompt.
    if (is_from_sdk and sender != "human") or fields.get("isSidechain") is True:
        return replace(prompt, scripted=True)
    return prompt
