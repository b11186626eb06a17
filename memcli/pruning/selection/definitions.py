"""The functions and types that source code defines, which say what a file holds."""

import re

_DEFINITION = re.compile(
    r"^(?: *\d+[\u2192\t])?[ \t+]{0,8}(?:(?:export|pub|public|private|async|default|static) )*"
    r"(?:def|class|func(?: \([^)\n]*\))?|function|fn|interface|type|struct|enum|trait) \w+(?=[(:<\[]| [{=a-z(]|$)"
)


def outline(lines: list[str]) -> list[int]:
    """The indexes of the lines that open a definition."""
    return [index for index, line in enumerate(lines) if _DEFINITION.match(line)]
