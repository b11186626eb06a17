"""Where a sentence ends."""

import re

_CODE_OR_END = re.compile(
    r"`[^`\n]{0,200}`"
    r"|(?P<end>[.!?\u0964\u061f](?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\betc\.)\**\s+|[\u3002\uff01\uff1f]\s*)"
)
"""Hindi and Arabic have their own signs. Chinese and Japanese put no space after theirs."""


def split_sentences(text: str) -> list[str]:
    """Each sentence keeps the space after it, so together they are `text`. None ends inside `code`."""
    sentences, start = [], 0
    for match in _CODE_OR_END.finditer(text):
        if match["end"]:
            sentences.append(text[start : match.end()])
            start = match.end()
    if start < len(text):
        sentences.append(text[start:])
    return sentences
