"""Every format, in the order of detection: the more particular before the more general."""

from memcli.formats import anthropic, claude_code, codex, openai_chat, openai_responses, step_file
from memcli.formats.base import Format

FORMATS: dict[str, Format] = {
    spec.name: spec
    for spec in (
        claude_code.FORMAT,
        codex.FORMAT,
        step_file.FORMAT,
        openai_responses.FORMAT,
        anthropic.FORMAT,
        openai_chat.FORMAT,
    )
}
