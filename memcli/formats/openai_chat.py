"""OpenAI Chat Completions messages."""

from memcli.formats.common.content import role_of
from memcli.formats.common.format import Format, Sample
from memcli.formats.common.message_list import CHAT_FIELDS, add_results, insert_message, read_message_list
from memcli.jsonfile.values import as_dict


def detect(sample: Sample) -> bool:
    return any(
        role_of(r) and ("tool_calls" in r or ("content" in r and _is_content(r["content"]))) for r in sample.records
    )


def _is_content(content: object) -> bool:
    """Text, or blocks that say what type they are."""
    if isinstance(content, list):
        return all(isinstance(block, str) or "type" in as_dict(block) for block in content)
    return isinstance(content, str | None)


FORMAT = Format(
    "openai-chat",
    "OpenAI chat messages",
    detect,
    read_message_list,
    insert_message,
    add_results,
    list_keys=("messages",),
    wrapper_keys=("body", "request"),
    plain_messages="throughout",
    **CHAT_FIELDS,
)
