"""Enforcing in an agent's own code the policy that `check` audits."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from memcli.checks.policy import ActionTier, Policy
from memcli.errors import MemcliError, UsageError

Approver = Callable[[str, Mapping[str, Any]], bool]


class ActionRefusedError(MemcliError):
    """An action did not run: it is blocked, it was not approved, or there was nobody to ask."""

    exit_status = 1


class PermissionBoundary:
    """Runs registered actions as far as a policy allows.

    `policy` is the path of a policy file, or a mapping with the same three lists. `approve` is called with
    an action's name and arguments whenever one needs confirming.
    """

    def __init__(
        self,
        policy: str | os.PathLike[str] | Mapping[str, Sequence[str]] | None = None,
        *,
        approve: Approver | None = None,
    ) -> None:
        self._policy = Policy.load(policy) if isinstance(policy, str | os.PathLike) else Policy()
        for tier, entries in policy.items() if isinstance(policy, Mapping) else ():
            self._policy.add(tier, entries)
        self._approve = approve
        self._actions: dict[str, Callable[..., Any]] = {}

    def register(self, name: str, action: Callable[..., Any], tier: ActionTier | str | None = None) -> None:
        """Make `action` available to `execute`. A `tier` joins the policy, so it cannot loosen an entry there."""
        if not callable(action):
            raise UsageError(f"the action for {name!r} must be a function, not {action!r}")
        if tier is not None:
            self._policy.add(tier, [name])
        self._actions[name] = action

    def tier_of(self, name: str, arguments: Mapping[str, Any] | None = None) -> ActionTier:
        return self._policy.judge(name, arguments or {}).tier

    def execute(self, name: str, arguments: Mapping[str, Any] | None = None, *, approve: Approver | None = None) -> Any:
        """Call the action with `arguments` as keywords and return its result, or raise ActionRefusedError."""
        arguments = dict(arguments or {})
        tier, entry = self._policy.judge(name, arguments)
        if tier is ActionTier.BLOCKED:
            raise ActionRefusedError(f"{name} is blocked by the policy entry {entry}")
        if name not in self._actions:
            raise ActionRefusedError(f"{name} is not a registered action")
        if tier is ActionTier.CONFIRM:
            approve = approve or self._approve
            if approve is None:
                raise ActionRefusedError(f"{name} needs confirmation, and there is nobody to ask")
            # The answer "no" is truthy, and so is a coroutine that nobody awaited.
            if approve(name, dict(arguments)) is not True:
                raise ActionRefusedError(f"{name} was not approved")
        return self._actions[name](**arguments)
