"""The features that one of the user's messages gets from all the others."""

import re
from collections import Counter

from memcli.analysis.tasks import CHOICE_CHARS
from memcli.analysis.wording import ABOUT_ONESELF
from memcli.pruning.selection.pieces import TaskPieces

_WORD = re.compile(r"[\u3040-\u9fff]|\w+")
"""Chinese and Japanese are written with no spaces, so there each character counts."""
_JUDGED_CHARS = 600
_STEM_CHARS = 6
_SCHEDULED_COPIES = 3


def relate_requests(tasks: list[TaskPieces]) -> None:
    """What is new and particular outlives small talk, and one copy of a prompt that keeps coming is enough."""
    words = {task: _words(task.task.request) for task in tasks}
    counts = Counter(word for own in words.values() for word in own)
    copies = Counter(task.task.request for task in tasks)
    seen: set[str] = set()
    for task in reversed(tasks):
        request = task.task.request
        is_copy = request in seen and copies[request] >= _SCHEDULED_COPIES and len(request) > CHOICE_CHARS
        seen.add(request)
        particular = _particular(request, words[task], counts)
        for piece in task.requests:
            piece.features.update(particular=particular, sent_again=is_copy)
        for piece in (piece for remark in task.remarks for piece in remark) if is_copy else ():
            piece.features["sent_again"] = 0.5


def _words(text: str) -> set[str]:
    return {word[:_STEM_CHARS] for word in _WORD.findall(text[:_JUDGED_CHARS].lower())}


def _particular(request: str, words: set[str], counts: Counter[str]) -> float:
    """From 0 to about 1, by the share of its words that few other messages have."""
    if len(request) <= CHOICE_CHARS:
        return 0
    rare = sum(1 / counts[word] ** 2 for word in words)
    share = rare / (len(words) + 4)
    has_figure = any(counts[word] <= 2 and any(map(str.isdigit, word)) for word in words)
    return min(share + 0.2 * has_figure + 0.1 * bool(ABOUT_ONESELF.search(request, 0, _JUDGED_CHARS)), 1)
