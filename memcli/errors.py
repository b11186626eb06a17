"""The errors that memcli raises on purpose. Each message is complete enough to show to a user."""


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
