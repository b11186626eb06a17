"""Every format, in the order of detection: the more particular before the more general."""

from importlib import import_module

from memcli.formats.common.format import Format
from memcli.jsonfile.layout import Containers

_MODULES = """claude_code codex pi gemini_cli cline_sdk claude_stream codex_exec opencode letta sharegpt steps atif
    smolagents langchain swe_agent mini_swe_agent pydantic_ai otel vercel_ui google_genai semantic_kernel llamaindex
    haystack bedrock cline vercel_ai openai_responses anthropic openai_chat"""

FORMATS: dict[str, Format] = {
    spec.name: spec for spec in (import_module(f"memcli.formats.{name}").FORMAT for name in _MODULES.split())
}
CONTAINERS = Containers(
    lists=tuple(key for spec in FORMATS.values() for key in spec.list_keys),
    loose_lists=tuple(key for spec in FORMATS.values() for key in spec.loose_list_keys),
    wrappers=tuple(key for spec in FORMATS.values() for key in spec.wrapper_keys),
    record_keys=("role", "type", "payload"),
)
