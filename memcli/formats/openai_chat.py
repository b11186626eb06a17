"""OpenAI Chat Completions messages."""

from memcli.formats.common.content import role_of
from memcli.formats.common.format import Format, Sample
from memcli.formats.common.message_list import add_results, insert_message, read_message_list


def detect(sample: Sample) -> bool:
    return any(role_of(r) and ("content" in r or "tool_calls" in r) for r in sample.records)


FORMAT = Format(
    "openai-chat",
    "OpenAI chat messages",
    detect,
    read_message_list,
    insert_message,
    add_results,
    list_keys=("messages",),
    wrapper_keys=("body", "request"),
)
