"""Enforcing in an agent's own code the policy that `check` audits."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from memcli.checks.policy import ActionTier, Policy
from memcli.errors import MemcliError, UsageError
from memcli.system.awaiting import awaited, wait_for

Approver = Callable[[str, Mapping[str, Any]], bool | Awaitable[bool]]


class ActionRefusedError(MemcliError):
    """An action did not run: it is blocked, it was not approved, or there was nobody to ask."""

    exit_status = 1


class PermissionBoundary:
    """Runs registered actions as far as a policy allows.

    `policy` is the path of a policy file, or a mapping with the same three lists. `approve` is called with
    an action's name and arguments whenever one needs confirming, and may be async.
    """

    def __init__(
        self,
        policy: str | os.PathLike[str] | Mapping[str, Sequence[str]] | None = None,
        *,
        approve: Approver | None = None,
    ) -> None:
        self._policy = Policy() if policy is None else Policy.of(policy)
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
        refusal = ActionRefusedError(f"{name} was not approved: in an event loop, an async approver needs `aexecute`")
        return self._run(name, arguments, wait_for(self._ask(name, arguments, approve), refusal))

    async def aexecute(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, approve: Approver | None = None
    ) -> Any:
        """Like `execute`, and awaits the approver and the action if they are async."""
        arguments = dict(arguments or {})
        return await awaited(self._run(name, arguments, await awaited(self._ask(name, arguments, approve))))

    def _ask(self, name: str, arguments: dict[str, Any], approve: Approver | None) -> bool | Awaitable[bool]:
        tier, entry = self._policy.judge(name, arguments)
        if tier is ActionTier.BLOCKED:
            raise ActionRefusedError(f"{name} is blocked by the policy entry {entry}")
        if name not in self._actions:
            raise ActionRefusedError(f"{name} is not a registered action")
        if tier is not ActionTier.CONFIRM:
            return True
        approve = approve or self._approve
        if approve is None:
            raise ActionRefusedError(f"{name} needs confirmation, and there is nobody to ask")
        return approve(name, dict(arguments))

    def _run(self, name: str, arguments: dict[str, Any], answer: object) -> Any:
        if answer is not True:  # The answer "no" is truthy.
            raise ActionRefusedError(f"{name} was not approved")
        return self._actions[name](**arguments)
