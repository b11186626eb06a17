"""What every integration does for one run of an agent: find out whose it is, and call that user's tools."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from memcli.errors import UsageError
from memcli.loop.pruner import Pruner

Name = str | int | UUID
ScopeFunction = Callable[[Any], Name]
"""From a framework's context of a run to the name of its scope."""

_KEYS = ("scope", "user_id")
_ABSENT = object()
_ADVICE = "pass scope=, a function that names the run's user"


@dataclass(frozen=True)
class Runs:
    """A Pruner, and how to tell the scope of each run that uses it."""

    pruner: Pruner
    scope: ScopeFunction | None

    def __post_init__(self) -> None:
        if not isinstance(self.pruner, Pruner):
            raise UsageError(f"a memcli.Pruner is needed, not {self.pruner!r:.60}")
        if self.scope is not None and not callable(self.scope):
            problem = f"scope has to be a function of the run's context, not {self.scope!r:.60}"
            raise UsageError(f"{problem}; give a fixed scope to the Pruner")

    def pruner_for(self, context: Any, *holders: Any) -> Pruner:
        """`context` is what a scope function gets. With none, a `scope` or a `user_id` is looked for in `holders`."""
        if self.scope is not None:
            name = self.scope(context)
            if not _is_name(name):
                raise UsageError(f"the scope function has to name the run's user, and gave {name!r:.60}")
            return self.pruner.for_scope(str(name))
        found = _found_in(holders)
        names = {str(value) for _, value in found if _is_name(value)}
        if self.pruner.scope is not None:
            if names - {self.pruner.scope}:
                self._refuse_shared_facts(
                    "the run names a user, and the Pruner has another scope, which all runs share"
                )
            return self.pruner
        if not found:
            self._refuse_shared_facts("neither the run nor the Pruner has a scope, and the run has no user_id")
            return self.pruner
        if doubt := _doubt_about(found, names):
            self._refuse_shared_facts(doubt)
            warning = f"{doubt}; {_ADVICE}. This run shares its cuts with all others that name nobody."
            warnings.warn(warning, RuntimeWarning, stacklevel=2)
            return self.pruner
        return self.pruner.for_scope(names.pop())

    def _refuse_shared_facts(self, problem: str) -> None:
        """Facts are brought into conversations unasked, so with those no run goes on in a scope that others share."""
        if tool_named(self.pruner, "remember"):
            raise UsageError(f"{problem}; {_ADVICE}")


def tool_named(pruner: Pruner, name: str) -> Callable[..., str] | None:
    return next((tool for tool in pruner.tools if tool.__name__ == name), None)


def as_texts(definitions: Iterable[Any]) -> list[str]:
    """For `beside`. They are only counted, so an object that is no JSON must not fail the turn."""
    return [json.dumps(definition, ensure_ascii=False, default=str) for definition in definitions]


def _found_in(holders: Iterable[Any]) -> list[tuple[str, Any]]:
    found = []
    for holder in holders:
        for key in _KEYS:
            value = holder.get(key, _ABSENT) if isinstance(holder, Mapping) else getattr(holder, key, _ABSENT)
            # A web request has a `scope` too, which is a dictionary.
            if value is not _ABSENT and (key == "user_id" or isinstance(value, Name | None)):
                found.append((key, value))
    return found


def _doubt_about(found: list[tuple[str, Any]], names: set[str]) -> str | None:
    if not names:
        key, value = found[0]
        return f"the run's {key} is {value!r:.60}"
    if len(names) > 1:  # One may be the scope of an OAuth token, which many users have in common.
        return "the run has several values of scope and user_id"
    if any(key == "user_id" and _is_folder(str(value)) for key, value in found):
        return "the run's user_id is the path of a folder, and would stand for that project"
    return None


def _is_name(value: Any) -> bool:
    return isinstance(value, Name) and not isinstance(value, bool) and bool(str(value).strip())


def _is_folder(name: str) -> bool:
    return (name.startswith(".") or os.path.isabs(name)) and os.path.isdir(name)  # noqa: PTH112, PTH117
