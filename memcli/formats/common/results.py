"""Finding the user in tool results. What a result says proves nothing until the tool that returned it is known."""

import re
from collections.abc import Callable
from dataclasses import replace

from memcli.formats.common.format import Log
from memcli.model import Message, Part
from memcli.model.questions import asks_user

_CLAUDE_ANSWER = re.compile(
    r"(?:User has answered your questions?|Your questions have been answered): (.*?)"
    r"(?:\. You can now continue with .*)?",
    re.DOTALL,
)
_NO_ANSWER = ("Error", "<tool_use_error>", "[memcli")
_REMINDER = "<system-reminder>"


def amend_results(log: Log, amend: Callable[[Part, str, Message], Part]) -> None:
    """Replace each result by what `amend` makes of it, given the name of its tool and its message."""
    for messages in (log.history, log.messages):
        calls: list[Part] = []
        reply_id = None
        for position, message in enumerate(messages):
            if message.kind == "call":
                if message.reply_id is None or message.reply_id != reply_id:
                    calls, reply_id = [], message.reply_id
                calls += [part for part in message.parts if part.tool]
            elif message.kind == "result":
                parts = tuple(
                    [amend(p, _answered(calls, p), message) if p.kind == "result" else p for p in message.parts]
                )
                if parts != message.parts:
                    messages[position] = replace(message, parts=parts)


def _answered(calls: list[Part], result: Part) -> str:
    """The tool of the first open call that matches, which is then no longer open."""
    for call in calls:
        if call.call_id == result.call_id:
            calls.remove(call)
            return call.tool
    return ""


def mark_answers(log: Log) -> None:
    """What a question tool returns is the user's, in every format."""
    calls = (message for messages in (log.history, log.messages) for message in messages if message.kind == "call")
    if any(map(asks_user, {part.tool for message in calls for part in message.parts})):
        amend_results(log, _with_answer)


def _with_answer(result: Part, tool: str, message: Message) -> Part:
    if not asks_user(tool) or result.failed or result.refused or result.text.startswith(_NO_ANSWER):
        return result
    answer = result.text.partition(_REMINDER)[0].strip()
    if wrapped := _CLAUDE_ANSWER.fullmatch(answer):
        answer = wrapped[1]
    return replace(result, user_words=answer)


def refusal(result: Part, words: str = "") -> Part:
    """`result` as the user's refusal. `words` is what they said with it, which counts if the model was told it too."""
    words = words.strip()
    return replace(result, refused=True, user_words=words if words in result.text else "")
