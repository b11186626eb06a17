"""Every format, in the order of detection: the more particular before the more general."""

from memcli.formats import (
    anthropic,
    atif,
    claude_code,
    codex,
    gemini_cli,
    langchain,
    mini_swe_agent,
    openai_chat,
    openai_responses,
    pi,
    sharegpt,
    smolagents,
    step_file,
    swe_agent,
)
from memcli.formats.base import Format

DIALECTS = (openai_responses.FORMAT, anthropic.FORMAT, openai_chat.FORMAT)
"""The formats in which plain `{role, content}` messages are all valid. The last is the most general."""

FORMATS: dict[str, Format] = {
    spec.name: spec
    for spec in (
        claude_code.FORMAT,
        codex.FORMAT,
        pi.FORMAT,
        step_file.FORMAT,
        gemini_cli.FORMAT,
        atif.FORMAT,
        smolagents.FORMAT,
        langchain.FORMAT,
        sharegpt.FORMAT,
        swe_agent.FORMAT,
        mini_swe_agent.FORMAT,
        *DIALECTS,
    )
}
