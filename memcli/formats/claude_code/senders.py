"""Who sent a prompt: a person, a script, or something that is no request at all."""

from dataclasses import replace

from memcli.jsonfile.values import Json, as_dict, as_str
from memcli.model import Message


def attributed(prompt: Message, record: Json) -> Message:
    """`prompt` reads like a request. The fields of its record may know better."""
    sender = as_dict(record.get("origin")).get("kind")
    if sender == "human":
        return prompt
    if sender or record.get("scheduledTaskId") or record.get("promptSource") == "system":
        return replace(prompt, kind="notice")
    is_from_sdk = record.get("promptSource") == "sdk" or as_str(record.get("entrypoint")).startswith("sdk")
    return replace(prompt, scripted=True) if is_from_sdk or record.get("isSidechain") is True else prompt
