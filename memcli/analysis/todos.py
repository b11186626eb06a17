"""The agent's own to-do list, which its tool either rewrites whole or changes one item at a time."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from memcli.analysis.calls import arguments_of
from memcli.jsonfile.values import Json, as_dict, as_str
from memcli.model import Exchange, Part

_TOOL = re.compile("todo|plan|task", re.IGNORECASE)
_FINISHED = ("completed", "done", "cancelled", "canceled", "deleted")
_ITEM_CHARS = 160
_RECEIPT_CHARS = 40


class Todo(NamedTuple):
    text: str
    status: str


class TodoList(NamedTuple):
    items: list[Todo]
    changes: list[Exchange]
    """The calls that made it, oldest first."""
    calls: frozenset[Part]

    @property
    def unfinished(self) -> list[str]:
        return [text for text, status in self.items if text and status not in _FINISHED]


def todo_list(exchanges: Iterable[Exchange]) -> TodoList:
    items: dict[str, Todo] = {}
    changes = []
    for exchange in exchanges:
        call, _, result, _ = exchange
        if not result or result.failed or not _TOOL.search(call.tool):
            continue
        arguments = arguments_of(call)
        listed, task_id = arguments.get("todos", arguments.get("plan")), str(arguments.get("taskId"))
        if isinstance(listed, list):
            items = {str(number): _item(as_dict(item)) for number, item in enumerate(listed)}
        elif "subject" in arguments and "create" in call.tool.lower():
            given = re.search(r"#(\d+)", result.text[:_RECEIPT_CHARS])  # Earlier items may have been pruned.
            items[given[1] if given else str(len(items) + 1)] = _item(arguments)
        elif task_id in items and "status" in arguments:
            items[task_id] = items[task_id]._replace(status=as_str(arguments["status"]))
        else:
            continue
        changes.append(exchange)
    return TodoList(list(items.values()), changes, frozenset(exchange.call for exchange in changes))


def _item(item: Json) -> Todo:
    text = next(filter(None, (as_str(item.get(key)) for key in ("content", "step", "subject", "description"))), "")
    detail = as_str(item.get("description"))
    if item.get("subject") and detail:
        text = f"{text}: {detail}"
    return Todo(" ".join(text.split())[:_ITEM_CHARS].rstrip("."), as_str(item.get("status")) or "pending")
