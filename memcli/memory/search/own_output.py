"""Telling what memcli itself put into a transcript. It only repeats other texts, perhaps outdated, so it is no hit."""

import re

from memcli.model import Part
from memcli.model.markers import BRIEF_HEADING, BRIEF_OPENING, HANDOVER_OPENING, HEADINGS

OWN_TOOL = "memcli.recall"
"""The tool under which a lookup is archived, also if a shell ran it."""
_TOOLS = "(?:recall|show|remember)"
_TOOL_NAME = re.compile(rf"(?:^|memcli\w*?[_.]){_TOOLS}$")
_SCRIPTED_CALL = re.compile(r'\btools\.(\w+)\((?:\{\s*"?cmd"?:\s*"((?:[^"\\]|\\.)*))?')
"""Codex's model calls tools from a script. The groups are the tool, and the command if it is given one."""
_LOOKUP = re.compile(r"(?:^|[ /])memcli (?:recall|show|brief|sessions|remember|memory list)(?: |$)")
_LAUNCHERS = ("memcli", "python", "uv", "pipx")

_NOTICE_KINDS = ("notice", "system", "scratchpad", "digest")
_OPENINGS = (
    re.escape(HEADINGS["notice"]) + r"(?!\s*\[\d+ steps? summarized)",  # A summary is in words of its own.
    *map(re.escape, (BRIEF_HEADING, BRIEF_OPENING, HANDOVER_OPENING)),
)
"""How memcli's texts start. A client's log has no field that says which program a notice came from."""
_INJECTED = re.compile(rf"\s*(?:<[\w-]+>\s*)?(?:[^\n]{{0,60}}hook[^\n]{{0,30}}:\s+)?(?:{'|'.join(_OPENINGS)})")
"""Clients log a hook's output like any other notice, some behind a tag and a few words of their own."""


def is_own_tool(tool: str) -> bool:
    return bool(_TOOL_NAME.search(tool))


def is_own_call(call: Part) -> bool:
    """Whether it does nothing but ask memcli: by a tool, from a script of tool calls, or in a shell."""
    if is_own_tool(call.tool):
        return True
    if "memcli" not in call.text:
        return False
    from memcli.analysis.calls import describe

    script = describe(call).target
    if calls := _SCRIPTED_CALL.findall(script):
        return all(is_own_tool(tool) or _is_own_command(command) for tool, command in calls)
    return _is_own_command(script)


def _is_own_command(script: str) -> bool:
    """Whether a shell script only asks memcli. Piping the answer into a filter, such as `head`, is allowed."""
    from memcli.analysis import programs, shell

    working = [command for command in shell.commands(script) if not (command.is_piped or programs.is_idle(command))]
    if not working:
        return False
    return all(
        command.program.startswith(_LAUNCHERS) and _LOOKUP.search(" ".join(command.words)) for command in working
    )


def is_injected(text: str, kind: str) -> bool:
    """Whether it is a brief, a handover or a notice of memcli's. What a person or a tool wrote never is."""
    return kind in _NOTICE_KINDS and bool(_INJECTED.match(text))
