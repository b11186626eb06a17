"""When a running session is pruned, and how far."""

from typing import NamedTuple, Self

from memcli.live.hook_event import HookEvent
from memcli.memory.activity import Activity, activities
from memcli.memory.store import Store
from memcli.system.quantities import parse_tokens
from memcli.system.settings import setting

USUAL_WINDOW = 200_000
"""Assumed if the client does not say."""
_ABOVE_SHARE = 0.7
_MOST_ABOVE = 300_000
_BUDGET_SHARE = 0.3
"""The default budget's share of the threshold. A wide gap makes prunes rare, and each one costs the prompt cache."""


def limits_for(above: str | None, budget: str | None, window: int | None) -> tuple[int, int]:
    """When to prune, in the client's own count of the whole context, and how far, in our count of the history."""
    window = window or USUAL_WINDOW
    threshold = parse_tokens(above, window) if above else min(int(window * _ABOVE_SHARE), _MOST_ABOVE)
    return threshold, parse_tokens(budget, window) if budget else int(min(threshold, window) * _BUDGET_SHARE)


class Thresholds(NamedTuple):
    above: int
    budget: int
    last: Activity | None
    """The latest compaction of this session, or of this subagent."""

    @classmethod
    def of(cls, event: HookEvent, store: Store, history_tokens: int = 0) -> Self:
        """The project's settings come before those of `setup`. A share in them is of the history, as for `prune`."""
        above, budget = limits_for(setting("above", event.cwd) or event.above, event.budget, event.window)
        if project_budget := setting("budget", event.cwd):
            budget = parse_tokens(project_budget, history_tokens)
        elif budget >= above:  # It was chosen for a higher threshold than this project's, or for a larger window.
            budget = int(above * _BUDGET_SHARE)
        compactions = [
            activity
            for activity in activities(store)
            if (activity.session, activity.agent) == (event.session_id, event.agent_id)
            and activity.next_above is not None
        ]
        return cls(above, budget, compactions[-1] if compactions else None)

    @property
    def current(self) -> int:
        """Higher than `above` while a prune has been put off."""
        if self.last and self.last.next_above:
            return max(self.above, self.last.next_above)
        return self.above

    def put_off(self, tokens: int) -> int:
        """Where to try again, when a context of this size was not pruned."""
        return max(tokens, self.above) + max(self.above - self.budget, self.budget) // 2
