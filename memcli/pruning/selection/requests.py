"""The features that one of the user's messages gets from the rest of the conversation."""

import re
from collections import Counter

from memcli.analysis.tasks import CHOICE_CHARS
from memcli.analysis.tokens import Tokens
from memcli.analysis.wording import ABOUT_ONESELF
from memcli.pruning.selection.pieces import TaskPieces

_WORD = re.compile(r"[\u3040-\u9fff]|\w+")
"""Chinese and Japanese are written with no spaces, so there each character counts."""
_JUDGED_CHARS = 600
_SCHEDULED_COPIES = 3


def relate_requests(tasks: list[TaskPieces], tokens: Tokens) -> None:
    """What is new and particular outlives small talk, and one copy of a prompt that keeps coming is enough."""
    turns = Counter(word for task in tasks for word in _words(task.task.request) | _words_of_answer(task))
    words = list({word for task in tasks for word in _words(task.task.request)})
    # A tokenizer has one token for a common word, even with no space before it.
    is_common = {word: size == 1 for word, size in zip(words, tokens.of_texts(words), strict=True)}
    novelty = {word: (0.3 if is_common[word] else 1) / turns[word] ** 2 for word in words}
    copies = Counter(task.task.request for task in tasks)
    seen: set[str] = set()
    for age, task in enumerate(reversed(tasks)):
        request = task.task.request
        is_copy = request in seen and copies[request] >= _SCHEDULED_COPIES and len(request) > CHOICE_CHARS
        seen.add(request)
        particular = _particular(request, novelty)
        for piece in task.requests:
            piece.features.update(fresh=0.5 ** min(age, 20), particular=particular, sent_again=is_copy)
        if is_copy:
            for piece in (piece for remark in task.remarks for piece in remark):
                piece.features["sent_again"] = 0.5


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text[:_JUDGED_CHARS].lower()))


def _words_of_answer(task: TaskPieces) -> set[str]:
    return _words("".join(task.remarks[-1][0].text.segments[:5])) if task.remarks else set()


def _particular(request: str, novelty: dict[str, float]) -> float:
    """From 0 to 1: the share of its words that are new, and more for a figure or a plain statement about oneself."""
    if len(request) <= CHOICE_CHARS:
        return 0
    words = _words(request)
    share = sum(novelty[word] for word in words) / (len(words) + 2)
    has_figure = any(novelty[word] > 0.2 and any(map(str.isdigit, word)) for word in words)
    is_about_oneself = ABOUT_ONESELF.search(request, 0, _JUDGED_CHARS) is not None
    is_plain = not re.search("[!?\uff01\uff1f]", request)
    signs = [has_figure, is_about_oneself, is_plain].count(True)
    return min(1.5 * share + 0.15 * signs, 1)
