"""The tools with which an agent puts a question to the user. What they return is the user's answer."""

import re
from functools import lru_cache

_QUESTION_TOOL = re.compile(
    r"question(?:naire)?|ask_?(?:the_?)?(?:user|human)(?:_?(?:questions?|input|tool))?|ask_?follow_?up_?question"
    r"|(?:request|get)_?(?:user|human)_?input|human(?:_?input)?",
    re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def asks_user(tool: str) -> bool:
    """An MCP server's tool never does, whatever its name: only the server knows where its answers come from."""
    return _QUESTION_TOOL.fullmatch(tool) is not None
