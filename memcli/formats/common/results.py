"""Finding the user in tool results. What a result says proves nothing until the tool that returned it is known."""

import re
from collections.abc import Callable
from dataclasses import replace

from memcli.formats.common.format import Log
from memcli.model import Message, Part
from memcli.model.markers import without_notes
from memcli.model.questions import asks_user

DENIED = "The call was denied by the user."
"""The text of a refusal that has none of its own."""
_CLAUDE_ANSWER = re.compile(
    r"(?:User has answered your questions?|Your questions have been answered): (.*?)"
    r"(?:\. You can now continue with .*)?",
    re.DOTALL,
)
_NO_ANSWER = ("Error", "<tool_use_error>", "[memcli", "No response after", "aborted by user", "request_user_input ")
"""How clients say, without an error flag, that the question got no answer."""
_REMINDER = "<system-reminder>"


def amend_results(log: Log, may_be: Callable[[Part], bool], amend: Callable[[Part, str, Message], Part]) -> None:
    """Replace each result that `may_be` the user's by what `amend` makes of it, given its tool and its message."""
    for messages in (log.history, log.messages):
        results = (message for message in messages if message.kind == "result")
        doubtful = {part for message in results for part in message.parts if may_be(part)}
        if not doubtful:
            continue
        calls: list[Part] = []
        reply_id = None
        for position, message in enumerate(messages):
            if message.kind == "call":
                if message.reply_id is None or message.reply_id != reply_id:
                    calls, reply_id = [], message.reply_id
                calls += [part for part in message.parts if part.tool]
            elif message.kind == "result":
                for result in message.parts:
                    tool = _answered(calls, result) if result.kind == "result" else ""
                    if tool and result in doubtful:
                        messages[position] = with_part(messages[position], result, amend(result, tool, message))


def with_part(message: Message, old: Part, new: Part) -> Message:
    if new is old:
        return message
    return replace(message, parts=tuple(new if part is old else part for part in message.parts))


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
        amend_results(log, _may_be_answer, _with_answer)


def _may_be_answer(result: Part) -> bool:
    return not (result.failed or result.refused or result.user_words or result.text.startswith(_NO_ANSWER))


def _with_answer(result: Part, tool: str, message: Message) -> Part:
    if not asks_user(tool):
        return result
    answer = without_notes(result.text).partition(_REMINDER)[0].strip()
    if wrapped := _CLAUDE_ANSWER.fullmatch(answer):
        answer = wrapped[1]
    elif tool == "ask_followup_question":  # Cline's, which frames the answer.
        answer = answer.partition("<answer>")[2].rpartition("</answer>")[0].strip()
    return replace(result, user_words=answer)


def refusal(result: Part, words: str = "") -> Part:
    """`result` as the user's refusal. `words` is what they said with it, which counts if the model was told it too."""
    words = words.strip()
    return replace(result, refused=True, user_words=words if words in result.text else "")
