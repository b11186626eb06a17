"""The user's answers to a question tool, each with the question that it answers."""

import re
from typing import Any

from memcli.analysis.calls import arguments_of
from memcli.jsonfile.values import as_dict, as_list, as_str, strings, try_parse
from memcli.model import Part


def answers_to(call: Part, words: str) -> list[tuple[str, str]]:
    """Each question of a question tool with its answer, and with what a chosen option meant."""
    arguments = arguments_of(call)
    questions = [as_dict(item) for item in as_list(arguments.get("questions"))] or [arguments]
    by_id = as_dict(as_dict(try_parse(words)).get("answers"))
    pairs = []
    for question in questions:
        asked = as_str(question.get("question") or question.get("prompt") or question.get("query"))
        # Claude Code writes `"question"="answer", ...`, and Codex an object of answers by the question's id.
        if quoted := re.search(f'"{re.escape(asked)}"="(.*?)(?:"(?=, "[^"]+"=")|"\\Z|\\Z)', words, re.DOTALL):
            answer = quoted[1]
        else:
            answer = ", ".join(text for _, text in strings(by_id.get(as_str(question.get("id")))))
        if not answer and len(questions) == 1:
            answer = words
        if not answer:
            return [(" ".join(as_str(question.get("question")) for question in questions), words)]
        pairs.append((asked, _explained(answer, as_list(question.get("options")))))
    return pairs


def _explained(answer: str, options: list[Any]) -> str:
    """An answer in the user's own words may point at any option, as "the second one" does."""
    told = {}
    for option in options:
        label, meaning = as_str(as_dict(option).get("label") or option), as_str(as_dict(option).get("description"))
        name = label.removesuffix(" (Recommended)")
        told[label] = f"{name} ({meaning})" if meaning else name
    labels = [answer] if answer in told else answer.split(", ")
    if all(label in told for label in labels):
        return ", ".join(told[label] for label in labels)
    offered = "; ".join(f"{number}. {text}" for number, text in enumerate(told.values(), 1))
    return f"{answer} (typed in place of a choice from: {offered})" if offered else answer
