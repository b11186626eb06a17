"""What a strategy is."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from memcli.errors import UsageError
from memcli.pruning.edits import Edit
from memcli.pruning.view import View


@dataclass(frozen=True)
class Strategy:
    """Its fields are its options, and its docstring is its help."""

    name: ClassVar[str]
    meets_budget: ClassVar[bool] = False
    """Whether it already gets as near to a budget as can be."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if "help" in declared.metadata and (type(value) is not int or value < 0):
                raise UsageError(f"{self.name}: {declared.name} must be a whole number of 0 or more, not {value!r}")

    def propose(self, view: View, budget: int | None) -> Iterable[Edit]:
        """The engine ignores any edit of what is protected, so a strategy need not check."""
        raise NotImplementedError


def option(default: int, help: str) -> Any:
    """A field that the user can set with `NAME:key=value`."""
    return field(default=default, metadata={"help": help})
