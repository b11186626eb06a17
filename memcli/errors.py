"""The errors that memcli raises on purpose. Each message is complete enough to show to a user."""

from collections.abc import Mapping


class MemcliError(Exception):
    """Base of every error that memcli raises on purpose."""

    exit_status = 2


class InputError(MemcliError):
    """An input is missing, unreadable, too large or not a transcript."""


class NotTranscriptError(InputError):
    """A file is readable, but holds something else. In a folder, such files are passed over."""


class UsageError(MemcliError, ValueError):
    """An option, a setting or a name is wrong."""


class StoreError(MemcliError):
    """The store cannot be read or written."""


class NotFoundError(MemcliError):
    """What was asked for does not exist."""

    exit_status = 1


class BudgetError(MemcliError):
    """The budget is below what pruning may not cut."""

    exit_status = 1

    def __init__(
        self,
        *args: object,
        budget: int | None = None,
        tokens: int | None = None,
        protected: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(*args)
        self.budget = budget
        """What was asked for."""
        self.tokens = tokens
        """The least that could be reached."""
        self.protected = dict(protected or {})
        """Those tokens, by the reason why they stay."""
