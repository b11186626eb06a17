"""What the user says inside a tool's result: answers to a question tool, and words typed when refusing a call."""

import re
from typing import Any

from memcli.analysis.calls import arguments_of
from memcli.jsonfile.values import as_dict, as_list, as_str, strings, try_parse
from memcli.model import Part
from memcli.model.questions import asks_user as asks_user

_ONLY_ANSWERS = frozenset({"codex", "codex-exec", "pi"})
"""In these formats no other result holds words of the user's, so whatever looks like them is an imitation."""
_ANSWER = re.compile(
    r"(?:User has answered your questions?: )?(.*?)(?:\. You can now continue with the .*)?", re.DOTALL
)
_REFUSAL = re.compile(
    r"(?:Error: |<tool_use_error>)?(?:The user doesn't want to (?:proceed|take)|User chose to stay in plan mode"
    r"|(?:The )?[Uu]ser (?:rejected|denied|declined|refused) (?:th|permission|tool)"
    r"|Permission for this (?:tool use|action) was denied|(?:\w+ ){0,2}(?:rejected|aborted|denied) by (?:the )?user)"
)
_WITH_WORDS = re.compile(r"(?:the user said|following (?:reason|feedback)[\w ]*):\s*(?:<feedback>)?")
_AFTER_WORDS = re.compile(r"</feedback>|</tool_use_error>|\s*<system-reminder>|\n\nNote: The user's next message")
_QUEUED = re.compile(
    r"<system-reminder>\s*The user sent (?:a new|the following) message[^:\n]*:\s*(.*?)"
    r"(?:\s+(?:IMPORTANT: After completing|Please address this message|This is how Claude Code surfaces)[^<]*)?"
    r"\s*</system-reminder>\s*\Z",
    re.DOTALL,
)


def is_refusal(result: str) -> bool:
    """Whether the user stopped the call. That is a decision of theirs, and no failure to try again."""
    return _REFUSAL.match(result) is not None


def user_words(result: str, tool: str, format: str = "") -> str:
    """The part of a result that the user typed or chose, if there is one. With the `format`, the test is stricter."""
    if format in _ONLY_ANSWERS and not asks_user(tool):
        return ""
    if is_refusal(result):
        opening = _WITH_WORDS.search(result, 0, 500)
        words = _AFTER_WORDS.split(result[opening.end() :])[0].strip() if opening else ""
        return "" if words.startswith("The user wants to clarify") else words  # The client words that itself.
    if asks_user(tool) and not result.startswith(("Error", "<tool_use_error>")):
        answer = _ANSWER.fullmatch(_AFTER_WORDS.split(result)[0].strip())
        return answer[1] if answer else ""
    # Older versions of Claude Code append a message that was typed meanwhile to the next result.
    if result.endswith(("</system-reminder>", "</system-reminder>\n")):
        queued = _QUEUED.match(result, result.rfind("<system-reminder>"))
        return queued[1] if queued else ""
    return ""


def answers_to(call: Part, words: str) -> list[tuple[str, str]]:
    """Each question of a question tool with its answer, and with what a chosen option meant."""
    arguments = arguments_of(call)
    questions = [as_dict(item) for item in as_list(arguments.get("questions"))] or [arguments]
    by_id, pairs = as_dict(as_dict(try_parse(words)).get("answers")), []
    for question in questions:
        asked = as_str(question.get("question") or question.get("prompt") or question.get("query"))
        quoted = re.search(f'"{re.escape(asked)}"="(.*?)(?:"(?=, "[^"]+"=")|"\\Z|\\Z)', words, re.DOTALL)
        listed = ", ".join(text for _, text in strings(by_id.get(as_str(question.get("id")))))
        if not (answer := (quoted[1] if quoted else listed) or (words if len(questions) == 1 else "")):
            return [(" ".join(as_str(question.get("question")) for question in questions), words)]
        pairs.append((asked, _explained(answer, as_list(question.get("options")))))
    return pairs


def _explained(answer: str, options: list[Any]) -> str:
    """An answer in the user's own words may point at any option, as "the second one" does."""
    told = {}
    for option in options:
        label, meaning = as_str(as_dict(option).get("label") or option), as_str(as_dict(option).get("description"))
        told[label] = label.removesuffix(" (Recommended)") + f" ({meaning})" * bool(meaning)
    labels = [answer] if answer in told else answer.split(", ")
    if all(label in told for label in labels):
        return ", ".join(map(told.__getitem__, labels))
    offered = "; ".join(f"{number}. {text}" for number, text in enumerate(told.values(), 1))
    return f"{answer} (typed in place of a choice from: {offered})" if offered else answer
